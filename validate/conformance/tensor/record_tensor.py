#!/usr/bin/env python3
"""Runs kernels/*.toml on a GPU, and writes a CRC-32 of each case's output as CSV.

    PYTHONPATH=validate record_tensor.py OUT.csv [OUTPUTS.npz]

OUTPUTS.npz takes the whole outputs, for finding out what differs.
"""
import csv
import multiprocessing
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor

import measure
import numpy as np
from generate_tensor import KERNELS, cases


def output_of(name: str) -> np.ndarray:
    launch, runs = measure.Launch(measure.Driver(), KERNELS / f"{name}.toml"), []
    for _ in range(3):
        launch.run()
        runs.append(launch.read()["out"])
    if any((run != runs[0]).any() for run in runs):
        print(f"{name}: its runs differ", file=sys.stderr)
    return runs[0]


def main() -> None:
    gpu = measure.gpu_name()
    # A process for each launch, since a fault poisons its context.
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        futures = {name: pool.submit(output_of, name) for name in cases()}
    outputs = {}
    with open(sys.argv[1], "w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["gpu", "launch", "case", "words", "crc32"])
        for name, parts in cases().items():
            if error := futures[name].exception():
                print(f"{name}: {error}", file=sys.stderr)
                continue
            rest = outputs[name] = futures[name].result()
            for case, words in parts:
                table.writerow([gpu, name, case, words, zlib.crc32(rest[:words].tobytes())])
                rest = rest[words:]
    if sys.argv[2:]:
        np.savez_compressed(sys.argv[2], allow_pickle=False, **outputs)


if __name__ == "__main__":
    main()
