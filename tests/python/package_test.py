"""Runs and configurations from Python, and their energy."""

import contextlib
import html
import io
import json
import shutil
import subprocess
import threading
import time
from typing import Any

import numpy as np
import pandas as pd
import smsim
from workspace import COMMAND, ROOT, SAXPY, Workspace


class Package(Workspace):
    def test_a_kernel_runs_on_copies_of_arrays(self) -> None:
        x = np.arange(128, dtype=np.float32).reshape(8, 16).T
        y = np.ones((16, 8), np.float32)
        result = smsim.launch(SAXPY, "saxpy", 2, (64, 1), [np.int32(128), 2.5, x, y])
        np.testing.assert_array_equal(result.outputs[3], 2.5 * x + 1)
        np.testing.assert_array_equal(y, 1)
        self.assertEqual(result.cycles, result.metrics["sm__cycles_active.max"])
        self.assertIn("saxpy on h100", result._repr_html_())
        np.testing.assert_array_equal(smsim.launch(SAXPY, "saxpy", 4, 32, [128, 2.0, y, y]).outputs[2], 3)

    def test_a_tuple_is_a_struct(self) -> None:
        x, y = np.arange(32, dtype=np.float32), np.ones(32, np.float32)
        # Two halves make the float 2.0, and a struct of one pointer is that pointer.
        result = smsim.launch(SAXPY, "saxpy", 1, 32, [(32,), (np.uint8(0), np.float16(2)), x, (y,)])
        np.testing.assert_array_equal(result.outputs[3, 0], 2 * x + 1)
        with self.assertRaisesRegex(smsim.InputError, "^argument 3 of 4 is 4 bytes.*np.int64"):
            smsim.launch(SAXPY, "saxpy", 1, 32, [32, 2.0, 0, y])

    def test_a_notebook_shows_the_full_report(self) -> None:
        self.assertRegex(smsim.run(self.saxpy("a.toml", 2), page=True)._repr_html_(), "(?s)^<iframe.*saxpy on h100")

    def test_errors_are_exceptions(self) -> None:
        x = np.zeros(8, np.float32)
        with self.assertRaisesRegex(smsim.KernelFault, "saxpy"):
            smsim.launch(SAXPY, "saxpy", 1, 32, [32, 1.0, x, x])
        wrong: list[Any] = [[np.int64(8), 1.0, x, x], *([8, 1.0, x, y] for y in ("y", x[:0], x.astype(">f4")))]
        for args in wrong:
            with self.assertRaises(smsim.InputError):
                smsim.launch(SAXPY, "saxpy", 1, 32, args)
        with self.assertRaisesRegex(smsim.InputError, "absent.toml"):
            smsim.run(self.folder / "absent.toml")
        with self.assertWarnsRegex(UserWarning, "the code is for sm_90"):
            smsim.run(self.saxpy("a.toml", 1), "b200")

    def test_a_capture_gives_each_launch_s_outputs_and_each_failure_s_reason(self) -> None:
        capture = shutil.copytree(ROOT / "tests/kernels/program.capture", self.folder / "capture")
        result = smsim.run(capture, range="module", first=1, outputs=True)
        self.assertEqual({str(name).split("/")[0] for name in result.outputs}, {"0", "2"})
        record = capture / "launches/000002.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | {"parameters": "00" * 8}))
        with self.assertRaises(smsim.KernelFault) as caught:
            smsim.run(capture, kernel="1-2")
        self.assertEqual([each["check"] for each in caught.exception.kernels], ["exact", "failed"])
        self.assertRegex(caught.exception.__notes__[0], "launch 2: .*out-of-bounds")

    def test_other_threads_go_on_during_a_run(self) -> None:
        worker = threading.Thread(target=smsim.run, args=[self.saxpy("a.toml", 512, 256)])
        worker.start()
        turns = 0
        while worker.is_alive():
            turns += 1
            time.sleep(0.001)
        self.assertGreater(turns, 10)

    def test_a_gpu_is_a_mapping_that_refuses_what_is_illegal(self) -> None:
        gpu = smsim.Gpu("h200", {"register_file.reuse": False, "pipes.alu_lite.opcodes": ["MOV", "SEL"]})
        gpu["sm_count"] //= 66
        with self.assertRaisesRegex(smsim.InputError, "outside its range"):
            gpu["sm_count"] = 0
        self.assertEqual(
            (gpu["sm_count"], gpu["register_file.reuse"], gpu["pipes.alu_lite.opcodes"]), (2, False, ["MOV", "SEL"])
        )
        gpu.save(self.folder / "mine.toml")
        self.assertEqual(dict(smsim.Gpu(self.folder / "mine.toml")), dict(gpu))
        launch = self.saxpy("a.toml", 64)
        rows = smsim.sweep(
            {"inputs": launch, "gpu": self.folder / "mine.toml", "axes": {"l1.latency": np.array([27, 90])}},
            self.folder,
        )
        self.assertEqual(rows["sm__cycles_active.max"][1], smsim.run(launch, gpu, {"l1.latency": 90}).cycles)
        page = smsim.Page(self.folder)
        self.assertEqual(html.unescape(page._repr_html_().split('srcdoc="')[1].split('"')[0]), page.html)

    def test_changes_to_a_list_build_on_each_other(self) -> None:
        gpu = smsim.Gpu()
        for opcode in "MOV", "SEL":
            gpu.update({"pipes": {"alu.opcodes": {"remove": [opcode]}, "fma.opcodes": {"add": [opcode]}}})
        self.assertLessEqual({"MOV", "SEL"}, set(gpu["pipes.fma.opcodes"]))
        self.assertEqual(dict(smsim.Gpu(gpu.base, gpu.changes)), dict(gpu))

    def test_numpy_s_values_and_none_stand_for_python_s(self) -> None:
        x = np.zeros(32, np.float32)
        arguments = (SAXPY, "saxpy", 1, 32, [32, 1.0, x, x])
        odd = smsim.launch(*arguments, dynamic_smem=np.int64(16), cluster=None, warm=np.True_)
        self.assertEqual(odd.metrics, smsim.launch(*arguments, dynamic_smem=16, warm=True).metrics)
        with self.assertRaises(smsim.InputError):
            smsim.launch(*arguments, dynamic_smem=object())
        self.saxpy("a.toml", 1)
        with contextlib.chdir(self.folder):  # whose name has brackets
            smsim.run("a.toml", outputs=0, page=0, cold=0)
            rows = smsim.sweep({"inputs": "*.toml", "kernel": None, "axes": {"sm_count": range(1, 3)}})
        self.assertEqual(len(rows), 2)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.toml"])
        key = "shared_memory.carve_outs_kib"
        self.assertEqual(smsim.Gpu(changes={key: np.array([8, 228])})[key], [8, 228])
        self.assertRegex(smsim.__version__, r"^\d+\.\d+")

    def test_a_run_takes_the_command_s_flags(self) -> None:
        launch = self.saxpy("a.toml", 4)
        self.assertEqual(smsim.run(launch, sample=True).report["sampled"]["timed_launches"], 1)
        timeline, energy = self.folder / "t.json", self.folder / "e.csv"
        smsim.run(launch, timeline=timeline, sms="0-131", cycles="0-5000")
        smsim.run(launch, energy=energy, energy_interval=10**6, page=True, source_dirs=self.folder)
        events = json.loads(timeline.read_text())["traceEvents"]
        self.assertEqual(len({event["pid"] for event in events}), 1 + 4)
        self.assertEqual(len(pd.read_csv(energy)), 1)
        self.smsim("convert", launch, "--to", "accel-sim", "-o", "text")
        self.assertNotEqual(*(smsim.run(self.folder / "text", cubin=cubin).cycles for cubin in (None, SAXPY)))
        x = np.zeros(1 << 19, np.float32)
        with self.assertRaisesRegex(smsim.InputError, "memory_mib"):
            smsim.launch(SAXPY, "saxpy", 1, 128, [128, 1.0, x, x], limits={"memory_mib": 1.0})

    def test_the_command_is_the_program(self) -> None:
        done = subprocess.run([*COMMAND, "run", "absent.toml"], capture_output=True, text=True, cwd=self.folder)
        self.assertEqual((done.returncode, done.stderr), (2, self.smsim("run", "absent.toml", status=2).stderr))


class Energy(Workspace):
    def test_it_is_counts_times_the_table_and_its_intervals_add_up(self) -> None:
        launch = self.saxpy("a.toml", 256, 256)
        gpu = smsim.Gpu("h100", {"sm_count": 4})
        metrics = smsim.run(launch, gpu).metrics
        moved = metrics["dram__bytes_read.sum"] + metrics["dram__bytes_write.sum"]
        self.assertAlmostEqual(metrics["energy__dram.sum"], moved * gpu["energy.dram.byte"] / 1000)
        self.assertAlmostEqual(
            metrics["energy__board.sum"], metrics["gpu__time_duration.sum"] * gpu["energy.board.idle"], 5
        )
        rows = pd.read_csv(io.StringIO(self.smsim("run", launch, "--set=sm_count=4", "--energy=-").stdout))
        self.assertGreater(len(rows), 5)
        self.assertEqual([0, *rows.to_cycle], [*rows.from_cycle, metrics["gpc__cycles_elapsed.max"]])
        self.assertGreaterEqual(rows.select_dtypes("number").min().min(), 0)
        for unit in ("total", "dram", "registers", "sm"):
            spent = rows.filter(regex=f"^{unit}").sum().sum()
            self.assertAlmostEqual(spent / metrics[f"energy__{unit}.sum"], 1, 6)

    def test_the_board_draws_about_what_an_h100_did(self) -> None:
        # One of the kernels that the table was not fitted to; fit_energy.py checks them all.
        measured = json.loads((ROOT / "validate/measured/power-h100.json").read_text())["launches"]
        result = smsim.run(ROOT / "validate/reference/apps/transpose_conflict.toml", warm=True, threads=1)
        watts = measured["transpose_conflict"]["metrics"]["board__power.sampled"]
        self.assertAlmostEqual(result.metrics["board__power.avg"] / watts, 1, delta=0.12)
        self.assertNotIn("energies are assumed", result.summary)
        self.assertIn("energies are assumed", smsim.run(self.saxpy("a.toml", 1), "b200").summary)

    def test_a_warm_run_finds_its_data_in_l2(self) -> None:
        launch = self.saxpy("a.toml", 64)
        self.smsim("trace", launch, "-o", "a.smt")
        warm = smsim.run(launch, warm=True).metrics
        self.assertEqual(warm["dram__bytes_read.sum"], 0)
        self.assertEqual(smsim.run(self.folder / "a.smt", warm=True).metrics, warm)
        self.smsim("run", ROOT / "tests/kernels/program.capture", "--warm", status=2)
