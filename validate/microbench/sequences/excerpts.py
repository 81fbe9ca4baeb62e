"""Arithmetic whose instructions depend on each other: stretches of the reference applications, and pairs."""

import itertools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from frame import Sequence

APPS = Path(__file__).parents[2] / "reference/apps"
KERNELS = "sha256 gelu_bf16 black_scholes nbody mandelbrot fft_stockham softmax_f16 ntt monte_carlo".split()
LENGTH = 16
MOST_OF_A_KERNEL = 16
ARITHMETIC = re.compile(
    r"(@!?P\d )?(F[A-Z]+|F2FP|I2FP|IADD3|IMAD|ISETP|LOP3|SHF|LEA|SEL|PRMT|MOV|MUFU|HADD2|HFMA2|VI\w+)\b"
)
# Elsewhere an operand's place in the text is not that of its reuse flag.
KEEPS_REUSE = re.compile(r"(@!?P\d )?(FFMA|FMUL|IADD3|IMAD|LOP3|SHF)\S* R\d+, [^P]")


def lines_of(kernel: str) -> Iterator[str]:
    command = ["nvdisasm", "-hex", "-c", str(APPS / f"{kernel}.cubin")]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for text, high in re.findall(r"/\*\w+\*/ +(.*?)\s*;\s*/\* 0x\w+ \*/\s*/\* 0x(\w+)", listing):
        if not ARITHMETIC.match(text) or re.search(r"\bR(4[7-9]|[5-9]\d|\d{3})\b|c\[|@|`|FCHK", text.split(" ", 1)[1]):
            continue
        control = int(high, 16) >> 41
        counters = [f" {kind}{control >> at & 7}" for kind, at in (("w", 5), ("r", 8)) if control >> at & 7 != 7]
        waits = "".join(str(counter) for counter in range(6) if control >> 11 + counter & 1)
        text = text if KEEPS_REUSE.match(text) else text.replace(".reuse", "")
        yield f"{control & 15}{'Y' * (not control & 16)}{''.join(counters)}{waits and ' b' + waits}: {text}"


def excerpts() -> Iterator[Sequence]:
    for kernel in KERNELS:
        lines = list(lines_of(kernel))
        starts = range(0, len(lines) - LENGTH + 1, LENGTH)
        for start, warps in itertools.product(starts[:: max(len(starts) // MOST_OF_A_KERNEL, 1)], (1, 8, 32)):
            yield Sequence(f"excerpt/{kernel}/{start}/w{warps}", [(8, lines[start : start + LENGTH])], warps)


def forwards() -> Iterator[Sequence]:
    """Three producers two cycles apart, and a consumer of some of them."""
    forms = {
        "shf": "SHF.R.W.U32 R{}, R{}, 0x6, R{}",
        "lop3": "LOP3.LUT R{}, R{}, R{}, R{}, 0x96, !PT",
        "ffma": "FFMA R{}, R{}, R{}, R{}",
    }
    sources = {"none": (12, 13, 14), "a": (18, 13, 15), "b": (13, 18, 15), "two": (13, 17, 18), "all": (16, 17, 18)}
    for producer, consumer, taken, stall in itertools.product(forms, forms, sources, ("4", "4Y", "5Y")):
        controls = enumerate(("2", "2", stall))
        body = [f"{control}: {forms[producer].format(16 + each, 8, 8, 9)}" for each, control in controls]
        body.append(f"2: {forms[consumer].format(20, *sources[taken])}")
        yield Sequence(f"forward/{producer}+{consumer}/{taken}/{stall}", [(16, body)])


def tight_loops() -> Iterator[Sequence]:
    """A loop with stalls and yields, as a compiler leaves an iteration, at each place in a line of code."""
    work = ["1: FADD R11, R11, R16", "1: FADD R16, R10, R10", "2: IADD3 R9, R9, 0x1, RZ", "1: FADD R10, R14, R11"]
    work += ["1: FFMA R8, R16, R8, R17", "2: ISETP.GE.AND P5, PT, R9, R12, PT", "1: FMUL R11, R10, R10"]
    work += ["4Y: FMUL R16, R8, R8", "5Y: FADD R13, R11, R16", "13Y: ISETP.NE.AND P6, PT, R13, RZ, PT"]
    limits = {"even": "MOV R12, 0x40", "ragged": "IADD3 R12, R1, 0x30, RZ", "early": "LEA R12, R1, 0x2, 0x1"}
    for limit, pad, warps in itertools.product(limits, range(0, 8, 2), (1, 8, 16, 24, 32)):
        head = ["6Y: MOV R9, RZ", f"6Y: {limits[limit]}", f"2: BSSY B0, `+{len(work) + 3}`"]
        body = [*head, *work, f"5: @!P5 BRA `-{len(work)}`", "5: BSYNC B0"]
        yield Sequence(f"tight/{limit}/pad{pad}/w{warps}", [(pad, ["1: NOP"]), (1, body)], warps)


FAMILIES = [excerpts, forwards, tight_loops]
