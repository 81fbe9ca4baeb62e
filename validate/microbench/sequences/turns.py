"""Whose turn it is. Warps that take turns end together, and the others one after another."""

import itertools
from collections.abc import Iterator

from arithmetic import FORMS
from frame import Sequence
from queued import LOADS, STORES

FFMA = FORMS["ffma"]


def runs(length: int, end: str, total: int) -> list[str]:
    return [*[f"1: {FFMA}"] * (length - 1), f"{end}: {FFMA}"] * (total // length)


def counts() -> Iterator[Sequence]:
    """The longer the runs, the fewer warps share the sub-core. The code fits in L0."""
    for end, length, warps in itertools.product(("2", "4", "4Y"), (3, 6, 8, 12, 16, 20, 24, 32, 40, 48), (12, 16, 32)):
        yield Sequence(f"turn/runs/{end}/{length}/w{warps}", [(1, runs(length, end, 240))], warps)


def pauses() -> Iterator[Sequence]:
    """The last four warps pause between single instructions, and the others never leave a cycle free."""
    kinds = {
        "stall": [f"11: {FFMA}"],
        "yield": [f"11Y: {FFMA}"],
        "result": [f"2 w0: {LOADS['mufu']}"],
        "yield_result": [f"2Y w0: {LOADS['mufu']}"],
        "jump": ["5: BRA `+2`", "1: NOP"],
    }
    for kind, end, warps in itertools.product(kinds, ("2", "4", "1Y", "4Y"), (12, 16, 24)):
        pausing, busy = [*kinds[kind], f"1 b0: {FFMA}"] * 12, ["15Y: NOP"] * 2 + runs(12, end, 180)
        body = [f"5: @!P5 BRA `+{len(pausing) + 2}`", *pausing, f"5: BRA `+{len(busy) + 1}`", *busy]
        last = f"15Y: ISETP.GE.AND P5, PT, R0, {(warps - 4) * 32:#x}, PT"
        yield Sequence(f"turn/pause/{kind}/{end}/w{warps}", [(1, body)], warps, setup=[last])


def seniority() -> Iterator[Sequence]:
    """The oldest block of an SM has one ending to its runs, and the later one another."""
    for old, young in itertools.product(("4", "4Y"), repeat=2):
        first, second = runs(12, old, 120), runs(12, young, 120)
        body = [f"5: @P5 BRA `+{len(first) + 2}`", *first, f"5: BRA `+{len(second) + 1}`", *second]
        later = "15Y: ISETP.GE.AND P5, PT, R59, 0x84, PT"
        yield Sequence(f"turn/blocks/{old}/{young}", [(1, body)], 16, 264, passes=1, setup=[later])


def full_ports() -> Iterator[Sequence]:
    """Which waits for a pipe or a queue cost a warp its turn."""
    heads = {name: [f"1 w0: {LOADS[name]}"] for name in ("mufu", "lds128", "ldg", "ldc_indexed", "shfl1")}
    heads |= {name: [f"1: {FORMS[name]}"] for name in ("iadd3", "imad_wide", "dmul")}
    heads |= {"hmma": [f"2: {FORMS['hmma']}"], "sts": [f"1 r0: {STORES['sts']}"]}
    for name, count, between, warps in itertools.product(heads, (1, 4), (0, 2, 14), (8, 16, 32)):
        body = [*heads[name] * count, *[f"1: {FFMA}"] * between]
        yield Sequence(f"turn/port/{name}/{count}/{between}/w{warps}", [(min(240 // len(body), 64), body)], warps)


FAMILIES = [counts, pauses, seniority, full_ports]
