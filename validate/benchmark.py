#!/usr/bin/env python3
"""Measures smsim's speed on one thread: warp instructions a second of the whole process, and its peak memory.

An input is a launch file, a folder of them, or an Accel-Sim trace's folder. The default is the reference applications.
Saving the trace comes first, so the disassembly is cached for all that is timed:

  replay     simulating the saved trace
  execute    making that trace from the launch file: filling the buffers, executing and compressing
  launch     simulating from the launch file
  text       simulating from Accel-Sim's text
  Accel-Sim  the command of --accel-sim, with `-trace` and that text added
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

APPS = Path(__file__).resolve().parent / "reference" / "apps"
PEER = "Accel-Sim"

# For --small: a grid that still gives each of an A100's SMs a block, and new values of i32 arguments, by position.
SMALL: dict[str, tuple[list[int], dict[int, int]]] = {
    "black_scholes": ([1296], {}),
    "conv2d": ([40, 6], {}),
    "nbody": ([108], {3: 128}),
    "sgemm_tiled": ([12, 9], {4: 64}),
    "sha256": ([108], {2: 2}),
    "gemv": ([432], {}),
    "hotspot": ([92, 10], {}),
    "reduce_sum": ([864], {2: 1_500_000}),
    "spmv_csr": ([1296], {}),
    "transpose_padded": ([96, 12], {}),
}


@dataclass
class Run:
    seconds: float
    peak_mib: float
    output: bytes


def run(command: list[str | Path], folder: Path, cpu_time: bool) -> Run:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, cwd=folder)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if cpu_time else time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        output.seek(max(output.tell() - (1 << 20), 0))
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def write_small(name: str, folder: Path) -> Path:
    """It names the source, so that it is compiled for --gpu."""
    import tomli_w

    keys = tomllib.loads((APPS / f"{name}.toml").read_text())
    keys["source"] = str((APPS / keys.pop("cubin")).with_suffix(".cu"))
    keys["grid"], arguments = SMALL[name]
    for position, value in arguments.items():
        keys["args"][position] = {"i32": value}
    for buffer in keys["buffer"]:
        if "path" in buffer:
            buffer["path"] = str(APPS / buffer["path"])
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps(keys))
    return path


def measure(source: Path, options: argparse.Namespace, folder: Path) -> tuple[int, int, dict[str, Run]]:
    """Returns the warp instructions, the bytes of their trace, and the fastest run of each kind."""
    gpu = ["--gpu", options.gpu] if options.gpu else []
    trace, text = folder / "trace.smt", source if source.is_dir() else folder / "text"

    def simulate(what: Path) -> list[str | Path]:
        return [options.smsim, "run", what, *gpu, "--threads", "1", "--json", folder / "results.json"]

    commands = {"replay": simulate(trace)}
    if source.is_dir():
        run([options.smsim, "convert", source, "--to", "smt", "-o", trace], folder, False)
    else:
        commands |= {"execute": [options.smsim, "trace", source, *gpu, "-o", trace], "launch": simulate(source)}
        run(commands["execute"], folder, False)
    if source.is_dir() or options.text or options.accel_sim:
        if not source.is_dir():
            run([options.smsim, "convert", trace, "--to", "accel-sim", "-o", text], folder, False)
        commands["text"] = simulate(text)
    runs = {kind: min((run(command, folder, options.cpu_time) for _ in range(options.repeat)), key=lambda r: r.seconds)
            for kind, command in commands.items()}
    kernels = json.loads((folder / "results.json").read_text())["kernels"]
    count = sum(kernel["metrics"]["smsp__inst_executed.sum"] for kernel in kernels)
    if options.accel_sim:
        runs[PEER] = run([*shlex.split(options.accel_sim), "-trace", text / "kernelslist.g"], folder, options.cpu_time)
        if re.findall(rb"gpgpu_n_tot_w_icount = (\d+)", runs[PEER].output)[-1:] != [b"%d" % count]:
            raise subprocess.SubprocessError("Accel-Sim did not run every instruction")
    return count, trace.stat().st_size, runs


def summarise(rows: list[tuple[int, int, dict[str, Run]]]) -> None:
    print(f"\n{'':10} {'instructions a second':>25} {'longest':>9} {'peak':>6}")
    print(f"{'':10} {'geometric mean':>14} {'least':>10} {'seconds':>9} {'MiB':>6}")
    for kind in dict.fromkeys(kind for _, _, runs in rows for kind in runs):
        timed = [(count, runs) for count, _, runs in rows if kind in runs]
        speeds = [count / runs[kind].seconds for count, runs in timed]
        line = f"{kind:10} {statistics.geometric_mean(speeds):14,.0f} {min(speeds):10,.0f} "
        line += f"{max(runs[kind].seconds for _, runs in timed):9.2f} "
        line += f"{max(runs[kind].peak_mib for _, runs in timed):6.0f}"
        if ratios := [runs[PEER].seconds / runs[kind].seconds for _, runs in timed if PEER in runs and kind != PEER]:
            line += f"   {statistics.geometric_mean(ratios):.0f} times {PEER} ({min(ratios):.0f} to {max(ratios):.0f})"
        print(line)
    print(f"\nThe traces take {sum(row[1] for row in rows) / sum(row[0] for row in rows):.2f} bytes an instruction.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("smsim", type=lambda path: Path(path).resolve(), help="the program's path")
    parser.add_argument("inputs", nargs="*", type=lambda path: Path(path).resolve())
    parser.add_argument("--small", action="store_true", help="ten applications, cut down and compiled with nvcc")
    parser.add_argument("--gpu", help="a built-in GPU, or a file's absolute path")
    parser.add_argument("--only", default="", help="inputs whose name contains this")
    parser.add_argument("--repeat", type=int, default=1, help="runs of smsim; the fastest counts")
    parser.add_argument("--cpu-time", action="store_true", help="user and system time, for a machine that is busy")
    parser.add_argument("--text", action="store_true", help="time Accel-Sim's text too")
    parser.add_argument("--accel-sim", metavar="COMMAND", help="with absolute paths, for a GPU of the same size")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        sources = [write_small(name, Path(scratch)) for name in SMALL] if options.small else []
        for path in options.inputs or ([] if options.small else [APPS]):
            sources += [path] if not path.is_dir() or (path / "kernelslist.g").exists() else sorted(path.glob("*.toml"))
        sources = [path for path in sources if options.only in path.stem]
        if not sources or options.repeat < 1:
            parser.error("nothing to run")
        for source in sources:
            try:
                with tempfile.TemporaryDirectory() as folder:
                    rows.append(measure(source, options, Path(folder)))
            except (OSError, subprocess.SubprocessError) as error:
                print(f"{source.stem:26} failed: {error}", flush=True)
                continue
            count, _, runs = rows[-1]
            times = "".join(f"  {kind} {each.seconds:.2f} s" for kind, each in runs.items())
            print(f"{source.stem:26} {count:10} instructions{times}", flush=True)
    if rows:
        summarise(rows)
    return int(len(rows) < len(sources))


if __name__ == "__main__":
    sys.exit(main())
