"""`smsim loop`, as a user runs it."""

import subprocess
from pathlib import Path
from typing import Any

from workbench import FIXES, REFERENCE, Workbench

CUBIN = FIXES / "walkers.cubin"


class Loop(Workbench):
    def pasted(self, text: str, *flags: str) -> Any:
        return self.json("loop", "-", *flags, stdin=text)

    def test_a_chain_is_limited_by_its_latencies(self) -> None:
        loop = self.pasted("FFMA R0, R0, R1, R2\nMUFU.EX2 R0, R0\n" * 8, "--warps", "1")
        self.assertIn("critical path", loop["limit"])
        self.assertEqual([link["index"] for link in loop["critical_path"]], list(range(16)))
        self.assertAlmostEqual(loop["critical_cycles"] / loop["cycles"], 1, delta=0.05)

    def test_independent_work_is_limited_by_its_pipe(self) -> None:
        loop = self.pasted("".join(f"MUFU.EX2 R{number}, R20\n" for number in range(16)), "--warps", "16")
        self.assertIn("special-function pipe", loop["limit"])
        self.assertAlmostEqual(loop["cycles"], 16 * 8 * 4, delta=10)

    def test_it_says_what_it_assumed_of_memory(self) -> None:
        loops = [self.json("loop", CUBIN, "--memory", level) for level in ("l1", "L2", "dram")]
        for loop, said in zip(loops, ("hit in L1", "hit in L2", "come from DRAM"), strict=True):
            self.assertIn(said, loop["assumptions"][0])
        self.assertTrue(loops[0]["cycles"] + 100 < loops[1]["cycles"] < loops[2]["cycles"] - 100)
        self.assertRegex(self.smsim("loop", CUBIN), r"(?s)Cycles a trip.*Limited by.*Assumed.*Pressure.*SHFL")

    def test_shared_addresses_follow_from_the_code(self) -> None:
        slow, fixed, told = (
            self.json("loop", FIXES / "fragments.cubin", "--kernel", *words.split())
            for words in ("fragments_slow", "fragments_fixed", "fragments_slow --shared distinct")
        )
        self.assertIn("4 shared accesses follow from the code", slow["assumptions"][0])
        self.assertIn("shared-memory banks", slow["limit"])
        self.assertAlmostEqual(slow["cycles"] / (4 * 4 * 32), 1, delta=0.1)  # warps, loads, wavefronts
        self.assertLess(max(fixed["cycles"], told["cycles"]), 0.7 * slow["cycles"])

    def test_a_bank_can_be_the_limit(self) -> None:
        self.assertIn(
            "register-bank conflicts", self.json("loop", FIXES / "oscillators_slow.cubin", "--warps", "1")["limit"]
        )

    def test_a_listing_of_any_tool_gives_what_its_cubin_does(self) -> None:
        cuobjdump = Path(__file__).with_name("walkers.sass").read_text()
        listings = [
            cuobjdump,
            subprocess.check_output(["nvdisasm", "-hex", CUBIN], text=True),
            subprocess.check_output(["nvdisasm", "-hex", "-plr", CUBIN], text=True),
            self.smsim("patch", CUBIN),
        ]
        listings.append(cuobjdump.replace("  ", " \N{NO-BREAK SPACE}"))
        expected = self.json("loop", CUBIN)
        for listing in listings:
            (self.folder / "my loop.txt").write_text(listing.replace("\n", "\n\n"), "utf-8-sig", newline="\r\n")
            loop = self.json("loop", "my loop.txt")
            self.assertEqual((loop["head"], loop["cycles"]), (expected["head"], expected["cycles"]))

    def test_a_listing_s_reuse_flags_count_and_not_those_of_its_text(self) -> None:
        cubin = FIXES / "oscillators_slow.cubin"
        listing = self.smsim("patch", cubin)
        self.assertIn(".reuse", listing)
        self.assertEqual(self.pasted(listing.replace(".reuse", ""))["units"], self.json("loop", cubin)["units"])
        line = "0x{0}0 stall=1 yield=0 write=none read=none wait=none reuse={1} # FFMA R1{0}, R0.reuse, R2.reuse, R4\n"
        kept, bare = (self.pasted("".join(line.format(n, flags) for n in range(8))) for flags in ("a,b", "none"))
        self.assertLess(kept["cycles"], 0.7 * bare["cycles"])

    def test_a_wgmma_loop_fills_the_tensor_cores(self) -> None:
        loop = self.json("loop", REFERENCE / "tensor/wgmma_bf16_persistent.cubin", "--warps", "8")
        self.assertIn("tensor", loop["limit"])

    def test_labels_with_or_without_quotes(self) -> None:
        for target in ("again", "`(again)", "0x10"):
            loop = self.pasted(f"MOV R0, RZ\nagain:\nFADD R0, R0, R1;\n@P0 BRA {target} ;\nEXIT")
            self.assertEqual((loop["head"], loop["tail"]), (1, 2))

    def test_a_profilers_table_gives_what_its_instructions_do(self) -> None:
        code = ["MOV R0, RZ", "      FFMA R4, R2, R3, 1", "IADD3 R0, R0, 0x1, RZ", "@P0   BRA 0x7f3a2c000110"]
        expected = self.pasted("\n".join(code).replace("7f3a2c0001", ""))
        for heading, row in {
            "#\tAddress\tSource\tLive Registers": "{0}\t0x7f3a2c0001{0}0\t{1}\t6\tGlobal",
            "Address\tSource": "00007f3a 2c0001{0}0\t{1}",
            '"Address","Source","Samples"': '"0x7f3a2c0001{0}0","{1}","12"',
            "Kernel Name  scale(float*)\n------ ------\nAddress   Source": "0x7f3a2c0001{0}0 {1}     1,024    -  Load",
        }.items():
            loop = self.pasted("\n".join([heading, *(row.format(*each) for each in enumerate(code))]))
            self.assertEqual([loop[key] for key in ("head", "tail", "cycles")], [1, 3, expected["cycles"]])
            self.assertEqual(loop["instructions"][0]["text"], "FFMA R4, R2, R3, 1")

    def test_work_that_nothing_waits_for_still_counts(self) -> None:
        self.assertAlmostEqual(self.pasted("HGMMA.64x256x16.F32 R24, gdesc[UR4], R24, gsb0")["cycles"], 128, delta=1)

    def test_code_with_no_gpu_of_its_own_gets_the_nearest(self) -> None:
        self.assertEqual(self.pasted("code for sm_87\nFADD R0, R0, R1")["gpu"], "rtx3090")

    def test_mistakes(self) -> None:
        for text, message in {
            "": "holds no instruction",
            "NOP\nFFMA R0, R0,, (\n": "stdin:2: ",
            "FROB R0, R1": "FROB",
            "FADD R0, R0, R1; FADD R2, R2, R1;": "stdin:1: something follows",
            "0x0000 stall=99 yield=0 write=none read=none wait=none reuse=none # NOP": "stdin:1: this is not as",
            "BRA 0x0": "has no loop",
            "MOV R0, R1\nEXIT\n": "has no loop",
        }.items():
            self.assertIn(message, self.smsim("loop", "-", stdin=text, status=2))
        self.assertIn("is in none of the loops", self.smsim("loop", CUBIN, "--at", "0x0", status=2))
        self.assertIn("--memory cannot be", self.smsim("loop", CUBIN, "--memory", "l3", status=2))
        listing = "Function : one_a\nFROB R0\nFunction : one_b\nFRIB R0\n"
        self.assertIn("FRIB", self.smsim("loop", "-", "--kernel", "_b", stdin=listing, status=2))
        self.assertIn("has 2 functions", self.smsim("loop", "-", "--kernel", "one", stdin=listing, status=2))
        self.assertIn("--kernel picks one", self.smsim("loop", FIXES / "ring.cubin", status=2))
