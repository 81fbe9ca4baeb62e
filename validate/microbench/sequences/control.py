"""Branches, divergence, barriers and instruction fetch."""

import itertools
from collections.abc import Iterator

from arithmetic import FORMS
from frame import Sequence, stamp

FFMA = f"1: {FORMS['ffma']}"
WARPS = (1, 4, 8, 16, 32)


def branches() -> Iterator[Sequence]:
    alone = {
        "untaken": "@P3 BRA `+1`",
        "next": "BRA `+1`",
        "exit_off": "@P3 EXIT",
        "warpsync": "WARPSYNC.ALL",
        "yield": "YIELD",
    }
    for name, stall, warps in itertools.product(alone, (5, 8, 11), WARPS):
        yield Sequence(f"branch/{name}/{stall}/w{warps}", [(48, [f"{stall}: {alone[name]}", FFMA])], warps)
    for skipped, run, warps in itertools.product((1, 2, 3, 6, 7, 15, 31), (1, 4, 8), (1, 16)):
        body = [*[FFMA] * run, f"5: @P2 BRA `+{skipped + 1}`", *["1: NOP"] * skipped]
        yield Sequence(f"branch/skip{skipped}/run{run}/w{warps}", [(24, body)], warps)
    for stall, warps in itertools.product((1, 2, 5), WARPS):
        body = [f"{stall}: BSSY B0, `+3`", "5: NOP", "5: BSYNC B0", FFMA]
        yield Sequence(f"branch/converged/{stall}/w{warps}", [(32, body)], warps)
    for length, warps in itertools.product((1, 4, 12), (1, 4, 16)):
        arm = [FFMA] * length
        one = [f"2: BSSY B0, `+{length + 3}`", f"5: @P1 BRA `+{length + 1}`", *arm, "5: BSYNC B0", FFMA]
        yield Sequence(f"diverge/if/{length}/w{warps}", [(16, one)], warps)
        two = [f"2: BSSY B0, `+{2 * length + 4}`", f"5: @P1 BRA `+{length + 2}`", *arm, f"5: BRA `+{length + 1}`", *arm]
        yield Sequence(f"diverge/else/{length}/w{warps}", [(16, [*two, "5: BSYNC B0", FFMA])], warps)
    for waits in ("", " b0"):
        first = ["2 w0: LDG.E.STRONG.GPU R16, desc[UR4][R2.64]", f"2{waits}: NOP", stamp(2)]
        second = [stamp(3), "2 w1: LDG.E.STRONG.GPU R17, desc[UR4][R2.64]", "2 b1: NOP", stamp(4)]
        body = ["2: BSSY B0, `+11`", "5: @!P1 BRA `+5`", *first, "5: BRA `+5`", *second, "5: BSYNC B0", FFMA]
        yield Sequence(f"diverge/loads/{bool(waits)}", [(1, body)])


def loop(length: int, trips: int, filler: str = FFMA, pad: int = 0) -> list[tuple[int, list[str]]]:
    head = ["4: IADD3 R47, R47, 0x1, RZ", f"1: ISETP.GE.AND P5, PT, R46, {trips - 1:#x}, PT"]
    tail = [f"{max(1, 11 - length)}: MOV R46, R47", "2: NOP", f"5: @!P5 BRA `-{length + 4}`"]
    return [(pad, ["1: NOP"]), (1, ["8Y: CS2R R46, SRZ", *head]), (length, [filler]), (1, tail)]


def fetches() -> Iterator[Sequence]:
    for length, pad in itertools.product((0, 4, 12, 28, 60, 124, 252), range(8)):
        yield Sequence(f"loop/{length}/pad{pad}/w1", loop(length, 32, pad=pad))
    for length, warps in itertools.product((0, 4, 12, 28, 60, 124, 252, 508), (4, 8, 16, 32)):
        yield Sequence(f"loop/{length}/w{warps}", loop(length, 32), warps)
    sizes = (8, 16, 24, 30, 34, 40, 48, 64, 96, 120, 132, 144, 160, 200, 270)
    for size, (warps, blocks) in itertools.product(sizes, ((1, 1), (4, 1), (16, 1), (4, 132))):
        yield Sequence(f"fetch/{size}k/w{warps}/b{blocks}", [(size * 64, [FFMA])], warps, blocks)
    for size, stall in itertools.product((64, 200), (2, 4, 8)):
        yield Sequence(f"fetch/{size}k/stall{stall}", [(size * 64, [f"{stall}: {FORMS['ffma']}"])], 4)
    for size, hop in itertools.product((16, 64, 200), (8, 16, 64, 128)):
        body = [f"5: BRA `+{hop}`", *["1: NOP"] * (hop - 1)]
        yield Sequence(f"fetch/{size}k/hop{hop}", [(size * 64 // hop, body)])
    for length, blocks in itertools.product((8, 32, 128, 512, 2048), (1, 132)):
        body = [part for mark in range(2, 8) for part in ((length - 1, [FFMA]), (1, [stamp(mark)]))]
        yield Sequence(f"cold/{length}/b{blocks}", body, 4, blocks, passes=1)


def barriers() -> Iterator[Sequence]:
    for stall, after, warps in itertools.product((1, 6), (1, 8), (1, 2, 4, 8, 16, 32)):
        body = [f"{stall}: BAR.SYNC.DEFER_BLOCKING 0x0", f"{after}: {FORMS['imad']}", FFMA]
        yield Sequence(f"barrier/{stall}/{after}/w{warps}", [(24, body)], warps)
    before = {"sts": "STS [R4], R8", "sts128": "STS.128 [R5], R8", "ldg": "LDG.E.STRONG.GPU R16, desc[UR4][R2.64]"}
    for name, warps in itertools.product(before, (1, 8, 32)):
        body = [f"4: {before[name]}", "6: BAR.SYNC.DEFER_BLOCKING 0x0", "2 w0: LDS R17, [R4]", "5 b0: NOP"]
        yield Sequence(f"barrier/after_{name}/w{warps}", [(24, body)], warps)
    for nanoseconds in (0, 20, 100, 500, 2000):
        yield Sequence(f"sleep/{nanoseconds}", [(8, ["5: NANOSLEEP R9"])], setup=[f"8Y: MOV R9, {nanoseconds:#x}"])


FAMILIES = [branches, fetches, barriers]
