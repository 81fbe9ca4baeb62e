#!/usr/bin/env python3
"""Measures how much sooner several threads replay eight applications than one does. It needs an idle machine."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

APPS = Path(__file__).resolve().parent / "reference" / "apps"
KERNELS = ("conv2d", "sha256", "sgemm_tiled", "bfs_expand", "hotspot", "reduce_sum", "nbody", "transpose_padded")


def host_times(smsim: Path, trace: Path, flag: str) -> Any:
    """Of the quicker of two runs."""
    runs = (json.loads(subprocess.check_output([smsim, "run", trace, flag, "--json=-"]))["host"] for _ in range(2))
    return min(runs, key=lambda host: host["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smsim", type=Path, help="the program's path")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--project", type=int, default=16, help="threads that this machine need not have")
    parser.add_argument("--only", choices=KERNELS)
    options = parser.parse_args()

    measured, projected = [], []
    for name in [options.only] if options.only else KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace.smt")
            subprocess.check_output([options.smsim, "trace", APPS / f"{name}.toml", "-o", trace])
            flags = ("--threads=1", f"--threads={options.threads}", f"--project={options.project}")
            one, several, estimate = (host_times(options.smsim, trace, flag) for flag in flags)
        measured.append(one["seconds"] / several["seconds"])
        projected.append(estimate["seconds"] / estimate["projected_seconds"])
        print(f"{name:20} {measured[-1]:5.2f} {projected[-1]:5.1f}", flush=True)
    for title, gains in ((f"{options.threads} threads", measured), (f"{options.project}, projected", projected)):
        print(f"{title}: {statistics.geometric_mean(gains):.2f} ({min(gains):.2f} to {max(gains):.2f})")


if __name__ == "__main__":
    main()
