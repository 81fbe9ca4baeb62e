"""The program around a sequence: it sets up registers, and runs the sequence between clock reads.

The sequence finds R0 = thread, R1 = lane, R2:3 and R6:7 = global addresses 4 and 16 bytes a lane, R4 and R5 = the
same in shared memory, R44:45 = the buffer, other registers up to R47 = 0, UR4:5 = the global descriptor, P1 = lanes
from 16, P2 = true, P3 = false and P4 = lanes that are odd. It may read the clock into R50 to R55. Each warp stores R48
(start), R49 (end) and those.
"""

from dataclasses import dataclass, field

Segment = tuple[int, list[str]]  # lines, and how often they are repeated
STAMPS = 8
DATA_BYTES = 8 << 20

PROLOGUE = [
    "2 w0: S2R R0, SR_TID.X",
    "2 w0: S2R R1, SR_LANEID",
    "2 w0: S2R R59, SR_CTAID.X",
    "2 w1: LDC.64 R56, c[0x0][0x218]",
    "8Y: ULDC.64 UR4, c[0x0][0x208]",
    *[f"2: CS2R R{number}, SRZ" for number in range(8, 56, 2)],
    "8Y: NOP",
    "2 w1: LDC.64 R44, c[0x0][0x210]",
    "8Y b01: MOV R58, RZ",
    "8Y: IMAD.WIDE.U32 R2, R1, 0x4, R44",
    "8Y: IMAD.WIDE.U32 R6, R1, 0x10, R44",
    "8Y: LEA R4, R1, 0x400, 0x2",
    "8Y: LEA R5, R1, 0x400, 0x4",
    "8Y: SHF.R.U32.HI R48, RZ, 0x5, R0",
    "8Y: LEA R48, R59, R48, 0x5",
    "8Y: IMAD.WIDE.U32 R56, R48, 0x20, R56",
    "8Y: LOP3.LUT R48, R1, 0x1, RZ, 0xc0, !PT",
    "8Y: ISETP.GT.AND P1, PT, R1, 0xf, PT",
    "8Y: ISETP.GE.AND P2, PT, R1, RZ, PT",
    "8Y: ISETP.NE.AND P3, PT, R1, R1, PT",
    "15Y: ISETP.NE.AND P4, PT, R48, RZ, PT",
]


def stamp(number: int, waits: str = "") -> str:
    return f"2{waits and ' b' + waits}: CS2R.32 R{48 + number}, SR_CLOCKLO"


@dataclass
class Sequence:
    name: str
    body: list[Segment]
    warps: int = 1
    blocks: int = 1
    passes: int = 3  # the last one's clocks are kept; with one, caches are cold
    setup: list[str] = field(default_factory=list)

    def listing(self) -> list[Segment]:
        """The part between PROLOGUE and EPILOGUE."""
        start = ["6: BAR.SYNC.DEFER_BLOCKING 0x0", "2: NOP", stamp(0), "1: NOP"]
        end = ["2: NOP", stamp(1, "012345"), "8Y: IADD3 R58, R58, 0x1, RZ"]
        end += [f"15Y: ISETP.GE.AND P0, PT, R58, {self.passes:#x}, PT"]
        length = len(start) + sum(count * len(lines) for count, lines in self.body) + len(end)
        return [(1, self.setup + start), *self.body, (1, [*end, f"6: @!P0 BRA `-{length}`"])]


EPILOGUE = [
    "8Y: STG.E.128 desc[UR4][R56.64], R48",
    "8Y: STG.E.128 desc[UR4][R56.64+0x10], R52",
    "5: EXIT",
    "0Y: BRA `+0`",
]
