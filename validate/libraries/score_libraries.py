#!/usr/bin/env python3
"""Holds `smsim capture` and the simulator against a GPU, on the programs of library_cases.py.

`capture` needs the GPU, PyTorch and Nsight Compute, and fills FOLDER. `check` and `score` need only that folder.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

CASES = "gemms transformer attention convnet triton compiled graph operators layers numerics".split()
CYCLES = "sm__cycles_active.max"


def run_case(folder: Path, case: str, prefix: list[str], flags: list[str]) -> dict[str, Any]:
    """Compiles from nothing, so that the time is that of a first run."""
    cache = str(folder.resolve() / "caches" / (case + "".join(flags)))
    environment = os.environ | {"TRITON_CACHE_DIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
    command = [*prefix, sys.executable, str(Path(__file__).with_name("library_cases.py")), case, *flags]
    start = time.monotonic()
    ended = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    report = json.loads(ended.stdout) if ended.returncode == 0 else {"status": ended.returncode}
    return report | {"seconds": round(time.monotonic() - start, 1)}


def capture(smsim: str, folder: Path, cases: list[str]) -> None:
    def capture_case(case: str) -> dict[str, Any]:
        report = run_case(folder, case, [smsim, "capture", "-o", str(folder / case), "--"], [])
        convert = [smsim, "convert", str(folder / case), "--first", "1", "--to", "launch"]
        subprocess.run([*convert, "-o", str(folder / "launches")], stdout=subprocess.DEVNULL)
        return report | {"kernels": len(list(folder.glob(f"{case}/launches/*.json")))}

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2 * len(cases)) as pool:
        captured = pool.map(capture_case, cases)
        plain = pool.map(lambda case: run_case(folder, case, [], ["--count"]), cases)
        programs = {case: {"captured": a, "plain": b} for case, a, b in zip(cases, captured, plain, strict=True)}
    (folder / "programs.json").write_text(json.dumps(programs, indent=1) + "\n")
    files = [file for case in cases for file in sorted(folder.glob(f"launches/{case}_*.toml"))]
    subprocess.run([smsim, "measure", *files, "--cycles-only", "--runs", "5", "-o", folder / "measured.json"])


def simulate(smsim: str, path: Path, gpu: str) -> list[dict[str, Any]]:
    command = [smsim, "run", str(path), "--gpu", gpu, "--threads", "1", "--json", "-"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["kernels"]


def check(smsim: str, folder: Path, cases: list[str]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        replays = pool.map(lambda case: simulate(smsim, folder / case, "h100"), cases)
        for case, kernels in zip(cases, replays, strict=True):
            exact = sum(kernel["check"] == "exact" for kernel in kernels)
            print(f"{case}: {exact} of {len(kernels)} launches wrote the GPU's bytes.")


def score(smsim: str, folder: Path, cases: list[str], measurements: Path) -> None:
    """Prints a row of CSV for each launch, and the summary to stderr. A trace beside a launch file stands in for it."""
    measured = json.loads(measurements.read_text())
    gpu = next((name for name in ("h100", "h200") if name.upper() in measured["gpu"]), None)
    runs = measured["launches"].items()
    real = {name: cycles for name, run in runs if (cycles := run.get("metrics", {}).get(CYCLES))}
    if gpu is None or not real:
        sys.exit(f"{measurements} must have {CYCLES}, which needs counters, of an H100 or an H200")
    files = [file for case in cases for file in sorted(folder.glob(f"launches/{case}_*.toml")) if file.stem in real]
    inputs = [file.with_suffix(".smt") if file.with_suffix(".smt").exists() else file for file in files]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["launch", "measured_cycles", "simulated_cycles", "error_percent"])
    errors: dict[str, list[float]] = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for file, (kernel,) in zip(files, pool.map(lambda path: simulate(smsim, path, gpu), inputs), strict=True):
            error = 100 * (kernel["metrics"][CYCLES] / real[file.stem] - 1)
            errors.setdefault(kernel["name"], []).append(abs(error))
            table.writerow([file.stem, real[file.stem], kernel["metrics"][CYCLES], f"{error:.1f}"])
    means = [statistics.mean(each) for each in errors.values()]
    summary = f"mean cycle error {statistics.mean(means):.1f}%, median {statistics.median(means):.1f}%"
    print(f"{len(errors)} distinct kernels in {len(files)} shapes on {gpu}: {summary}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["capture", "check", "score"])
    parser.add_argument("smsim")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--measured", type=Path, help="for score, in place of FOLDER/measured.json")
    options = parser.parse_args()
    if options.step == "capture":
        capture(options.smsim, options.folder, options.cases)
    elif options.step == "check":
        check(options.smsim, options.folder, options.cases)
    else:
        score(options.smsim, options.folder, options.cases, options.measured or options.folder / "measured.json")


if __name__ == "__main__":
    main()
