#!/usr/bin/env python3
"""Runs SASS sequences with chosen control bits on a GPU, and records the clocks that each warp reads.

    sequences.py assemble DIR [PATTERN]    needs nvcc and nvdisasm
    sequences.py measure DIR OUT.json      needs the GPU
"""

import ctypes as c
import json
import os
import re
import statistics
import struct
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import arithmetic
import control
import excerpts
import ports
import queued
import turns
from assembler import Assembler, disassemble
from frame import DATA_BYTES, EPILOGUE, PROLOGUE, STAMPS, Segment, Sequence

HERE = Path(__file__).parent
RUNS = 3
MOST_FAILURES = 8


def sequences() -> Iterator[Sequence]:
    for module in (arithmetic, control, queued, ports, turns, excerpts):
        for family in module.FAMILIES:
            yield from family()


def assemble(folder: Path, pattern: str = "") -> None:
    host, examples = folder / "host.cubin", folder / "examples.json"
    if not examples.exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["nvcc", "-cubin", "-arch=sm_90a", "-o", host, HERE / "host.cu"], check=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found = pool.map(disassemble, map(str, [host, *sorted(HERE.glob("../../reference/*/*.cubin"))]))
        examples.write_text(json.dumps([example for cubin in found for example in cubin]))
    assembler = Assembler(json.loads(examples.read_text()))
    chosen = {s.name: s for s in sequences() if re.search(pattern, s.name)}
    rows = {n: {"warps": s.warps, "blocks": s.blocks, "listing": s.listing()} for n, s in chosen.items()}
    lines = {line for s in chosen.values() for _, part in s.listing() for line in part} | {*PROLOGUE, *EPILOGUE}
    words = {line: assembler.assemble(line) for line in lines}
    assembler.check(words)
    (folder / "plan.json").write_text(json.dumps({"words": words, "sequences": rows}))
    print(len(rows), "sequences")


class Device:
    def __init__(self, host: bytes) -> None:
        self.cuda, self.host = c.CDLL("libcuda.so.1"), host
        context, self.data, self.stamps = c.c_void_p(), c.c_uint64(), c.c_uint64()
        self("cuInit", 0)
        self("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self("cuCtxSetCurrent", context)
        self("cuMemAlloc_v2", c.byref(self.data), c.c_size_t(DATA_BYTES))
        self("cuMemAlloc_v2", c.byref(self.stamps), c.c_size_t(DATA_BYTES))
        self("cuMemsetD8_v2", self.data, 0, c.c_size_t(DATA_BYTES))
        # The host's code is the largest section.
        table, count = struct.unpack_from("<Q", host, 0x28)[0], struct.unpack_from("<H", host, 0x3C)[0]
        sections = [struct.unpack_from("<QQ", host, table + 64 * i + 24) for i in range(count)]
        self.offset, self.room = max(sections, key=lambda section: section[1])

    def __call__(self, function: str, *arguments: object) -> None:
        if status := getattr(self.cuda, function)(*arguments):
            raise RuntimeError(f"{function} returned {status}")

    def run(self, code: bytes, warps: int, blocks: int) -> list[list[int]]:
        """The first block's clocks, by warp, from its earliest; -1 where none was read."""
        assert len(code) <= self.room
        module, function = c.c_void_p(), c.c_void_p()
        image = self.host[: self.offset] + code + self.host[self.offset + len(code) :]
        self("cuModuleLoadData", c.byref(module), image)
        self("cuModuleGetFunction", c.byref(function), module, b"host")
        arguments = (c.c_void_p * 2)(c.addressof(self.data), c.addressof(self.stamps))
        self("cuLaunchKernel", function, blocks, 1, 1, 32 * warps, 1, 1, 0, None, arguments, None)
        clocks = (c.c_uint32 * (STAMPS * warps))()
        self("cuMemcpyDtoH_v2", clocks, self.stamps, c.c_size_t(c.sizeof(clocks)))
        self("cuModuleUnload", module)
        origin = min(clocks[::STAMPS])
        since = [(clock - origin) % 2**32 if clock else -1 for clock in clocks]
        used = max(position % STAMPS for position, clock in enumerate(since) if clock >= 0) + 1
        return [since[first : first + used] for first in range(0, len(since), STAMPS)]


def work(folder: Path, skip: int) -> None:
    """Prints a line for each sequence. A fault poisons the context, so it ends the process."""
    plan = json.loads((folder / "plan.json").read_text())
    device = Device((folder / "host.cubin").read_bytes())
    for row in list(plan["sequences"].values())[skip:]:
        listing: list[Segment] = [(1, PROLOGUE), *row["listing"], (1, EPILOGUE)]
        code = b"".join(b"".join(plan["words"][x].to_bytes(16, "little") for x in part) * n for n, part in listing)
        runs = [device.run(code, row["warps"], row["blocks"]) for _ in range(RUNS)]
        spans = [max(warp[1] for warp in run) for run in runs]
        print(json.dumps({"clocks": runs[spans.index(statistics.median_low(spans))], "spans": spans}), flush=True)


def measure(folder: Path, out: Path) -> None:
    planned = json.loads((folder / "plan.json").read_text())["sequences"]
    results: list[dict[str, Any]] = []
    while len(results) < len(planned):
        command = ["timeout", "60", sys.executable, __file__, "work", str(folder), str(len(results))]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        results += map(json.loads, done.stdout.splitlines())
        if done.returncode:
            print(list(planned)[len(results)], "failed:", done.stderr.strip()[-60:], flush=True)
            results.append({})
            if not any(results[-MOST_FAILURES:]) and len(results) >= MOST_FAILURES:
                sys.exit("too many sequences in a row failed")
        rows = [
            f"{json.dumps(name)}:{json.dumps(planned[name] | result, separators=(',', ':'))}"
            for name, result in zip(planned, results, strict=False)
            if result
        ]
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        head = {"format": 1, "gpu": subprocess.check_output(query, text=True).strip()}
        frame = json.dumps(head | {"prologue": PROLOGUE, "epilogue": EPILOGUE})[:-1]
        out.with_suffix(".tmp").write_text(frame + ', "sequences": {\n' + ",\n".join(rows) + "\n}}\n")
        out.with_suffix(".tmp").replace(out)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["assemble", where, *only]:
            assemble(Path(where), *only)
        case ["measure", where, output]:
            measure(Path(where), Path(output))
        case ["work", where, first]:
            work(Path(where), int(first))
        case _:
            sys.exit(__doc__)
