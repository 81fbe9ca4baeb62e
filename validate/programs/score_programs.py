#!/usr/bin/env python3
"""Holds `smsim exec` against a GPU, on the programs of programs.toml.

    score_programs.py measure BUILT    on a GPU with Nsight Compute; adds a run of each program to --measured
    score_programs.py score BUILT      anywhere; prints a row of CSV for each program

BUILT has a folder for each program, which holds the executable of the same name and the files that come with it.
"""

import argparse
import csv
import hashlib
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import write_inputs

HERE = Path(__file__).resolve().parent
CYCLES = "sm__cycles_active.max"
INSTRUCTIONS = "smsp__inst_executed.sum"
# Lines that give a time, or describe the GPU.
VARYING = re.compile(rb"^.*(TIME|Time|TOOK|GPU Device|\t - ).*\n", re.MULTILINE)

Run = dict[str, Any]


@dataclass(eq=False)
class Program:
    name: str
    arguments: str = ""
    passes: str = ""
    outputs: tuple[str, ...] = ()
    timed: tuple[int, int] = (0, 7)
    gpu: str = "h100"
    unmodelled: str = ""

    def run(self, folder: Path, prefix: list[str]) -> Run:
        command = [*prefix, f"./{self.name}", *self.arguments.split()]
        ended = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        (folder / "-").write_bytes(VARYING.sub(b"", ended.stdout))
        (folder / "printed").write_bytes(ended.stdout + ended.stderr)
        files = [folder / name for name in self.outputs]
        wrote = all(map(Path.exists, files))
        passed = ended.returncode == 0 and wrote and re.search(self.passes.encode(), ended.stdout)
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in files if file.exists())).hexdigest()
        return {"passed": bool(passed), "outputs": digest[:16] if files else None}

    def measure(self, folder: Path) -> Run:
        first, last = self.timed
        run = self.run(folder, ["ncu", "--clock-control", "none", "--cache-control", "all",
                                "--metrics", f"{CYCLES},{INSTRUCTIONS}",
                                "--launch-skip", str(first), "--launch-count", str(last - first + 1), "--csv",
                                "--page", "raw", "--print-units", "base", "--log-file", "ncu.csv"])
        log = folder / "ncu.csv"
        lines = (line for line in (log.read_text() if log.exists() else "").splitlines() if line.startswith('"'))
        rows = [row for row in csv.DictReader(lines) if row.get(CYCLES, "")[:1].isdigit()]
        return run | {key: [round(float(row[metric].replace(",", ""))) for row in rows]
                      for key, metric in (("cycles", CYCLES), ("instructions", INSTRUCTIONS))}

    def simulate(self, folder: Path, smsim: Path) -> Run:
        run = self.run(folder, [str(smsim), "exec", "--gpu", self.gpu, "--cold", "--threads", "1",
                                "--json", "smsim.json", "--kernel", "-".join(map(str, self.timed)), "--"])
        report = folder / "smsim.json"
        kernels = json.loads(report.read_text())["kernels"] if report.exists() else []
        return run | {"kernels": [each for each in kernels if "error" not in each]}


def measure(programs: dict[Path, Program], jobs: int, file: Path) -> None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    gpu = subprocess.check_output(query, text=True).strip()
    measured: Any = json.loads(file.read_text()) if file.exists() else {"format": 1, "gpu": gpu, "programs": {}}
    if measured["gpu"] != gpu:
        sys.exit(f"{file} is of another GPU, {measured['gpu']}; name a new one with --measured")
    with ThreadPoolExecutor(jobs) as pool:
        names = {pool.submit(each.measure, folder): each.name
                 for folder, each in programs.items() if each.gpu == "h100"}
        for done in as_completed(names):
            measured["programs"].setdefault(names[done], []).append(done.result() | {"side_by_side": jobs})
            partial = file.with_suffix(".partial")
            partial.write_text(json.dumps(measured).replace('}], "', '}],\n"') + "\n")
            partial.replace(file)


def error_percent(run: Run, real: list[Run], key: str, metric: str) -> float | None:
    """Over the timed launches together, against the median of the GPU's runs that had as many."""
    totals = [sum(each[key]) for each in real if len(each[key]) == len(run["kernels"]) > 0]
    simulated = sum(kernel["metrics"][metric] for kernel in run["kernels"])
    return round(100 * (simulated / statistics.median_low(totals) - 1), 1) if totals else None


def score(programs: dict[Path, Program], jobs: int, file: Path, smsim: Path) -> bool:
    measured = json.loads(file.read_text())["programs"]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["program", "result", "launches", "cycles", "cycles_error", "instructions_error", "unmodelled"])
    errors, good = {}, 0
    with ThreadPoolExecutor(jobs) as pool:
        runs = pool.map(lambda folder: programs[folder].simulate(folder, smsim), programs)
        for program, run in zip(programs.values(), runs, strict=True):
            real = measured.get(program.name, [])
            same = run["outputs"] is None or run["outputs"] in [each["outputs"] for each in real]
            result = "failed" if not run["passed"] else "passed" if same else "differs" if real else "unchecked"
            good += result == "passed"
            if (error := error_percent(run, real, "cycles", CYCLES)) is not None:
                errors[program] = abs(error)
            cycles = sum(kernel["metrics"][CYCLES] for kernel in run["kernels"])
            table.writerow([program.name, result, len(run["kernels"]), cycles, error,
                            error_percent(run, real, "instructions", INSTRUCTIONS), program.unmodelled])
            sys.stdout.flush()
    print(f"{good} of {len(programs)} programs passed.", file=sys.stderr)
    modelled = [error for program, error in errors.items() if not program.unmodelled]
    for which, some in (("measured", list(errors.values())), ("wholly modelled", modelled)):
        if some:
            print(f"Mean cycle error of the {len(some)} {which}: {statistics.mean(some):.1f}%", file=sys.stderr)
    return good == len(programs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["measure", "score"])
    parser.add_argument("built", type=Path)
    parser.add_argument("--smsim", type=Path, default=HERE.parents[1] / "build/smsim")
    parser.add_argument("--measured", type=Path, default=HERE.parent / "measured/programs-h100.json")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM", help="by default, all that BUILT has")
    parser.add_argument("--jobs", type=int, default=1, help="programs that run side by side")
    parser.add_argument("--keep", type=Path, help="a new folder to run in, which keeps what they print and write")
    options = parser.parse_args()
    suites = tomllib.loads((HERE / "programs.toml").read_text())
    known = {name: Program(name, **keys) for suite in list(suites.values())[1:] for name, keys in suite.items()}
    names = options.only or [name for name in known if (options.built / name).is_dir()]
    absent = [name for name in names if name not in known or not (options.built / name / name).is_file()]
    if absent or not names:
        parser.error(f"{options.built} lacks {', '.join(absent) or 'every program'} of programs.toml")
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        write_inputs(root / "data")
        programs = {shutil.copytree(options.built / name, root / "run" / name): known[name] for name in names}
        if options.step == "score":
            return not score(programs, options.jobs, options.measured, options.smsim.resolve())
        measure(programs, options.jobs, options.measured)
    return 0


if __name__ == "__main__":
    sys.exit(main())
