"""`smsim sweep` and `smsim sensitivity`, here and on Dask."""

import csv
import itertools
import json
import os
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pandas as pd
import smsim
from distributed import LocalCluster
from smsim.cluster import check_job, perform
from smsim.program import PROGRAM
from workspace import COMMAND, CYCLES, ROOT, Workspace


def saved_points(folder: Path) -> int:
    return len(list(folder.glob("smsim-cache/*.point")))


class Sweep(Workspace):
    def wait_for_points(self, process: subprocess.Popen, folder: str, count: int) -> None:
        while saved_points(self.folder / folder) < count:
            self.assertIsNone(process.poll())
            time.sleep(0.01)

    def assert_rows_are_single_runs(self, rows: pd.DataFrame, axes: list[str]) -> None:
        for _, row in rows.iterrows():
            settings = [f"--set={key}={row[key]}" for key in axes]
            single = json.loads(self.smsim("run", row.input, *settings, "--json", "-").stdout)["kernels"][row.launch]
            self.assertEqual(single["metrics"], row[list(single["metrics"])].to_dict())

    def test_a_thousand_points_survive_a_kill_and_a_failing_input(self) -> None:
        for blocks in range(1, 10):
            self.saxpy(f"k{blocks}.toml", blocks)
        self.saxpy("k_faults.toml", 2, missing=8)
        self.write(
            "study.toml",
            """inputs = ["*.toml"]
set.l2.size_kib = 1280
[axes]
sm_count = [1, 2, 3, 4, 5]
l1.latency = [20, 30, 40, 50, 60]
dram.latency_ns = [100, 150, 200, 250]
""",
        )
        words = ["sweep", "study.toml", "-o", "out", "--threads", "2"]
        with subprocess.Popen([PROGRAM, *words], cwd=self.folder, stderr=subprocess.DEVNULL) as first:
            self.wait_for_points(first, "out", 100)
            first.kill()
        saved = saved_points(self.folder / "out")
        self.assertLess(saved, 900)
        self.assertIn(f"1,000 points: {1000 - saved} run and {saved} reused", self.smsim(*words, status=1).stdout)

        rows = pd.read_csv(self.folder / "out/results.csv", float_precision="round_trip", dtype={"launch": "Int64"})
        failed = rows[rows.error.notna()]
        self.assertEqual((len(rows), len(failed), {*failed.input}), (1000, 100, {"k_faults.toml"}))
        repeated = self.smsim(*shlex.split(failed.command.iloc[-1])[1:], status=1)
        self.assertEqual(repeated.stderr, f"smsim: {failed.error.iloc[-1]}\n")
        sample = rows.drop(failed.index).sample(20, random_state=1).assign(**{"l2.size_kib": 1280})
        self.assert_rows_are_single_runs(sample, ["sm_count", "l1.latency", "dram.latency_ns", "l2.size_kib"])

    def test_only_what_changed_runs_again(self) -> None:
        self.saxpy("a.toml", 2), self.saxpy("b.toml", 3)

        def tally(values: str) -> str:
            self.write("study.toml", f'inputs = ["a.toml", "b.toml"]\naxes.sm_count = {values}')
            return self.smsim("sweep", "study.toml", "-o", "out").stdout.splitlines()[0]

        self.assertEqual(tally("[1, 2]"), "4 points: 4 run and 0 reused; 2 traces made.")
        self.assertEqual(tally("[3, 2, 1]"), "6 points: 2 run and 4 reused; 0 traces made.")
        self.saxpy("b.toml", 4)
        self.assertEqual(tally("[3, 2, 1]"), "6 points: 3 run and 3 reused; 1 trace made.")
        for point in (self.folder / "out").glob("smsim-cache/*.point"):
            point.write_bytes(point.read_bytes()[:20])
        self.assertEqual(tally("[1]"), "2 points: 2 run and 0 reused; 0 traces made.")

    def test_nothing_is_saved_of_a_file_that_changes_meanwhile(self) -> None:
        self.saxpy("a.toml", 2), self.write("gpu.toml", "extends = 'h100'")
        self.write("study.toml", "inputs = 'a.toml'\ngpu = 'gpu.toml'\naxes.sm_count = [1, 2]")
        for name, edit in (("gpu.toml", "\nsm.clock_mhz = 990"), ("a.toml", "\n")):
            command, pipe = [PROGRAM, "sweep", "study.toml", "-o", "out", "--delegate"], subprocess.PIPE
            with subprocess.Popen(command, cwd=self.folder, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as sweep:
                orders = list(itertools.takewhile(str.strip, sweep.stdout))
                self.write(name, (self.folder / name).read_text() + edit)
                done = zip(orders, (0, 0, 1), strict=True)
                sweep.communicate("".join(f"{line[:5]} {number} {perform(line)}\n" for line, number in done) + "end")
            self.assertEqual(list((self.folder / "out/smsim-cache").iterdir()), [])
            self.assertIn(f"{name} changed while", pd.read_csv(self.folder / "out/results.csv").error[1])

    def test_a_capture_s_failed_launch_is_tried_again(self) -> None:
        self.write("study.toml", f"inputs = '{ROOT}/tests/kernels/program.capture'\naxes.sm_count = [2]")
        self.smsim("sweep", "study.toml", "-o", "out", "--limit=instructions=5", status=1)
        self.assertIn("1 run and 0 reused", self.smsim("sweep", "study.toml", "-o", "out").stdout)

    def test_gpus_variants_and_paired_axes_cross_and_names_stay_text(self) -> None:
        self.saxpy("=1+1.toml", 8)
        text = """\ufefftitle = "<script>"
inputs = "=1+1.toml"
gpu = ["H100", "h200"]
compare = ["cycles", "energy"]
baseline = { gpu = "h200", sm_count = 2 }
[variants]
"@<b>, \\"x\\"" = {}
slow = { l1.latency = 99 }
[[paired]]
sm_count = [1, 2]
gpc_count = [1, 2]
"""
        rows = smsim.sweep(self.write("study.toml", text.replace("\n", "\r\n")), self.folder / "out")
        self.assertEqual(list(rows.columns[:6]), ["input", "kernel", "gpu", "variant", "sm_count", "gpc_count"])
        self.assertEqual(list(rows.sm_count), list(rows.gpc_count))
        self.assertEqual(
            list(rows.loc[5, ["input", "gpu", "variant", "speedup"]]), ["=1+1.toml", "h200", '@<b>, "x"', 1]
        )
        self.assertEqual(list(rows.speedup), list(rows[CYCLES][5] / rows[CYCLES]))
        with open(self.folder / "out/results.csv", newline="") as file:
            self.assertEqual([cell for row in csv.reader(file) for cell in row if cell[:1] in {*"=+-@"}], [])
        page = smsim.Page(self.folder / "out").html
        self.assertNotRegex(page, "<script>|<b>")
        plots = sorted((self.folder / "out/plots").iterdir())
        self.assertEqual((len(plots), page.count("<svg")), (10, 10))
        self.assertIn('@<b>, "x"', [*ElementTree.parse(plots[2]).getroot().itertext()])

    def test_designs_of_many_axes_keep_their_own_labels(self) -> None:
        axes = {"register_file.read_ports": [1, 2], "scheduler.policy": ["hardware", "greedy_then_oldest"]}
        smsim.sweep({"inputs": self.saxpy("a.toml", 1), "axes": axes | {"sm_count": [1, 2]}}, self.folder)
        words = [*ElementTree.parse(self.folder / "plots/time-means.svg").getroot().itertext()]
        self.assertIn("register_file.read_ports, scheduler.policy, sm_count", words)
        self.assertIn("2, greedy_then_oldest, 1", words)

    def test_traces_and_captures_are_inputs_too(self) -> None:
        self.smsim("trace", self.saxpy("a.toml", 4), "-o", "a.smt")
        self.smsim("convert", "a.smt", "--to", "accel-sim", "-o", "text")
        capture = json.dumps(str(ROOT / "tests/kernels/program.capture"))
        for inputs in ('["a.smt", "text/kernelslist.g"]', f'[{capture}]\nkernel = "1-3"'):
            rows = smsim.sweep(self.write("study.toml", f"inputs = {inputs}\naxes.sm_count = [1, 4]"))
            if "capture" in inputs:
                self.assertEqual(list(rows.launch), [1, 2, 3] * 2)
                single = smsim.run(rows.input[0], settings={"sm_count": 4}, kernel="1-3")
                self.assertEqual(rows[CYCLES][3:].sum(), single.cycles)
            else:
                self.assert_rows_are_single_runs(rows, ["sm_count"])

    def test_the_whole_study_is_checked_first(self) -> None:
        self.saxpy("a.toml", 1)
        for text, message in {
            "axes.sm_cuont = [1]": "study.toml:2.*did you mean `sm_count`",
            "axes.sm_count = [1, 0]": "study.toml:2.*outside its range",
            "axes.l1.tags.banks = [4, 3]": "with l1.tags.banks=3: .*power of two",
            "axes.sm_count = []": "empty list",
            "paired = [{ sm_count = [1, 2], gpc_count = [1] }]": "paired with",
            "axes.sm_count = [1]\nbaseline.sm_count = 2": "no point has `sm_count` at 2",
            'gpu = "h1000"': "no GPU is named",
            "warm = true\ncold = true": "not both",
            "grid = [1]": "this is a launch file",
            "axis = 1": "did you mean `axes`",
            "".join(f"axes.{key}.latency = {list(range(2, 52))}\n" for key in ("l1", "xu", "adu")): "--limit points=N",
        }.items():
            self.write("study.toml", f'inputs = ["a.toml"]\n{text}')
            self.assertRegex(self.smsim("sweep", "study.toml", "-o", "out", status=2).stderr, message)
            self.assertFalse((self.folder / "out").exists())

    def test_a_check_needs_no_folder_and_fails_where_an_input_cannot_run(self) -> None:
        self.saxpy("a.toml", 1)
        self.write("study.toml", 'inputs = ["*.toml"]')
        self.assertEqual(self.smsim("sweep", "study.toml", "--check").stdout, "To do: 1 trace and 1 point.\n")
        self.assertEqual(len([*self.folder.iterdir()]), 2)
        self.write("b.toml", "cubin = 'absent.cubin'")
        self.assertIn("b.toml cannot run", self.smsim("sweep", "study.toml", "--check", status=2).stderr)
        self.write("study.toml", 'inputs = ["**/*.toml"]')
        self.assertIn("every depth", self.smsim("sweep", "study.toml", "--check", status=2).stderr)

    def test_warm_points_are_warm_runs_and_are_saved_apart(self) -> None:
        launch = self.saxpy("a.toml", 4)
        cycles = [smsim.sweep({"inputs": launch, "warm": warm}, self.folder)[CYCLES][0] for warm in (False, True)]
        self.assertEqual(cycles, [smsim.run(launch, warm=warm).cycles for warm in (False, True)])
        self.assertLess(cycles[1], cycles[0])
        with self.assertRaisesRegex(smsim.InputError, "cannot run warm"):
            smsim.sensitivity(ROOT / "tests/kernels/program.capture", warm=True)

    def test_a_cluster_that_loses_a_worker_gives_the_same_table(self) -> None:
        self.saxpy("a.toml", 4), self.saxpy("b.toml", 2, missing=8)
        self.write("study.toml", f'inputs = ["?.toml"]\naxes.l1.latency = {random.Random(1).sample(range(2, 99), 20)}')
        self.smsim("sweep", "study.toml", "-o", "here", status=1)
        with LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", silence_logs=60
        ) as cluster:
            words = ["sweep", "study.toml", "-o", "there", "--dask", cluster.scheduler_address]
            with subprocess.Popen(
                [*COMMAND, *words], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            ) as sweep:
                self.wait_for_points(sweep, "there", 1)
                os.kill(cluster.workers[0].pid, signal.SIGKILL)
                self.assertIn("40 points: 40 run and 0 reused; 1 trace made", sweep.communicate(timeout=120)[0])
        self.assertEqual(*((self.folder / name / "results.csv").read_text() for name in ("here", "there")))

    def test_a_job_that_slurm_refuses_is_an_error(self) -> None:
        sbatch = '#!/bin/sh\ntest "$1" = --test-only && grep -q "p short" || { echo invalid partition >&2; exit 1; }\n'
        self.write("sbatch", sbatch).chmod(0o755)
        with mock.patch.dict(os.environ, PATH=f"{self.folder}:{os.environ['PATH']}"):
            check_job("#SBATCH -p short\n")
            with self.assertRaisesRegex(smsim.InputError, "invalid partition"):
                check_job("#SBATCH -p absent\n")

    def test_the_worked_studies_are_sound(self) -> None:
        studies = sorted((ROOT / "docs/studies").glob("*.toml"))
        self.assertEqual(len(studies), 7)
        for study in studies:
            self.assertIn(f"(studies/{study.stem}.svg)", (ROOT / "docs/studies.md").read_text())
            if study.stem != "int32":  # it needs nvcc
                self.assertEqual(self.smsim("sweep", study, "-o", study.stem, "--check").stderr, "")


class Sensitivity(Workspace):
    def test_dram_comes_first_for_a_stream(self) -> None:
        # A sixteenth of an H100, and 1 MiB.
        part = {"sm_count": 8, "dram.bus_bits": 320, "l2.slices": 6, "l2.size_kib": 384}
        buffers = [{"name": name, "type": "f32", "count": 1 << 18} for name in ("in", "out")]
        stream = self.shrunk("energy/units/dram_read", 16, grid=[8], block=[512], buffer=buffers)
        ranking = smsim.sensitivity(stream, settings=part, only=["dram", "l2", "interconnect", "sm", "l1"])
        self.assertIn(ranking.key[0], ["dram.bus_bits", "dram.clock_mhz"])
        self.assertGreater(ranking.ratio[0], 1.5)

    def test_the_tensor_rate_comes_first_for_a_gemm(self) -> None:
        tile = self.shrunk("reference/tensor/wgmma_bf16_persistent", 128, 256, 2048, grid=[1])
        ranking = smsim.sensitivity(tile, only=["wgmma", "shared_memory.bank*", "tma.*_bytes", "dram.[bl]*"])
        self.assertEqual(ranking.key[0], "wgmma.fp16_rate")
