#!/usr/bin/env python3
"""Builds the cases of cases.py, runs them on a GPU or in smsim, and compares the two.

bench.py build FOLDER
bench.py measure FOLDER OUT.json [PATTERN]
bench.py compare FOLDER MEASURED.json SMSIM [PATTERN]
"""

import array
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import STAMPS, Case, Multiplies, all_cases

HERE = Path(__file__).resolve().parent
Clocks = list[list[int]]


def launch_path(folder: Path, case: Case) -> Path:
    return folder / f"{case.name.replace('/', '-')}.toml"


def matching(pattern: str) -> list[Case]:
    return [case for case in all_cases() if re.search(pattern, case.name)]


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "multiplies.cu").write_text(Multiplies().source())
    for source in (folder / "multiplies.cu", *HERE.glob("*.cu")):
        flags = ["-O3", "-cubin", "-gencode=arch=compute_90a,code=sm_90a", f"-I{HERE}"]
        subprocess.run(["nvcc", *flags, source, "-o", folder / f"{source.stem}.cubin"], check=True)
    for case in all_cases():
        launch_path(folder, case).write_text(case.launch_file())


def relative(case: Case, words: list[int]) -> Clocks:
    """Each warp's stamps from its block's first. Of several blocks, only each one's first warp is kept."""
    warps = [words[at : at + STAMPS] for at in range(0, len(words), STAMPS)]
    warps = warps[:: case.warps] if case.blocks > 1 else warps
    rows = []
    for stamps in warps:
        if case.kernel in ("placement", "sm_clock"):
            since = [(stamp - warps[0][2] + 2**31) % 2**32 - 2**31 for stamp in stamps[2:4]]
            rows.append([0, (stamps[1] - stamps[0]) % 2**32, *since, stamps[4]])
        else:
            origin = stamps[0] if case.blocks > 1 else warps[0][0]
            rows.append([(stamp - origin + 2**31) % 2**32 - 2**31 for stamp in stamps if stamp != 0])
    return rows


def record(folder: Path, log: Path, pattern: str, first: int) -> None:
    driver = runpy.run_path(str(HERE.parents[1] / "measure.py"))  # only this needs numpy
    cuda = driver["Driver"]()
    with log.open("a") as file:
        for case in matching(pattern)[first:]:
            launch = driver["Launch"](cuda, launch_path(folder, case))
            launch.initial = {"clocks": launch.initial["clocks"]}
            try:
                launch.run()
                launch.run()
            except (RuntimeError, TimeoutError) as error:
                print(case.name, error, flush=True)
                os._exit(1)
            print(json.dumps(relative(case, launch.read()["clocks"].tolist())), file=file, flush=True)
            launch.close()


def measure(folder: Path, out: Path, pattern: str) -> None:
    """A fault poisons its process, so the cases after it get a new one."""
    cases = matching(pattern)
    with tempfile.NamedTemporaryFile("a+") as log:
        rows: list[str] = []
        while len(rows) < len(cases):
            if subprocess.run(
                [sys.executable, __file__, "record", folder, log.name, pattern, str(len(rows))]
            ).returncode:
                log.seek(0, os.SEEK_END)
                print("null", file=log, flush=True)
            rows = Path(log.name).read_text().splitlines()
            gpu = subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True)
            lines = [f'"{case.name}":{row.replace(" ", "")}' for case, row in zip(cases, rows, strict=False)]
            out.write_text(f'{{"gpu":"{gpu.strip()}","cases":{{\n' + ",\n".join(lines) + "\n}}\n")


def span(case: Case, clocks: Clocks) -> int:
    """The figure that a case is about."""
    if case.cubin == "copies":
        return sum(row[2] for row in clocks) // len(clocks)
    if case.cubin == "bypass":
        # A warp reads its clock before the barrier opens, so the one that came last has the true time.
        return min(row[1] - row[0] for row in clocks)
    if "/under/" in case.name or "/alone/" in case.name:
        clocks = clocks[4:]
    return max(row[1] for row in (clocks[:4] if "/over/" in case.name else clocks))


def compare(folder: Path, measured: Path, smsim: str, pattern: str) -> None:
    results = json.loads(measured.read_text())["cases"]
    errors = []
    for case in matching(pattern):
        if not results.get(case.name):
            continue
        with tempfile.TemporaryDirectory() as out:
            command = [smsim, "run", str(launch_path(folder, case)), "--dump-buffers", out]
            run = subprocess.run(command, capture_output=True, text=True)
            if run.returncode:
                print(f"{case.name:60} {run.stderr.strip()}")
                continue
            clocks = relative(case, array.array("I", Path(out, "clocks.bin").read_bytes()).tolist())
        real, simulated = span(case, results[case.name]), span(case, clocks)
        errors.append(100 * (simulated / real - 1))
        print(f"{case.name:60} {real:8} {simulated:8} {errors[-1]:+7.1f}%", flush=True)
    print(f"{len(errors)} cases, mean error {sum(map(abs, errors)) / max(len(errors), 1):.1f}%")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["build", folder]:
            build(Path(folder))
        case ["measure", folder, out, *pattern]:
            measure(Path(folder), Path(out), "".join(pattern))
        case ["record", folder, log, wanted, first]:
            record(Path(folder), Path(log), wanted, int(first))
        case ["compare", folder, measured, smsim, *pattern]:
            compare(Path(folder), Path(measured), smsim, "".join(pattern))
        case _:
            sys.exit(__doc__)
