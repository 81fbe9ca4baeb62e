"""`smsim exec`, as a user runs it. Usage: exec_test.py SMSIM NVCC CUDART [TEST...]"""

import ctypes
import json
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

SMSIM, NVCC, CUDART = sys.argv[1:4]
HERE = Path(__file__).resolve().parent
ADD = 'extern "C" __global__ void add(int* values, int amount) { *values += amount; }\n'
SHARED = ("-cudart", "shared", "-arch=sm_90")

Done = subprocess.CompletedProcess[str]
Flags = tuple[str, ...]


class Exec(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="smsim exec ")
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        (cls.folder / "add.cu").write_text(ADD)
        stubs = Path(CUDART).parent / "stubs"
        cls.nvcc(*SHARED, "-lineinfo", HERE / "cases.cu", f"-L{stubs}", "-lcuda", "-o", "cases")

    @classmethod
    def nvcc(cls, *words: str | Path) -> None:
        subprocess.run([NVCC, *words], cwd=cls.folder, check=True)

    def smsim(self, *words: str, status: int = 0) -> Done:
        done = subprocess.run([SMSIM, *words], cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def case(self, *words: str, flags: Flags = (), status: int = 0) -> Done:
        return self.smsim("exec", *flags, "--", "./cases", *words, status=status)

    def kernels(self, *words: str, flags: Flags = ()) -> tuple[Done, Any]:
        done = self.case(*words, flags=("--json", "report.json", *flags))
        return done, json.loads((self.folder / "report.json").read_text())["kernels"]

    def test_the_readme_s_example(self) -> None:
        self.nvcc(*SHARED, HERE.parents[2] / "traces/samples/transpose.cu", "-o", "transpose")
        done = self.smsim("exec", "--gpu", "h100", "--", "./transpose")
        naive, tiled = (line.split() for line in done.stdout.splitlines())
        self.assertEqual((naive[1], tiled[1]), ("right,", "right,"))
        self.assertGreater(int(tiled[2]), 2 * int(naive[2]))
        self.assertRegex(done.stderr, r"(?s)2 launches on h100.*naive.*tiled")

    def test_programs_that_check_themselves(self) -> None:
        for name in "memory pools mapping variables launches graphs textures tensor_maps rules".split():
            with self.subTest(name):
                self.assertIn(" on h100", self.case(name).stderr)

    def test_unusual_calls_get_the_answers_of_an_h100(self) -> None:
        self.nvcc(*SHARED, HERE / "answers.cu", f"-L{Path(CUDART).parent / 'stubs'}", "-lcuda", "-o", "answers")
        ours = self.smsim("exec", "--", "./answers").stdout.splitlines()
        real = (HERE.parents[2] / "validate/measured/answers-h100.txt").read_text().splitlines()
        # NVIDIA's lets this pitch wrap around, where its reference promises an error.
        wraps = "cudaMemcpy2D(device, SIZE_MAX / 2 + 1, host, 8, 8, 3, cudaMemcpyHostToDevice): "
        self.assertEqual(ours, [wraps + "12" if line.startswith(wraps) else line for line in real])

    def test_properties_and_occupancy_come_from_the_configuration(self) -> None:
        done = self.case("occupancy", flags=("--gpu", "h200", "--set", "sm_count=66"))
        self.assertEqual((done.stdout, done.stderr), ("smsim h200: sm_90, 66 SMs\n", ""))

    def test_events_and_clocks_give_simulated_time(self) -> None:
        done, (kernel,) = self.kernels("times", flags=("--set", "host_link.gb_per_s=0.1"))
        cycles, kernel_ms, copies_ms, host_ms = map(float, done.stdout.split())
        self.assertTrue(200 < cycles < kernel["metrics"]["sm__cycles_active.max"], cycles)
        self.assertAlmostEqual(kernel_ms * 1e6, kernel["metrics"]["gpu__time_duration.sum"], delta=0.1)
        self.assertAlmostEqual(copies_ms, 500, delta=0.01)  # the two directions overlap
        self.assertGreaterEqual(host_ms, 500)

    def test_kernels_overlap_as_far_as_their_order_allows(self) -> None:
        lines = self.case("overlap", flags=("--cold", "--set", "sm_count=2")).stdout.splitlines()
        times = {name: float(ms) for name, ms in map(str.split, lines)}
        in_turn = dict.fromkeys(("one_stream", "event", "legacy", "host", "branches"), 2)
        for name, kernels in (in_turn | {"two_streams": 1, "chain": 3, "graph_twice": 4}).items():
            self.assertAlmostEqual(times[name] / times["alone"], kernels, delta=0.01, msg=name)
        self.assertTrue(1 < times["programmatic"] / times["alone"] < 1.5)
        self.assertLess(times["urgent"], 0.9 * times["behind"])

    def test_managed_memory_migrates_as_in_its_capture(self) -> None:
        _, timed = self.kernels("migration", flags=("--cold", "-o", "moved"))
        crossed = [each["metrics"]["lts__t_sectors_aperture_sysmem_op_read.sum"] > 0 for each in timed]
        self.assertEqual(crossed, [True, False, True, False])
        replayed = json.loads(self.smsim("run", "moved", "--cold", "--json", "-").stdout)["kernels"]
        self.assertEqual([each["metrics"] for each in replayed], [each["metrics"] for each in timed])
        _, (second,) = self.kernels("migration", flags=("--cold", "--kernel", "1"))
        self.assertEqual(second["metrics"], timed[1]["metrics"])

    def test_status_output_and_signals_pass_through(self) -> None:
        done = self.case("print", status=7)
        self.assertEqual(done.stdout, "launched\nthread 0\nthread 1\nwaited\n")
        self.assertIn("Limited by", done.stderr)
        (self.folder / "old.json").write_text("{}")
        self.case("signal", flags=("--json", "old.json"), status=-signal.SIGTERM)
        self.smsim("exec", "--json", "old.json", "--", "./absent", status=2)
        self.assertEqual((self.folder / "old.json").read_text(), "{}")
        self.case("touch", status=-signal.SIGSEGV)

    def test_a_fault_gives_cuda_s_error_and_a_diagnosis(self) -> None:
        for kind, flags, error, diagnosis in (
            ("far", (), "cudaErrorIllegalAddress", r"cases\.cu:\d+.*out-of-bounds read"),
            ("near", (), "cudaSuccess", "2 launches on h100\n"),
            ("near", ("--check-bounds",), "cudaErrorIllegalAddress", r"byte 16 of `allocation 0 \(cudaMalloc\)`"),
            ("misaligned", (), "cudaErrorMisalignedAddress", "misaligned access"),
            ("assert", (), "cudaErrorAssert", "assertion `out != nullptr` failed"),
            ("trap", (), "cudaErrorLaunchFailure", "traps"),
        ):
            with self.subTest(kind, flags=flags):
                done = self.case("fault", kind, flags=flags)
                self.assertEqual(done.stdout, error + "\n")
                self.assertRegex(done.stderr, diagnosis)

    def test_a_failed_launch_is_in_the_reports(self) -> None:
        _, kernels = self.kernels("fault", "far", flags=("--csv", "report.csv"))
        self.assertIn("out-of-bounds read", kernels[0]["error"])
        self.assertRegex((self.folder / "report.csv").read_text(), "launch,kernel,gpu,error(.|\n)*out-of-bounds")

    def test_the_first_process_to_end_replaces_an_older_report(self) -> None:
        (self.folder / "target.csv").write_text("old")
        (self.folder / "link.csv").symlink_to("target.csv")
        self.smsim("exec", "--csv", "link.csv", "--", "sh", "-c", "./cases repeat 1 && ./cases repeat 2")
        reports = [self.folder / "target.csv", *self.folder.glob("link.csv.*")]
        self.assertEqual([len(each.read_text().splitlines()) for each in reports], [3, 4])

    def test_linked_code_shares_function_pointers_between_kernels(self) -> None:
        self.nvcc(*SHARED, "-rdc=true", HERE / "pointers.cu", "-o", "pointers")
        done = self.smsim("exec", "--limit", "instructions=1e5", "--", "./pointers")
        self.assertEqual(done.stdout, "11 20 42 7\n")
        self.assertIn("no memory", self.smsim("exec", "--limit", "memory_mib=1", "--", "./pointers", status=1).stdout)

    def test_a_kernel_is_linked_without_the_functions_that_it_cannot_call(self) -> None:
        self.nvcc("-cubin", "-arch=sm_90", "-G", HERE / "pointers.cu", "-o", "pointers.cubin")
        launch = 'cubin = "pointers.cubin"\nkernel = "plain"\ngrid = [1]\nblock = [1]\nargs = [{ buffer = "x" }]\n'
        (self.folder / "plain.toml").write_text(launch + 'buffer = [{ name = "x", type = "i32", count = 1 }]')
        code = json.dumps(json.loads(self.smsim("explain", "plain.toml", "--json", "-").stdout)["programs"])
        self.assertIn("0x2a", code)  # a variable names `answer`
        self.assertNotIn("-0x3", code)

    def test_a_source_is_found_through_a_link_and_its_unfinished_line_is_ended(self) -> None:
        (self.folder / "real/launch").mkdir(parents=True)
        (self.folder / "linked").symlink_to("real/launch")
        source = '#include <cstdio>\n__global__ void k() { printf("open"); __trap(); }'
        (self.folder / "real/k.cu").write_text(source)
        launch = 'source = "../k.cu"\nkernel = "k"\ngrid = [1]\nblock = [1]\nargs = []'
        (self.folder / "linked/k.toml").write_text(launch)
        self.assertRegex(self.smsim("run", "linked/k.toml", status=1).stderr, "^open\nsmsim: .*traps")

    def test_copies_before_launches_that_are_left_out_still_reach_l2(self) -> None:
        self.case("repeat", "3", flags=("-o", "whole"))
        self.smsim("trace", "whole", "-o", "whole.smt")
        _, (timed,) = self.kernels("repeat", "3", flags=("--kernel", "2"))
        for name in "whole", "whole.smt":
            (replayed,) = json.loads(self.smsim("run", name, "--kernel", "2", "--json", "-").stdout)["kernels"]
            self.assertEqual(replayed["metrics"], timed["metrics"])

    def test_only_the_chosen_launches_are_timed(self) -> None:
        for flags, indices in ((("--kernel", "2-3"), [2, 3]), (("--kernel", "use_*"), [5]), (("--first", "1"), [0, 5])):
            self.assertEqual([each["index"] for each in self.kernels("repeat", "5", flags=flags)[1]], indices)
        self.assertIn("--kernel other matches no launch", self.case("repeat", "1", flags=("--kernel", "other")).stderr)

    def test_a_capture_replays_with_the_same_bytes_and_cycles(self) -> None:
        _, timed = self.kernels("repeat", "3", flags=("--kernel", "2-3", "--cold", "-o", "kept"))
        replayed = json.loads(self.smsim("run", "kept", "--cold", "--json", "-").stdout)["kernels"]
        self.assertEqual([(each["index"], each["check"]) for each in replayed], [(2, "exact"), (3, "exact")])
        self.assertEqual([each["metrics"] for each in replayed], [each["metrics"] for each in timed])
        self.assertIn("not empty", self.case("repeat", "1", flags=("-o", "kept"), status=2).stderr)

    def test_a_capture_and_its_trace_find_in_l2_what_the_program_put_there(self) -> None:
        _, timed = self.kernels("repeat", "1", flags=("-o", "filled"))
        self.smsim("trace", "filled", "-o", "filled.smt")
        for words, same in ((["filled"], True), (["filled.smt"], True), (["filled", "--cold"], False)):
            replayed = json.loads(self.smsim("run", *words, "--json", "-").stdout)["kernels"]
            self.assertEqual(replayed[0]["metrics"] == timed[0]["metrics"], same, words)

    def test_pinned_memory_and_access_policies_reach_the_model(self) -> None:
        _, timed = self.kernels("residence", flags=("--set", "l2.size_kib=1280", "-o", "placed"))
        replayed = self.smsim("run", "placed", "--kernel", "0", "--set", "l2.size_kib=1280", "--json", "-").stdout
        self.assertEqual(json.loads(replayed)["kernels"][0]["metrics"], timed[0]["metrics"])
        self.assertEqual(timed[0]["metrics"]["lts__t_sectors_aperture_sysmem_op_read.sum"], 4)
        plain, persisting = (timed[index]["metrics"]["sm__cycles_active.max"] for index in (3, 6))
        self.assertLess(persisting, plain - 100)

    def test_every_kind_of_code_loads(self) -> None:
        for index, flags in enumerate(
            (
                ("-fatbin", "-gencode=arch=compute_90a,code=sm_90a", "-Xfatbin=-compress-all", "--compress-mode=size"),
                ("-fatbin", "-arch=sm_90", "-Xfatbin=-compress-all", "--compress-mode=speed"),
                ("-fatbin", "-arch=sm_80"),
                ("-cubin", "-arch=sm_90"),
                ("-ptx", "-arch=compute_75"),
            )
        ):
            with self.subTest(flags):
                self.nvcc(*flags, "add.cu", "-o", f"code{index}")
                self.assertIn("1 launch on h100", self.case("driver", f"code{index}").stderr)
        for whole in ("code1", "code3"):
            (self.folder / "cut").write_bytes((self.folder / whole).read_bytes()[:200])
            self.assertIn("device code is damaged", self.case("driver", "cut", status=1).stderr)
        self.assertIn("2 launches on h100", self.case("linking", "code4").stderr)
        done = self.case("driver", "code0", flags=("--gpu", "b200"), status=1)
        self.assertEqual(done.stdout, "209\n")
        self.assertIn("code only for sm_90a; build it with -arch=sm_100", done.stderr)

    def test_a_program_may_link_the_driver_alone_or_through_a_library(self) -> None:
        (self.folder / "middle.c").write_text("int cuInit(unsigned); int start(void) { return cuInit(0); }")
        (self.folder / "top.c").write_text("int start(void); int main(void) { return start(); }")
        driver = f"-L{Path(CUDART).parent / 'stubs'}", "-lcuda"
        for words in (
            ("top.c", "middle.c", *driver, "-o", "alone"),
            ("-shared", "-fPIC", "middle.c", *driver, "-o", "middle.so"),
            ("top.c", "./middle.so", "-Wl,--allow-shlib-undefined", "-o", "through"),
        ):
            subprocess.run(["cc", *words], cwd=self.folder, check=True)
        self.smsim("exec", "--", "./alone")
        self.smsim("exec", "--", "./through")

    def test_the_driver_gives_each_call_in_the_revision_that_its_header_names(self) -> None:
        header = (Path(CUDART).parents[1] / "include/cuda.h").read_text()
        names = re.findall(r"#define (cu\w+) +(?:__CUDA_API_PT..\()?(\1_v\d)\b", header)
        script = f"""
from ctypes import *
driver, found, context = CDLL("libcuda.so.1"), c_void_p(), c_void_p()
for name, revision in {names}:
    driver.cuGetProcAddress_v2(name.encode(), byref(found), 13000, c_uint64(0), None)
    if found.value != cast(driver[revision], c_void_p).value:
        print(name)
print(driver.cuCtxCreate_v2(byref(context), 0, 0))  # as CUDA 12 names it
"""
        self.assertGreater(len(names), 50)
        self.assertEqual(self.smsim("exec", "--", sys.executable, "-c", script).stdout, "0\n")

    def test_what_is_missing_is_named(self) -> None:
        self.assertIn("cudaIpcCloseMemHandle: this call is not implemented", self.case("unimplemented").stderr)
        (self.folder / "nested.cu").write_text("__global__ void nested() { nested<<<1, 1>>>(); }\n")
        self.nvcc("-cubin", "-arch=sm_90", "-rdc=true", "-dlink", "nested.cu", "-o", "nested.cubin")
        self.assertIn("from the device is not implemented", self.case("driver", "nested.cubin", status=1).stderr)
        (self.folder / "static.c").write_text("int cudaFree(void*);\nint main(void) { return cudaFree(0); }\n")
        self.nvcc("static.c", "-o", "static")
        self.assertIn("-cudart shared", self.smsim("exec", "--", "./static", status=2).stderr)
        rpath = f"--disable-new-dtags,-rpath,{Path(CUDART).parent}"
        self.nvcc("static.c", "-cudart", "shared", "-Xlinker", rpath, "-o", "bound")
        self.assertIn("RPATH", self.smsim("exec", "--", "./bound", status=2).stderr)
        (self.folder / "none.json").write_text("{}")
        self.assertIn("launched no kernel", self.case("occupancy", flags=("--json", "none.json")).stderr)
        self.assertFalse((self.folder / "none.json").exists())
        self.assertIn("try ./cases", self.smsim("exec", "--", "cases", status=2).stderr)
        self.assertIn("overwrite", self.case("print", flags=("--json", "cases"), status=2).stderr)

    def test_programs_are_scored_by_their_outputs_and_cycles(self) -> None:
        _, kernels = self.kernels("repeat", "1", flags=("--cold",))
        twice = {key: [2 * each["metrics"][metric] for each in kernels]
                 for key, metric in (("cycles", "sm__cycles_active.max"), ("instructions", "smsp__inst_executed.sum"))}
        for name in ("clock", "nn", "vectorAdd"):
            script = self.folder / "built" / name / name
            script.parent.mkdir(parents=True)
            script.write_text(f"#!/bin/sh\nexec '{self.folder}/cases' repeat 1\n")
            script.chmod(0o755)
        runs = {"clock": [twice | {"outputs": None}], "nn": [twice | {"outputs": "other"}]}
        (self.folder / "gpu.json").write_text(json.dumps({"programs": runs}))
        scorer = str(HERE.parents[2] / "validate/programs/score_programs.py")
        command = [sys.executable, "-B", scorer, "score", "built", "--smsim", SMSIM, "--measured", "gpu.json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        rows = [line.split(",") for line in done.stdout.splitlines()[1:]]
        self.assertEqual([(row[0], row[1], row[4]) for row in rows],
                         [("nn", "differs", "-50.0"), ("clock", "passed", "-50.0"), ("vectorAdd", "failed", "")])
        self.assertEqual(done.returncode, 1)

    def test_errors_have_cuda_s_names_and_words(self) -> None:
        def texts(library: str | Path) -> list[tuple[bytes, bytes]]:
            loaded = ctypes.CDLL(str(library))
            loaded.cudaGetErrorName.restype = loaded.cudaGetErrorString.restype = ctypes.c_char_p
            return [(loaded.cudaGetErrorName(code), loaded.cudaGetErrorString(code)) for code in range(1000)]

        ours = texts(Path(SMSIM).parent / "runtime/libcudart.so.13")
        for (name, words), expected in zip(ours, texts(CUDART), strict=True):
            self.assertEqual((name, expected[1] if words == name else words), expected)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
