#!/usr/bin/env python3
"""Measures smsim's speed on one thread: warp instructions a second of the whole process, and its peak memory.

    benchmark.py SMSIM [FOLDER] [--only PATTERN] [--repeat N]

Each launch file of the folder is timed twice: replaying its saved trace, and from the launch file, which adds filling
the buffers and executing. Saving the trace comes first, so the disassembly is cached for both.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    instructions: int
    seconds: float
    peak_mib: float

    @property
    def millions_a_second(self) -> float:
        return self.instructions / self.seconds / 1e6


def simulate(smsim: str, source: Path, cpu_time: bool) -> Run:
    command = [smsim, "run", str(source), "--threads", "1", "--json", "-"]
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if cpu_time else time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        output.seek(0)
        kernels = json.load(output)["kernels"]
    return Run(sum(k["metrics"]["smsp__inst_executed.sum"] for k in kernels), seconds, usage.ru_maxrss / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("smsim")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "reference" / "apps")
    parser.add_argument("--only", default="", help="launches whose name contains this")
    parser.add_argument("--repeat", type=int, default=1, help="runs of each; the fastest counts")
    parser.add_argument("--cpu-time", action="store_true", help="user and system time, for a machine that is busy")
    options = parser.parse_args()
    launches = [path for path in sorted(options.folder.glob("*.toml")) if options.only in path.stem]
    if not launches or options.repeat < 1:
        parser.error("nothing to run")

    rows = []
    print(f"{'':24} {'':>12} {'':>9} {'M instructions/s':>17} {'peak MiB':>17}")
    print(f"{'launch':24} {'instructions':>12} {'trace KiB':>9} {'trace':>8} {'launch':>8} {'trace':>8} {'launch':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace.smt")
        for launch in launches:
            try:
                subprocess.run([options.smsim, "trace", launch, "-o", trace], check=True, stdout=subprocess.DEVNULL)
                replay, whole = (min((simulate(options.smsim, source, options.cpu_time) for _ in range(options.repeat)),
                                     key=lambda run: run.seconds) for source in (trace, launch))
            except subprocess.CalledProcessError as error:
                print(f"{launch.stem:24} failed with status {error.returncode}", flush=True)
                continue
            rows.append((replay, whole))
            print(f"{launch.stem:24} {replay.instructions:12} {trace.stat().st_size / 1024:9.0f} "
                  f"{replay.millions_a_second:8.2f} {whole.millions_a_second:8.2f} "
                  f"{replay.peak_mib:8.0f} {whole.peak_mib:8.0f}", flush=True)

    print(f"\n{len(launches)} launches, {len(launches) - len(rows)} failed")
    for source, runs in zip(("traces", "launch files"), zip(*rows, strict=True), strict=False):
        speeds = [run.millions_a_second for run in runs]
        print(f"from {source}: geometric mean {statistics.geometric_mean(speeds):.2f} million warp instructions a "
              f"second, slowest {min(speeds):.2f}; peak memory {max(run.peak_mib for run in runs):.0f} MiB")
    return int(len(rows) < len(launches))


if __name__ == "__main__":
    sys.exit(main())
