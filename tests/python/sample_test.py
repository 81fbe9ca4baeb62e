"""`smsim run --sample`."""

import csv
import json
import shutil
from pathlib import Path
from typing import Any

from workspace import CYCLES, ROOT, Workspace

INSTRUCTIONS = "smsp__inst_executed.sum"
TIME = "gpu__time_duration.sum"


class Sampling(Workspace):
    def run_json(self, *words: str | Path) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.smsim("run", *words, "--json", "-").stdout)
        del report["host"]
        return report

    def repeated(self, indices: list[int]) -> Path:
        """A capture that has these launches of tests/kernels/program.capture."""
        source = ROOT / "tests/kernels/program.capture"
        folder = self.folder / "repeated"
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("0000??.json"))
        for position, index in enumerate(indices):
            launch = json.loads((source / f"launches/{index:06}.json").read_text()) | {"index": position}
            launch.pop("after", None)
            (folder / f"launches/{position:06}.json").write_text(json.dumps(launch))
        return folder

    def change(self, capture: Path, index: int, **keys: object) -> None:
        launch = capture / f"launches/{index:06}.json"
        launch.write_text(json.dumps(json.loads(launch.read_text()) | keys))

    def test_settled_waves_stand_for_the_rest(self) -> None:
        words: list[str | Path] = [self.saxpy("long.toml", 4003, 256), "--set", "sm_count=4"]
        (full,) = self.run_json(*words)["kernels"]
        report = self.run_json(*words, "--sample", "--threads", "1")
        (kernel,) = report["kernels"]
        self.assertNotIn("sampled", full)
        self.assertLess(kernel["sampled"]["timed_blocks"], 4003 / 2)
        self.assertTrue(0 < kernel["sampled"]["error"] <= 0.03)
        for name in CYCLES, TIME, INSTRUCTIONS, "dram__bytes_read.sum", "energy__total.sum":
            self.assertAlmostEqual(kernel["metrics"][name] / full["metrics"][name], 1, delta=0.03, msg=name)
        self.assertAlmostEqual(kernel["units"][0]["busy"], full["units"][0]["busy"], delta=0.03)
        self.assertEqual(self.run_json(*words, "--sample", "--threads", "3"), report)
        self.assertIn("SAMPLED", self.smsim("run", *words, "--sample").stdout)

    def test_a_short_kernel_is_timed_whole(self) -> None:
        launch = self.saxpy("short.toml", 40)
        (kernel,) = self.run_json(launch, "--sample")["kernels"]
        self.assertEqual(kernel.pop("sampled"), {"timed_blocks": 40, "error": 0})
        self.assertEqual([kernel], self.run_json(launch)["kernels"])

    def test_launches_that_are_alike_share_their_samples(self) -> None:
        capture = self.repeated([0, 8] * 12)
        self.smsim("trace", capture, "-o", "repeated.smt")
        for source in capture, "repeated.smt":
            full, report = self.run_json(source), self.run_json(source, "--sample")
            self.assertLessEqual(report["sampled"]["timed_launches"], 10)
            for whole, kernel in zip(full["kernels"], report["kernels"], strict=True):
                self.assertEqual(kernel["name"], whole["name"])
                self.assertAlmostEqual(kernel["metrics"][TIME] / whole["metrics"][TIME], 1, delta=0.01)
                if kernel["sampled"]["timed_blocks"] == 0:
                    self.assertEqual(kernel["metrics"], report["kernels"][kernel["sampled"]["like"]]["metrics"])
        rows = list(csv.DictReader(self.smsim("run", capture, "--sample", "--csv", "-").stdout.splitlines()))
        outcomes = {(row["check"], row["timed_blocks"] == "0") for row in rows}
        self.assertEqual(outcomes, {("exact", False), ("sampled", True)})
        self.assertIn("SAMPLED", self.smsim("run", capture, "--sample").stdout)

    def test_a_launch_of_another_shape_is_timed(self) -> None:
        capture = self.repeated([0] * 20)
        self.change(capture, 4, block=[64, 1, 1])
        timed = ["like" not in kernel["sampled"] for kernel in self.run_json(capture, "--sample")["kernels"]]
        self.assertEqual(timed[2:7], [False, False, True, True, False])

    def test_a_lone_sample_gives_no_confidence(self) -> None:
        capture = self.repeated([0] * 20)
        self.assertEqual(self.run_json(capture, "--sample")["sampled"]["error"], 0)
        self.change(capture, 19, memory="0" * 32)
        report = json.loads(self.smsim("run", capture, "--sample", "--json", "-", status=2).stdout)
        self.assertEqual(report["kernels"][19]["check"], "failed")
        self.assertEqual(report["kernels"][5]["sampled"]["error"], 1)

    def test_only_a_first_launch_waits_for_the_page_tables(self) -> None:
        self.smsim("trace", self.repeated([0] * 2), "-o", "two.smt")

        def waits(*flags: str) -> list[float]:
            runs = (self.run_json("two.smt", *flags, f"--set=interconnect.walk_latency={n}") for n in (1000, 2000))
            short, long = ([kernel["metrics"]["sm__cycles_active.max"] for kernel in run["kernels"]] for run in runs)
            return [more - less for less, more in zip(short, long, strict=True)]

        self.assertEqual([wait > 500 for wait in waits("--cold")], [True, False])
        self.assertEqual(waits("--warm"), [0, 0])

    def test_what_needs_the_whole_run_is_refused(self) -> None:
        for flag in "--dump-buffers", "--energy", "--html", "--timeline":
            done = self.smsim("run", self.saxpy("a.toml", 1), "--sample", flag, "out", status=2)
            self.assertIn("--sample", done.stderr)
