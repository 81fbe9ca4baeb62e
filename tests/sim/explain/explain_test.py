"""`smsim explain` and `smsim diff`, as a user runs them."""

import contextlib
import os
import shutil
import subprocess
import unittest
from collections import Counter
from typing import Any

from workbench import CYCLES, FIXES, REFERENCE, ROOT, Workbench


def waits_of(report: Any) -> list[tuple[Any, str, int]]:
    """The cause, the text of its source instruction and the cycles."""
    kernel, code = report["kernels"][0], report["programs"][0]["code"]
    return [
        (kernel["causes"][cause], "" if source is None else code[source]["text"], cycles)
        for instruction in kernel["instructions"]
        for cause, source, cycles in instruction["waits"]
    ]


class Accounting(Workbench):
    def test_causes_add_up_and_no_view_changes_a_cycle(self) -> None:
        jobs: list[Any] = [
            [self.conflicts()],
            [self.multicast()],
            [self.traced("plain", 40, launches=2)],
            [REFERENCE / "blackwell/pair_256x256x16.toml", "--gpu", "b200"],
            [REFERENCE / "waits/cpa_20_128.toml"],
            [REFERENCE / "waits/lock_8_32.toml"],
            [self.conflicts(), "--set", "dependences.tracking=scoreboard"],
            [ROOT / "tests/kernels/program.capture", "--kernel", "0-5"],
        ]
        for job in jobs:
            with self.subTest(job):
                report = self.json("explain", *job, "--html", "page.html", "--timeline", "timeline.json")
                for kernel, plain in zip(report["kernels"], self.json("run", *job)["kernels"], strict=True):
                    self.assertEqual(kernel["metrics"], plain["metrics"])
                    reasons: Counter[str] = Counter()
                    for instruction in kernel["instructions"]:
                        for cause, _, cycles in instruction["waits"]:
                            reasons[f"smsp__warps_issue_stalled_{kernel['causes'][cause]['reason']}.sum"] += cycles
                    self.assertEqual(
                        reasons,
                        {
                            name: cycles
                            for name, cycles in plain["metrics"].items()
                            if "issue_stalled" in name and cycles
                        },
                    )
                    lifetimes = plain["metrics"]["smsp__warps_active.sum"]
                    self.assertEqual(reasons.total(), lifetimes)
                    self.assertEqual(
                        sum(sum(counts[: len(report["reasons"])]) for counts in kernel["activity"]["bins"]), lifetimes
                    )

    def test_a_wait_names_its_producer_level_and_last_arrival(self) -> None:
        said = "\n".join(
            f"{cause['reason']}: {cause['text']} {source}"
            for cause, source, _ in waits_of(self.json("explain", self.conflicts(), "--no-fixes"))
        )
        self.assertRegex(said, r"long_scoreboard: data from DRAM, for LDG")
        self.assertRegex(said, r"short_scoreboard: shared memory, slowed by bank conflicts, for LDS")
        self.assertRegex(said, r"mio_throttle: room in the load/store queue")
        self.assertRegex(said, r"barrier: barrier 0, where warp \d+ arrived last, with BAR")

    def test_a_wait_for_managed_memory_says_so(self) -> None:
        text = self.smsim("explain", ROOT / "tests/kernels/program.capture", "--kernel", "6")
        self.assertIn("data from managed memory", text)

    def test_a_register_conflict_names_its_bank(self) -> None:
        launch = self.launch(REFERENCE / "probes/bank_three_even_w4.toml", {"i32 = 333": "i32 = 20"})
        banks = {
            cause["text"]
            for cause, _, _ in waits_of(self.json("explain", launch, "--no-fixes"))
            if cause["cause"] == "register_bank" and cause["reason"] == "dispatch_stall"
        }
        self.assertIn("the pipeline, frozen by a conflict in register bank 0 of", banks)

    def test_rollups_by_line_and_loop(self) -> None:
        kernel = self.json("explain", self.conflicts(), "--no-fixes")["kernels"][0]
        self.assertEqual(
            sum(line["cycles"] for line in kernel["lines"] if line["depth"] == 0), kernel["total"]["cycles"]
        )
        self.assertLessEqual({(19, 0), (12, 1)}, {(line["line"], line["depth"]) for line in kernel["lines"]})
        self.assertEqual([loop["trips"] for loop in kernel["loops"]], [4 * 16 * 8])


class Advice(Workbench):
    def test_the_first_screen_and_the_listing(self) -> None:
        text = self.smsim("explain", self.conflicts())
        self.assertRegex(
            text,
            r"(?s)Bottleneck: .*slowed by bank conflicts.*1\. +[\d,]+ +\d\d\.\d%  Remove shared.*Listing",
        )
        self.assertIn("pad each row of 144 bytes to 148", text)
        self.assertRegex(text, r"LDS R\d+, .* <- wavefronts 4 \(ideal 1\)")

    def test_a_terminal_gets_the_listing_only_when_asked(self) -> None:
        def shown(*flags: str) -> str:
            screen, terminal = os.openpty()
            command = [os.environ["SMSIM"], "explain", str(self.conflicts()), *flags]
            with subprocess.Popen(command, stdout=terminal), open(screen, "rb", buffering=0) as file:
                os.close(terminal)
                text = b""
                with contextlib.suppress(OSError):  # how Linux ends a terminal's output
                    while chunk := file.read(1 << 16):
                        text += chunk
            return text.decode()

        brief = shown()
        self.assertRegex(brief, "(?s)Remove shared.*Source lines.*--listing N")
        self.assertLess(len(brief.splitlines()), 45)
        self.assertIn("Listing of the 5 costliest", shown("--listing", "5", "--no-fixes"))

    def test_the_fixed_kernel_gets_no_such_advice(self) -> None:
        fixes = self.json("explain", self.conflicts("fixed"))["kernels"][0]["fixes"]
        self.assertNotIn("shared_conflicts", [fix["kind"] for fix in fixes])

    def test_threads_change_nothing(self) -> None:
        launch = self.conflicts()
        self.assertEqual(*(self.json("explain", launch, "--threads", threads) for threads in "13"))

    def test_ldmatrix_gets_the_swizzle_that_its_fixed_version_has(self) -> None:
        launch = self.launch(FIXES / "fragments_slow.toml", {"i32 = 128": "i32 = 8"})
        self.assertIn("Swizzle<3,4,3>", self.json("explain", launch)["kernels"][0]["fixes"][0]["advice"])

    def test_the_access_view_of_a_strided_store(self) -> None:
        launch = self.launch(FIXES / "ramp_fill_slow.toml", {"[1024]": "[8]"})
        store = self.json("explain", launch)["kernels"][0]["fixes"][0]["instructions"][0]
        text = self.smsim("explain", launch, "--at", hex(16 * store))
        self.assertIn("32 sectors in 32 lines, where 4 sectors would do.", text)
        self.assertRegex(text, r"line \+992 .*31\*")

    def test_views_of_tma_and_wgmma(self) -> None:
        titles = "\n".join(view["title"] for view in self.json("explain", self.multicast(), "--no-fixes")["views"])
        for subject in ("TMA in global memory", "TMA in shared memory.*swizzle 64B", "Operand B.*swizzle 64B"):
            self.assertRegex(titles, subject)

    def test_a_source_as_windows_saves_it(self) -> None:
        launch = self.conflicts()
        clean = self.smsim("explain", launch, "--no-fixes")
        source = self.folder / "tile_product.cu"
        (self.folder / "my sources").mkdir()
        (self.folder / "my sources" / source.name).write_text(source.read_text(), "utf-8-sig", newline="\r\n")
        source.unlink()
        self.assertNotIn("sum += rows", self.smsim("explain", launch, "--no-fixes"))
        self.assertEqual(self.smsim("explain", launch, "--no-fixes", "--source", "my sources"), clean)

    def test_mistakes(self) -> None:
        launch = self.conflicts()
        for flags, message in {
            "--at 0x13": "an instruction's address",
            "--at 0xffff0": "the last instruction",
            "--sms 0": "are for --html or --timeline",
            "--html a --sms 200": "has SMs 0 to 131",
            "--html a --cycles 9-3": "takes a range",
            "--html a --timeline a": "would overwrite",
            "--html -": "needs a file",
            "--source nowhere": "is no folder",
        }.items():
            self.assertIn(message, self.smsim("explain", launch, *flags.split(), status=2))


class Diff(Workbench):
    def test_two_kernels(self) -> None:
        launches = [self.conflicts("slow"), self.conflicts("fixed")]
        pair = self.json("diff", *launches)["pairs"][0]
        a, b = (self.json("run", launch)["kernels"][0]["metrics"] for launch in launches)
        self.assertEqual(pair["totals"][0], {"label": "cycles", "a": a[CYCLES], "b": b[CYCLES]})
        for section in ("stalls", "lines", "opcodes"):
            self.assertEqual(sum(row["b"] for row in pair[section]), b["smsp__warps_active.sum"])
        self.assertIn("sum += rows", pair["lines"][0]["label"])
        self.assertRegex(self.smsim("diff", *launches), r"B takes \d\d\.\d% fewer cycles than A")

    @unittest.skipUnless(shutil.which("nvcc"), "it compiles")
    def test_a_copy_of_the_folder_keeps_its_own_source(self) -> None:
        source = self.folder / "k.cu"
        source.write_text('extern "C" __global__ void k() {\n  __nanosleep(100);\n}\n')
        (self.folder / "k.toml").write_text('cubin = "k.cubin"\nkernel = "k"\ngrid = [1]\nblock = [1]\nargs = []')
        subprocess.run(["nvcc", "-cubin", "-arch=sm_90", "-lineinfo", source], cwd=self.folder, check=True)
        shutil.copytree(self.folder, self.folder / "before", ignore=shutil.ignore_patterns("before"))
        source.write_text(source.read_text().replace("100", "200"))
        rows = {row["label"]: row for row in self.json("diff", "before/k.toml", "k.toml")["pairs"][0]["lines"]}
        self.assertEqual((rows["k.cu:2  __nanosleep(100);"]["b"], rows["k.cu:2  __nanosleep(200);"]["a"]), (0, 0))

    def test_one_kernel_on_two_gpus(self) -> None:
        launch = self.conflicts()
        self.assertRegex(self.smsim("diff", launch, "--set-b", "sm_count=1"), r"(?s)with sm_count=1.*more cycles")
        self.assertIn("the same cycles", self.smsim("diff", launch, "--gpu-b", "h100"))
        self.assertIn("name two inputs", self.smsim("diff", launch, status=2))
        self.assertIn("A has 2 kernels and B has 1", self.smsim("diff", self.traced("k", 5, 2), launch, status=2))
