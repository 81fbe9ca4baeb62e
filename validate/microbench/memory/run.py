#!/usr/bin/env python3
"""Runs the memory microbenchmarks on the GPU and writes their raw results as JSON.

    make && ./run.py OUT.json [PART...]
"""

import argparse
import csv
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import l1_sets
import traffic

HERE = Path(__file__).resolve().parent
NCU = ["ncu", "--clock-control", "none", "--cache-control", "all", "--csv", "--page", "raw", "--print-units", "base"]
TIMING = ["sm__cycles_active.max", "sm__cycles_active.avg", "gpc__cycles_elapsed.max", "gpu__time_duration.sum"]
COUNTERS = """
    lts__t_sectors_srcunit_tex_op_read.sum lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum
    lts__t_sectors_srcunit_tex_op_write.sum lts__t_sectors_srcunit_ltcfabric.sum lts__t_requests_srcunit_tex.sum
    lts__t_sectors_srcunit_tex.max lts__t_sectors_srcunit_tex.avg dram__bytes_read.sum dram__bytes_write.sum
    l1tex__m_xbar2l1tex_read_sectors.sum l1tex__m_l1tex2xbar_req_cycles_active.sum
    """.split()

Results = dict[str, Any]


def self_timed(*command: str | Path) -> Results:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=HERE, timeout=60, check=False).stdout
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return {row["name"]: row["values"] for row in rows}


def gpcs() -> list[list[int]]:
    first = self_timed("./latency", "gpcs")["first_sm_of_gpc"]
    return [[sm for sm, owner in enumerate(first) if owner == gpc] for gpc in sorted(set(first))]


def run_table(rows: Iterable[traffic.Row], before: Iterable[str] = (), after: Iterable[str] = ()) -> Results:
    with tempfile.NamedTemporaryFile("w") as table:
        table.write("".join(row.line() + "\n" for row in rows))
        table.flush()
        return self_timed(*before, "./traffic", "traffic_kernels.cubin", table.name, *after)


def profile(run: Callable[[list[str]], Results], metrics: list[str]) -> Results:
    """`run` launches a kernel for each of its results, or several rounds of that, behind the given command."""
    with tempfile.NamedTemporaryFile("r") as log:
        names = list(run([*NCU, "--log-file", log.name, "--metrics", ",".join(metrics)]))
        launches = list(csv.DictReader(line for line in log if line.startswith('"')))[1:]
    return {name: {metric: [float(launch[metric].replace(",", "")) for launch in launches[i::len(names)]]
                   for metric in metrics} for i, name in enumerate(names)}


def profile_table(rows: list[traffic.Row], metrics: list[str]) -> Results:
    return profile(lambda ncu: run_table(rows, ncu, ["once"]), metrics)


def cold() -> Results:
    rows = list(traffic.cold_rows())
    counters = profile_table(rows, COUNTERS)
    return {name: timing | counters[name] for name, timing in profile_table(rows * 5, TIMING).items()}


PARTS: dict[str, Callable[[], Any]] = {
    "gpcs": gpcs,
    "blocks": lambda: self_timed("./latency", "gpcs"),
    "latency": lambda: self_timed("./latency"),
    "pages": lambda: self_timed(*NCU, "--metrics", TIMING[0], "./latency", "pages"),
    "l1": lambda: self_timed("./l1"),
    "l1_sets": l1_sets.measure,
    "stores": lambda: profile(lambda ncu: self_timed(*ncu, "./stores"), COUNTERS[2:5]),
    "traffic": lambda: run_table(traffic.timed_rows(gpcs())),
    "cold": cold,
    "coalescer": lambda: profile_table(list(traffic.coalescer_rows(gpcs())), COUNTERS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    options = parser.parse_args()
    gpu = subprocess.check_output(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], text=True)
    results: Results = {"format": 1, "gpu": gpu.strip()}
    for part in options.parts:
        try:
            results[part] = PARTS[part]()
        except (subprocess.SubprocessError, KeyError, ValueError) as error:
            print(f"{part} failed: {error!r}")
        options.out.write_text(json.dumps(results, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
