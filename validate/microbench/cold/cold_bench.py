#!/usr/bin/env python3
"""Builds the cases of cold_cases.py, runs the stamped ones under Nsight Compute or in smsim, and compares the two.

    cold_bench.py build FOLDER
    cold_bench.py measure FOLDER OUT.json [PATTERN]
    cold_bench.py compare FOLDER MEASURED.json SMSIM [PATTERN]

The launch files in FOLDER/whole are for `smsim measure` and `smsim validate`.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cold_cases import STAMPS, Case, besides, first_uses, orderings, wholes

HERE = Path(__file__).resolve().parent
RUNS = 3
CYCLES = "sm__cycles_active.max"
Steps = list[list[int]]


def launch_path(folder: Path, case: Case) -> Path:
    return folder / case.source / f"{case.name}.toml"


def matching(pattern: str) -> list[Case]:
    return [case for case in (*first_uses(), *besides(), *orderings()) if re.search(pattern, case.name)]


def build(folder: Path) -> None:
    for source in HERE.glob("*.cu"):
        (folder / source.stem).mkdir(parents=True, exist_ok=True)
        cubin = folder / source.stem / f"{source.stem}.cubin"
        subprocess.run(["nvcc", "-O3", "-cubin", "-arch=sm_90a", source, "-o", cubin], check=True)
    for case in *matching(""), *wholes():
        launch_path(folder, case).write_text(case.launch_file())


def steps(case: Case, words: np.ndarray) -> Steps:
    """For each group of warps that do the same, the median and then the latest of each stamp, from the warp's start."""
    stamps = words.reshape(case.blocks, case.warps, STAMPS)
    groups = [stamps]
    if case.source == "beside":
        groups = [stamps[:, :8, 2:4], stamps[:, 8:, 2:4]]
    elif case.light_period:
        light = np.arange(case.blocks) % case.light_period == 0
        groups = [stamps[light], stamps[~light]]
    rows = []
    for group in groups:
        warps = group.reshape(-1, group.shape[-1])[:, : STAMPS - 2]
        since = (warps[:, 1:] - warps[:, :1])[warps[:, 0] != 0]
        rows += [np.median(since, axis=0).astype(int).tolist(), since.max(axis=0).tolist()]
    return rows


def record(folder: Path, log: Path, pattern: str) -> None:
    """What `measure` has the profiler run. One counter takes one pass, so the stamps are of a run with empty caches."""
    from measure import Driver, Launch

    cuda = Driver()
    with log.open("w") as file:
        for case in matching(pattern):
            launch = Launch(cuda, launch_path(folder, case))
            for _ in range(RUNS):
                launch.run()
                launch.initial = {"clocks": launch.initial["clocks"]}
                print(json.dumps(steps(case, launch.read()["clocks"])), file=file, flush=True)
            launch.close()


def measure(folder: Path, out: Path, pattern: str) -> None:
    from measure import count_launches, gpu_name

    with tempfile.NamedTemporaryFile("r") as log:
        counted = count_launches([sys.executable, __file__, "record", folder, log.name, pattern], [CYCLES])
        runs = [{"cycles": int(row[CYCLES]), "steps": json.loads(x)} for row, x in zip(counted, log, strict=False)]
    rows = [
        f'"{case.name}":{json.dumps(runs[first : first + RUNS], separators=(",", ":"))}'
        for case, first in zip(matching(pattern), range(0, len(runs), RUNS), strict=False)
    ]
    out.write_text(f'{{"format":1,"gpu":"{gpu_name()}","cases":{{\n' + ",\n".join(rows) + "\n}}\n")


def compare(folder: Path, measured: Path, smsim: str, pattern: str) -> None:
    """Prints the cycles of each case's last run, and the length of each step at the median."""
    stored = json.loads(measured.read_text())
    results, gpu = stored["cases"], "h200" if "H200" in stored["gpu"] else "h100"
    for case in matching(pattern):
        with tempfile.TemporaryDirectory() as out:
            command = [smsim, "run", str(launch_path(folder, case)), "--gpu", gpu, "--dump-buffers", out, "--json", "-"]
            cycles = json.loads(subprocess.check_output(command))["kernels"][0]["metrics"][CYCLES]
            simulated = {"cycles": cycles, "steps": steps(case, np.fromfile(Path(out, "clocks.bin"), np.uint32))}
        real = results[case.name][-1]
        print(f"{case.name}: {100 * (cycles / real['cycles'] - 1):+.1f}%")
        for name, run in ("GPU", real), ("smsim", simulated):
            lengths = (" ".join(f"{step:5}" for step in np.diff([0, *row])) for row in run["steps"][::2])
            print(f"  {name:5} {run['cycles']:6}:", " | ".join(lengths), flush=True)


if __name__ == "__main__":
    sys.path.append(str(HERE.parents[1]))  # for measure.py, which only the steps on a GPU import
    match sys.argv[1:]:
        case ["build", where]:
            build(Path(where))
        case ["measure", where, output, *only]:
            measure(Path(where), Path(output), "".join(only))
        case ["record", where, output, wanted]:
            record(Path(where), Path(output), wanted)
        case ["compare", where, stored, program, *only]:
            compare(Path(where), Path(stored), program, "".join(only))
        case _:
            sys.exit(__doc__)
