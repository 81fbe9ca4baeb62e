"""Fixed-latency work: pipes, register banks, the reuse cache and the scheduler."""

import itertools
import random
import re
from collections.abc import Iterator

from frame import Sequence, stamp

# Sources lie in both banks, so that no form is limited by the read ports more than it must be.
FORMS = {
    "ffma": "FFMA R16, R8, R9, 1",
    "fadd": "FADD R17, R8, R9",
    "iadd3": "IADD3 R18, R8, R9, RZ",
    "imad": "IMAD R19, R8, R9, RZ",
    "imad_wide": "IMAD.WIDE.U32 R20, R8, R9, RZ",
    "imad_hi": "IMAD.HI.U32 R22, R8, R9, RZ",
    "viadd": "VIADD R23, R9, 0x1",
    "hmul2": "HMUL2 R24, R8, R9",
    "hfma2_mma": "HFMA2.MMA R25, R8, R9, RZ",
    "dmul": "DMUL R26, R8, UR8",
    "hmma": "HMMA.16816.F32 R28, R8, R12, RZ",
    "imma": "IMMA.16832.S8.S8 R32, R8.ROW, R12.COL, RZ",
    "uiadd3": "UIADD3 UR10, UR8, 0x1, URZ",
    "nop": "NOP",
    "f2fp": "F2FP.F16.F32.PACK_AB R18, R8, R9",
    "idp": "IDP.4A.S8.S8 R19, R8, R9, RZ",
}
OTHER_FORMS = {
    "imad_wide_add": "IMAD.WIDE.U32 R20, R9, 0x4, R10",
    "imad_wide_signed": "IMAD.WIDE R20, R9, 0x4, R10",
    "imad_wide_three": "IMAD.WIDE.U32 R20, R8, R9, R10",
    "imad_mov": "IMAD.MOV.U32 R19, RZ, RZ, R9",
    "imad_shl": "IMAD.SHL.U32 R19, R9, 0x4, RZ",
    "mov": "MOV R18, R9",
    "isetp": "ISETP.GE.AND P5, PT, R8, R9, PT",
    "fsetp": "FSETP.GE.AND P5, PT, R8, R9, PT",
    "fmnmx": "FMNMX R18, R8, R9, !PT",
    "vimnmx": "VIMNMX R18, R8, R9, !PT",
    "viaddmnmx": "VIADDMNMX R18, R8, 0x1, R9, !PT",
    "prmt": "PRMT R18, R8, 0x654, R9",
    "shf": "SHF.R.U32.HI R18, RZ, 0x3, R9",
    "i2fp": "I2FP.F32.S32 R18, R9",
    "vabsdiff": "VABSDIFF.U32 R18, R8, R9, RZ",
    "vote": "VOTE.ANY R18, PT, !P0",
    "voteu": "VOTEU.ALL UP1, P4",
    "plop3": "PLOP3.LUT P0, PT, PT, PT, PT, 0x80, 0x0",
    "cs2r": "CS2R R18, SRZ",
    "hadd2_f32": "HADD2.F32 R24, -RZ, R9.H0_H0",
    "hmnmx2": "HMNMX2 R24, R8, R9, !PT",
    "dadd": "DADD R26, R8, R10",
    "dfma": "DFMA R26, R8, R10, R12",
    "dsetp": "DSETP.GE.AND P5, PT, R8, R10, PT",
    "hmma_tf32": "HMMA.1688.F32.TF32 R28, R8, R12, RZ",
    "hmma_add": "HMMA.16816.F32 R28, R8, R12, R40",
    "uldc": "ULDC UR10, c[0x0][0x210]",
    "uldc64": "ULDC.64 UR10, c[0x0][0x210]",
    "umov": "UMOV UR10, 0x1",
    "uimad": "UIMAD UR10, UR8, UR9, UR11",
    "uimad_wide": "UIMAD.WIDE.U32 UR10, UR8, 0x4, UR12",
    "ffma_uniform": "FFMA R16, R8, UR8, R9",
    "ffma_off": "@P3 FFMA R16, R8, R10, R12",
}


def pipes() -> Iterator[Sequence]:
    for (name, form), warps in itertools.product((FORMS | OTHER_FORMS).items(), (1, 16)):
        stall = 2 if "MMA." in form and name != "hfma2_mma" else 1
        yield Sequence(f"pipe/{name}/w{warps}", [(96, [f"{stall}: {form}"])], warps)
    for (first, second), warps in itertools.product(itertools.combinations(FORMS, 2), (1, 16)):
        yield Sequence(f"pair/{first}+{second}/w{warps}", [(48, [f"1: {FORMS[first]}", f"1: {FORMS[second]}"])], warps)
    for name, second in itertools.product(("imad_wide", "imad", "iadd3", "hmul2", "dmul", "hmma"), ("ffma", "iadd3")):
        for count in (2, 3, 5):
            body = [f"1: {FORMS[name]}"] + [f"1: {FORMS[second]}"] * count
            yield Sequence(f"pair/{name}+{count}{second}/w1", [(32, body)])


def wide_multiplies() -> Iterator[Sequence]:
    followers = {
        "both": "LOP3.LUT R9, R20, R21, R11, 0x96, !PT",
        "low": "LOP3.LUT R9, R20, RZ, RZ, 0x96, !PT",
        "high": "LOP3.LUT R9, R21, RZ, RZ, 0x96, !PT",
        "other": "LOP3.LUT R19, R12, R13, R11, 0x96, !PT",
        "nop": "NOP",
    }
    wides = {name: (FORMS | OTHER_FORMS)[name] for name in ("imad_wide", "imad_wide_add", "imad_hi")}
    for name, follower, stall, flag in itertools.product(wides, followers, range(1, 9), ("", "Y")):
        body = [f"{stall}{flag}: {wides[name]}", f"5{flag}: {followers[follower]}"]
        yield Sequence(f"wide/{name}+{follower}/{stall}{flag}", [(32, body)])


def bypasses() -> Iterator[Sequence]:
    """A wide multiply at a given distance from the instruction that wrote one of its sources."""
    producers = {"alu": "IADD3 R{}, R12, R13, RZ", "fma": "IMAD R{}, R12, R13, RZ"}
    for name, register, distance in itertools.product(producers, (8, 9, 10, 11, 15), (4, 5, 6, 7, 8, 9, 10, 12)):
        body = [f"{distance}Y: {producers[name].format(register)}", f"12Y: {OTHER_FORMS['imad_wide_three']}"]
        yield Sequence(f"bypass/{name}/R{register}/{distance}", [(16, body)])
    for distance, warps in itertools.product((5, 6, 8), (4, 8, 16, 32)):
        body = [f"{distance}Y: {producers['alu'].format(8)}", f"5Y: {FORMS['imad_wide']}"]
        yield Sequence(f"bypass/chain/{distance}/w{warps}", [(32, body)], warps)
        yield Sequence(f"bypass/chain_filled/{distance}/w{warps}", [(32, [*body, *["1: NOP"] * 3])], warps)
    for name, count in itertools.product(("imad_wide", "imad_wide_off"), (2, 4, 8)):
        wide = "@P3 " * (name != "imad_wide") + FORMS["imad_wide"]
        yield Sequence(f"bypass/{name}+{count}nop/w16", [(32, [f"1: {wide}", *["1: NOP"] * count])], 16)


def collisions() -> Iterator[Sequence]:
    """Two unrelated instructions at a given distance, and nothing else near."""
    bare = {name: form.replace("R8, R9", "RZ, RZ") for name, form in FORMS.items()}
    bare["imad"] = "IMAD.MOV.U32 R19, RZ, RZ, RZ"
    kinds = ("ffma", "iadd3", "imad", "imad_wide", "hmul2", "hfma2_mma", "dmul", "hmma", "imma")
    seconds = {name: [bare[name]] for name in kinds}
    seconds |= {
        f"{name}_other": [re.sub(r"R(\d+)", lambda m: f"R{int(m[1]) ^ 1}", bare[name], count=1)] for name in kinds[:3]
    }
    seconds["two_ffma"] = [bare["ffma"]] * 2
    for first, second in itertools.product(kinds, seconds):
        for distance in range(1, 27 if first in ("hmma", "imma") else 11):
            gap = [f"{min(distance, 11)}: {bare[first]}", *["1: NOP"] * (distance - 11)]
            body = [*gap, *[f"1: {form}" for form in seconds[second]], *["15Y: NOP"] * 2]
            yield Sequence(f"collide/{first}+{second}/{distance}", [(4, body)])


def issue_order() -> Iterator[Sequence]:
    nop, ffma = "NOP", FORMS["ffma"]
    for (name, form), control, warps in itertools.product(
        {"nop": nop, "ffma": ffma, "iadd3": FORMS["iadd3"]}.items(),
        ("1", "1Y", "2", "2Y", "3", "3Y", "4", "4Y", "11", "15Y", "0Y"),
        (1, 8, 12, 16),
    ):
        yield Sequence(f"issue/{name}/{control}/w{warps}", [(64, [f"{control}: {form}"])], warps)
    for second, warps in itertools.product(("1", "4", "1Y", "4Y"), (8, 16, 32)):
        body = [(1, [f"1: {ffma}", f"{second}: {ffma}"]), (30, [f"1: {ffma}"])]
        marked = [part for mark in range(2, 6) for part in (*body, (1, [stamp(mark)]))]
        yield Sequence(f"order/{second}/w{warps}", marked, warps)


def block_ages() -> Iterator[Sequence]:
    """Two or four blocks share an SM. The clocks are the oldest one's."""
    for control, warps, each in itertools.product(("1Y", "2Y", "4Y", "2"), (4, 8, 16), (2, 4)):
        if warps * each <= 32:
            yield Sequence(
                f"age/{control}/w{warps}/x{each}", [(256, [f"{control}: {FORMS['iadd3']}"])], warps, 132 * each
            )


def banks() -> Iterator[Sequence]:
    for (b, c), nops in itertools.product(((19, 21), (18, 21), (18, 20)), range(4)):
        body = ["1: FFMA R11, R10, R12, R14", f"1: FFMA R13, R16, R{b}, R{c}", *["1: NOP"] * nops, stamp(2)]
        yield Sequence(f"bank/two_ffma/{b}_{c}/{nops}", [(1, body)])
    for (name, form), stall, warps in itertools.product(
        {
            "ffma3": "FFMA R16, R8, R10, R12",
            "ffma2": "FFMA R16, R8, R10, R13",
            "ffma_same": "FFMA R16, R8, R8, R8",
            "ffma_twice": "FFMA R16, R8, R8, R9",
            "fadd2": "FADD R16, R8, R10",
            "iadd3": "IADD3 R16, R8, R10, R12",
            "imad3": "IMAD R16, R8, R10, R12",
            "dfma": "DFMA R16, R8, R10, R12",
        }.items(),
        range(1, 6),
        (1, 8),
    ):
        yield Sequence(f"bank/{name}/{stall}/w{warps}", [(64, [f"{stall}: {form}"])], warps)


def random_line(draw: random.Random, forms: list[str], stalls: list[str], reuse: float) -> str:
    control = draw.choice(stalls)
    form = draw.choice(forms)
    step = 2 if form.startswith("D") else 1
    sources = [
        f"R{draw.randrange(8, 8 + 4 * step, step)}" + ".reuse" * (draw.random() < reuse and "Y" not in control)
        for _ in range(3)
    ]
    return f"{control}: " + form.format(draw.randrange(16, 48, 2 if "WIDE" in form else step), *sources)


def random_arithmetic() -> Iterator[Sequence]:
    ffma = ["FFMA R{}, {}, {}, {}"]
    mixed = [*ffma, "IADD3 R{}, {}, {}, {}", "IMAD R{}, {}, {}, {}", "FMUL R{}, {}, {}", "SEL R{}, {}, {}, P1"]
    heavy = [*mixed, "DFMA R{}, {}, {}, {}", "HFMA2 R{}, {}, {}, {}", "IMAD.WIDE.U32 R{}, {}, {}, RZ", "NOP"]
    families = {"ffma": ffma, "mixed": mixed, "heavy": heavy}
    controls = {"tight": ["1"], "loose": ["1", "1", "1", "2", "2", "1Y", "3Y", "4Y"]}
    for family, control, reuse, seed in itertools.product(families, controls, (0.0, 0.5), range(12)):
        draw = random.Random(f"{family}{control}{reuse}{seed}")
        body = [random_line(draw, families[family], controls[control], reuse) for _ in range(2 + seed)]
        for warps in (1, 12):
            yield Sequence(f"random/{family}/{control}/{reuse}/{seed}/w{warps}", [(24, body)], warps)


FAMILIES = [pipes, wide_multiplies, bypasses, collisions, issue_order, block_ages, banks, random_arithmetic]
