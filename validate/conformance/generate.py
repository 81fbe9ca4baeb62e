#!/usr/bin/env python3
"""Builds the kernels that hold the executor's arithmetic and control flow to a GPU's. Needs nvcc.

Each line of cases/NAME.txt is PTX. {a/b} stands for each of its alternatives, and [a, b] for PTX's own braces. The last
statement writes the result: r (32 bits), R (64), w (16) or p (a predicate). t, u, T, U, v and q are temporaries. An
operand is a letter for its type, then a, b or c: i, l and k are integers of 32, 64 and 16 bits and s a small one; f and
d are floats and doubles; h and g are pairs of FP16 and BF16, x and y single ones; p is a predicate. pu is a parameter.

Every kernel writes columns of THREADS words to `out`, and kernels/NAME.columns says what each column is.
"""
import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from operands import THREADS, operand_table

HERE = Path(__file__).parent
KERNELS = HERE / "kernels"
MACROS = {
    "ROUND": "{rn/rz/rm/rp}",
    "WHOLE": "{rni/rzi/rmi/rpi}",
    "ORDER": "{eq/ne/lt/le/gt/ge}",
    "RELATION": "{eq/ne/lt/le/gt/ge/equ/neu/ltu/leu/gtu/geu/num/nan}",
}
OPERANDS = [kind + position for kind in "ifhgld" for position in "abc"]
AS_WORDS = {"r": "", "R": "mov.b64 {r, u}, R;", "w": "cvt.u32.u16 r, w;", "p": "selp.u32 r, 1, 0, p;"}
DECLARATIONS = """
.version 8.8
.target sm_90a
.address_size 64
.visible .entry NAME(.param .u64 operands, .param .u64 out, .param .u32 seed) {
.reg .b16 w, v, ka, kb, kc, xa, xb, xc, ya, yb, yc;
.reg .b32 r, t, u, pu, thread, ia, ib, ic, sa, sb, sc, fa, fb, fc, ha, hb, hc, ga, gb, gc;
.reg .b64 R, T, U, source, target, la, lb, lc, da, db, dc;
.reg .pred p, q, pa, pb, pc;
ld.param.u64 source, [operands]; ld.param.u64 target, [out]; ld.param.u32 pu, [seed];
cvta.to.global.u64 source, source; cvta.to.global.u64 target, target;
mov.u32 t, %ctaid.x; mov.u32 u, %ntid.x; mov.u32 thread, %tid.x; mad.lo.u32 thread, t, u, thread;
mad.wide.u32 source, thread, 4, source; mad.wide.u32 target, thread, 4, target;
"""
# Operands that are the same for a whole warp put the arithmetic on the uniform datapath.
UNIFORM_OPERANDS = """
mov.u32 t, %ctaid.x; mul.lo.u32 ia, t, pu; mul.lo.u32 ib, ia, ia; mul.lo.u32 ic, ib, pu; shr.s32 ib, ib, t;
mov.b64 la, {ic, ia}; mov.b64 lb, {ia, ib}; mov.b64 lc, {ib, ic};
"""


def expand(line: str) -> list[str]:
    for name, alternatives in MACROS.items():
        line = line.replace(name, alternatives)
    parts = [part.split("/") for part in re.split(r"[{}]", line)]
    return ["".join(choice) for choice in itertools.product(*parts)]


def load_operands(uniform: bool) -> list[str]:
    lines, offsets = [], itertools.count(0, 4 * THREADS)
    for name in OPERANDS:
        lines.append(f"ld.global.b32 t, [source+{next(offsets)}];")
        wide = name[0] in "ld"
        lines.append(f"ld.global.b32 u, [source+{next(offsets)}]; mov.b64 {name}, {{t, u}};" if wide
                     else f"mov.b32 {name}, t;")
    lines.append(UNIFORM_OPERANDS * uniform)
    for n in "abc":
        lines.append(f"cvt.u16.u32 k{n}, i{n}; cvt.u16.u32 x{n}, h{n}; cvt.u16.u32 y{n}, g{n};")
        lines.append(f"and.b32 s{n}, i{n}, 63; setp.lt.s32 p{n}, i{n}, 5;")
    return lines


def arithmetic_kernel(name: str, cases: list[str], uniform: bool) -> tuple[str, list[str]]:
    lines, columns = [DECLARATIONS.replace("NAME", name), *load_operands(uniform)], list[str]()
    for case in cases:
        result = re.findall(r"\b[rRwp]\b", case.split(";")[-1].split(",")[0].split()[-1])[0]
        lines.append(case.replace("[", "{").replace("]", "}") + ";")
        lines.append(AS_WORDS[result])
        for word, label in [("r", ""), ("u", " (high word)")][:1 + (result == "R")]:
            lines.append(f"xor.b32 {word}, {word}, thread;" * uniform)
            lines.append(f"st.global.b32 [target+{4 * THREADS * len(columns)}], {word};")
            columns.append(case + label)
    return "\n".join([*lines, "ret;", "}"]), columns


def write_launch(name: str, cubin: str, columns: list[str], block: int) -> None:
    (KERNELS / f"{name}.columns").write_text("".join(f"{column}\n" for column in columns))
    (KERNELS / f"{name}.toml").write_text(f"""cubin = "{cubin}.cubin"
kernel = "{name}"
grid = [{THREADS // block}]
block = [{block}]
args = [{{ buffer = "operands" }}, {{ buffer = "out" }}, {{ u32 = 0x9e3779b9 }}]

[[buffer]]
name = "operands"
type = "u32"
count = {(KERNELS / "operands.bin").stat().st_size // 4}
fill = "file"
path = "operands.bin"

[[buffer]]
name = "out"
type = "u32"
count = {THREADS * len(columns)}
""")


def compile_cubin(source: Path, name: str) -> None:
    subprocess.run(["nvcc", "-arch=sm_90a", "-cubin", source, "-o", KERNELS / f"{name}.cubin"], check=True)


def build_arithmetic(path: Path, name: str) -> None:
    cases = [case for line in path.read_text().splitlines() for case in expand(line)]
    ptx, columns = arithmetic_kernel(name, cases, name == "uniform")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{name}.ptx").write_text(ptx)
        compile_cubin(Path(folder, f"{name}.ptx"), name)
    write_launch(name, name, columns, 32 if name == "uniform" else 128)


def build_program(path: Path) -> None:
    compile_cubin(path, path.stem)
    for name, count in re.findall(r"^KERNEL\((\w+), (\d+)\)", path.read_text(), re.MULTILINE):
        write_launch(name, path.stem, [f"column {i}" for i in range(int(count))], 128)


def main() -> None:
    """Arguments name the sources to build; with none, all are built."""
    KERNELS.mkdir(exist_ok=True)
    operand_table().astype(np.uint32).tofile(KERNELS / "operands.bin")
    for path in sorted([*HERE.glob("cases/*.txt"), *HERE.glob("programs/*.cu")]):
        if sys.argv[1:] and path.stem not in sys.argv[1:]:
            continue
        if path.suffix == ".cu":
            build_program(path)
        else:
            for name in [path.stem, "uniform"] if path.stem == "scalar" else [path.stem]:
                build_arithmetic(path, name)


if __name__ == "__main__":
    main()
