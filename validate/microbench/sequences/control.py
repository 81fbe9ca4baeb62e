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
    # The assembler's one BRX has this offset built in.
    indirect = {
        "brx": ("BRX R40 -0x8a0", 0x8B0),
        "ret": ("RET.REL.NODEC R40 `+0`", 0x20),
        "call": ("CALL.REL.NOINC `+2`", 0),
    }
    for name, warps in itertools.product(indirect, WARPS):
        body = [f"5: {indirect[name][0]}", "1: NOP", FFMA]
        yield Sequence(f"branch/{name}/w{warps}", [(24, body)], warps, setup=[f"15Y: MOV R40, {indirect[name][1]:#x}"])
    for stall, warps in itertools.product((1, 2, 5), WARPS):
        body = [f"{stall}: BSSY B0, `+3`", "5: NOP", "5: BSYNC B0", FFMA]
        yield Sequence(f"branch/converged/{stall}/w{warps}", [(32, body)], warps)


def divergence() -> Iterator[Sequence]:
    for length, warps in itertools.product((1, 4, 12), (1, 4, 16)):
        arm = [FFMA] * length
        one = [f"2: BSSY B0, `+{length + 3}`", f"5: @P1 BRA `+{length + 1}`", *arm, "5: BSYNC B0", FFMA]
        yield Sequence(f"diverge/if/{length}/w{warps}", [(16, one)], warps)
        two = [f"2: BSSY B0, `+{2 * length + 4}`", f"5: @P1 BRA `+{length + 2}`", *arm, f"5: BRA `+{length + 1}`", *arm]
        yield Sequence(f"diverge/else/{length}/w{warps}", [(16, [*two, "5: BSYNC B0", FFMA])], warps)
    for guard in ("P1", "!P1", "P4"):
        arms = [stamp(3), "5: BRA `+3`", stamp(4), "2: NOP"]
        body = ["2: BSSY B0, `+8`", stamp(2), f"5: @{guard} BRA `+3`", *arms, "5: BSYNC B0", stamp(5)]
        yield Sequence(f"diverge/steps/{guard}", [(1, body)])
        body = ["2: BSSY B0, `+6`", stamp(2), f"5: @{guard} BRA `+3`", stamp(3), "2: NOP", "5: BSYNC B0", stamp(4)]
        yield Sequence(f"diverge/steps_if/{guard}", [(1, body)])
    for trips, warps in itertools.product((2, 8), (1, 16)):
        # Lanes leave the loop one group after another.
        head = [f"6Y: LOP3.LUT R40, R1, {trips - 1:#x}, RZ, 0xc0, !PT", "2: BSSY B0, `+5`"]
        body = [
            "5Y: IADD3 R40, R40, -0x1, RZ",
            "13Y: ISETP.GE.AND P5, PT, R40, RZ, PT",
            "5: @P5 BRA `-2`",
            "5: BSYNC B0",
        ]
        yield Sequence(f"diverge/ragged/{trips}/w{warps}", [(8, [*head, *body])], warps)
    for trips, pause, stall in itertools.product((4, 16, 32), (0, 2, 8), (5, 6)):
        head = [f"6Y: LOP3.LUT R40, R1, {trips - 1:#x}, RZ, 0xc0, !PT", f"2: BSSY B0, `+{5 + pause}`"]
        body = [*["15Y: NOP"] * pause, "5Y: IADD3 R40, R40, -0x1, RZ", "13Y: ISETP.GE.AND P5, PT, R40, RZ, PT"]
        body += [f"{stall}: @P5 BRA `-{2 + pause}`", "5: BSYNC B0"]
        yield Sequence(f"diverge/long/{trips}/{pause}/{stall}", [(4, [*head, *body])])
    for trips in (4, 8, 16, 32, 64, 256):
        head = ["6Y: MOV R40, RZ", "2: BSSY B0, `+6`", "5: @P1 BRA `+4`", "5Y: IADD3 R40, R40, 0x1, RZ"]
        body = [f"13Y: ISETP.GE.AND P5, PT, R40, {trips:#x}, PT", "5: @!P5 BRA `-2`", "5: BSYNC B0"]
        yield Sequence(f"diverge/half/{trips}", [(4, [*head, *body])])


def reconvergence() -> Iterator[Sequence]:
    afterwards = {
        "nop": "2: NOP",
        "shfl": "2 w0: SHFL.BFLY PT, R16, R8, 0x1, 0x1f",
        "uiadd3": "2: " + FORMS["uiadd3"],
        "vote": "2: VOTE.ANY R18, PT, !P0",
        "lds": "2 w0: LDS R16, [R4]",
        "bar": "6: BAR.SYNC.DEFER_BLOCKING 0x0",
        "warpsync": "5: WARPSYNC.ALL",
    }
    for name, guard, pause in itertools.product(afterwards, ("P1", "P3"), (0, 2, 32)):
        arm = [
            "2: BSSY B0, `+4`",
            f"5: @{guard} BRA `+2`",
            FFMA,
            "5: BSYNC B0",
            *["15Y: NOP"] * pause,
            afterwards[name],
        ]
        yield Sequence(f"reconverged/{name}/{guard}/{pause}", [(8, [*arm, "2 b0: NOP"])])
    for guard, length in itertools.product(("P1", "P3"), (1, 8, 32, 100)):
        arms = [
            f"2: BSSY B0, `+{length + 3}`",
            f"5: @{guard} BRA `+{length + 1}`",
            *["8Y: NOP"] * length,
            "5: BSYNC B0",
        ]
        tail = [
            "5Y: IADD3 R40, R40, 0x1, RZ",
            "13Y: ISETP.GE.AND P5, PT, R40, 0x10, PT",
            f"5: @!P5 BRA `-{length + 5}`",
        ]
        yield Sequence(f"reconverged/loop/{guard}/{length}", [(1, ["8Y: MOV R40, RZ", *arms, *tail])])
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


def cold_starts() -> Iterator[Sequence]:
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


def deferred_barriers() -> Iterator[Sequence]:
    late = ["6Y: ISETP.GT.AND P5, PT, R0, 0x1f, PT", "15Y: NOP"]
    after = {"ffma": FORMS["ffma"], "iadd3": FORMS["iadd3"], "mufu": "MUFU.EX2 R16, R8", "bra": "@P3 BRA `+1`"}
    for name, count in itertools.product(after, (0, 1, 2, 4, 8, 16, 64)):
        # The second warp comes 600 cycles late.What the first may do meanwhile is not left to do afterwards.
        body = [
            "5: @!P5 BRA `+41`",
            *["15Y: NOP"] * 40,
            "6: BAR.SYNC.DEFER_BLOCKING 0x0",
            f"5: @P5 BRA `+{count + 2}`",
        ]
        early = [*body, "1: NOP", *[f"8Y: {after[name]}"] * count]
        yield Sequence(f"barrier/deferred/{name}/{count}", [(1, [*early, stamp(2)])], 2, setup=late)
        same = [*body[:-1], *[f"8Y: {after[name]}"] * count, stamp(2)]
        yield Sequence(f"barrier/both/{name}/{count}", [(1, same)], 2, setup=late)


def sleeps() -> Iterator[Sequence]:
    for nanoseconds in (0, 20, 100, 500, 2000):
        yield Sequence(f"sleep/{nanoseconds}", [(8, ["5: NANOSLEEP R9"])], setup=[f"8Y: MOV R9, {nanoseconds:#x}"])


FAMILIES = [branches, divergence, reconvergence, fetches, cold_starts, barriers, deferred_barriers, sleeps]
