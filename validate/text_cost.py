#!/usr/bin/env python3
"""Measures what Accel-Sim's text leaves out: each reference kernel's cycles from it, against those from its own trace.

The text is replayed alone, and with the kernel's cubin.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import tomllib
from pathlib import Path

REFERENCE = Path(__file__).resolve().parent / "reference"


def errors(smsim: Path, launch: Path) -> tuple[float, float]:
    """In percent: of the text alone, and with the cubin."""

    def call(*words: str | Path) -> bytes:
        return subprocess.check_output([smsim, *words])

    def cycles(*words: str | Path) -> float:
        results = json.loads(call("run", *words, "--gpu", "h100", "--json", "-"))
        return float(results["kernels"][0]["metrics"]["sm__cycles_active.max"])

    cubin = launch.parent / tomllib.loads(launch.read_text())["cubin"]
    with tempfile.TemporaryDirectory() as folder:
        trace, text = Path(folder, "own.smt"), Path(folder, "text")
        call("trace", launch, "-o", trace)
        call("convert", trace, "--to", "accel-sim", "-o", text)
        own = cycles(trace)
        return 100 * (cycles(text) / own - 1), 100 * (cycles(text, "--cubin", cubin) / own - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smsim", type=Path, help="the program's path")
    parser.add_argument("--only", default="", help="kernels whose name contains this")
    parser.add_argument("--most", type=float, default=3, help="leave out kernels of more million instructions")
    options = parser.parse_args()

    sets: dict[str, list[tuple[float, float]]] = {}
    print(f"{'':32} {'text':>7} {'--cubin':>7}")
    for folder in ("probes", "apps", "tensor"):
        for name, measured in json.loads((REFERENCE / folder / "measured.json").read_text())["launches"].items():
            if options.only not in name or measured["metrics"]["smsp__inst_executed.sum"] > 1e6 * options.most:
                continue
            alone, with_cubin = errors(options.smsim, REFERENCE / folder / f"{name}.toml")
            sets.setdefault(folder, []).append((abs(alone), abs(with_cubin)))
            print(f"{name:32} {alone:+6.1f}% {with_cubin:+6.1f}%", flush=True)
    if not sets:
        parser.error("nothing to run")
    for folder, rows in sets.items():
        figures = (f"mean {statistics.mean(each):.1f}%, worst {max(each):.1f}%" for each in zip(*rows, strict=True))
        print(f"\n{len(rows)} of {folder}:", "; with --cubin, ".join(figures))


if __name__ == "__main__":
    main()
