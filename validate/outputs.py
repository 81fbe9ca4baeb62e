#!/usr/bin/env python3
"""Holds smsim's outputs against a folder's expected.json, for launches that no GPU has timed.

outputs.py SMSIM FOLDER GPU
"""

import json
import sys
from pathlib import Path

from score import simulate


def main(smsim: str, folder: str, gpu: str) -> int:
    launches = json.loads(Path(folder, "expected.json").read_text())["launches"]
    scores = [simulate(smsim, gpu, Path(folder, f"{name}.toml"), expected) for name, expected in launches.items()]
    for score in scores:
        print(score.name, score.failure or score.outputs)
    return int(not scores or any(score.outputs != "exact" for score in scores))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
