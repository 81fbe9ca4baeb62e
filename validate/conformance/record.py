#!/usr/bin/env python3
"""Runs the conformance kernels on a GPU, and writes each one's instruction count and a CRC-32 of each column.

    PYTHONPATH=validate record.py OUT.json [OUTPUTS.npz]

A column that differs from run to run gets null. The approximate results are kept whole, beside OUT.json. OUTPUTS.npz
takes all the outputs, for finding out what differs.
"""
import json
import subprocess
import sys
import zlib
from pathlib import Path

import measure
import numpy as np
from operands import THREADS

INSTRUCTIONS = "smsp__inst_executed.sum"


def main() -> None:
    cuda, outputs, columns = measure.Driver(), {}, {}
    paths = sorted(Path(__file__).with_name("kernels").glob("*.toml"))
    try:
        for path in paths:
            launch, runs = measure.Launch(cuda, path), []
            for _ in range(5):
                launch.run()
                runs.append(launch.read()["out"].reshape(-1, THREADS))
            launch.close()
            outputs[path.stem] = runs[0]
            sums = [{zlib.crc32(column.tobytes()) for column in same} for same in zip(*runs, strict=True)]
            columns[path.stem] = [crcs.pop() if len(crcs) == 1 else None for crcs in sums]
    finally:
        if sys.argv[2:]:
            np.savez_compressed(sys.argv[2], allow_pickle=False, **outputs)
    out = Path(sys.argv[1])
    outputs["approximate"].tofile(out.with_name(out.stem.replace("conformance", "conformance-approximate") + ".bin"))
    counts = [int(run[INSTRUCTIONS]) for run in measure.profile(paths, [INSTRUCTIONS], 2)]
    rows = {name: {"columns": crcs, "instructions": first if first == second else None}
            for (name, crcs), first, second in zip(columns.items(), counts[::2], counts[1::2], strict=True)}
    gpu = subprocess.check_output(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], text=True)
    out.write_text(json.dumps({"format": 1, "gpu": gpu.strip(), "kernels": rows}) + "\n")


if __name__ == "__main__":
    main()
