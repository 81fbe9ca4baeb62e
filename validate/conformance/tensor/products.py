"""Every form of mma.sync and wgmma, as a CUDA kernel in which blockIdx.y picks the form and blockIdx.x the trial."""
import itertools
from dataclasses import dataclass

# Bits, and bits of exponent.
FORMATS = {"f16": (16, 5), "bf16": (16, 8), "tf32": (32, 8), "f32": (32, 8), "f64": (32, 11), "e4m3": (8, 4),
           "e5m2": (8, 5), "s8": (8, 0), "u8": (8, 0), "s4": (4, 0), "u4": (4, 0), "b1": (1, 0), "s32": (32, 0)}


@dataclass
class Product:
    """`counts` are the registers of A, B and D; an operand in shared memory has none."""
    opcode: str
    types: tuple[str, str, str]
    counts: tuple[int, int, int]
    tail: str
    trials: int
    sparse: bool = False
    n: int = 8

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.opcode.replace(".sync.aligned", ""), "" if self.counts[0] else "shared",
                                      self.tail.replace(",", "")]))

    def source(self, first_word: int) -> str:
        a, b, d = self.counts
        wide = self.types[0] == "f64"
        bias = (1 << FORMATS[self.types[2]][1] >> 1) - 1
        formats = [f"{{{FORMATS[name][0]}, {FORMATS[name][1]}, {bias}}}" for name in self.types]
        lines = [f"if (blockIdx.x >= {self.trials}) return;"]
        numbers = itertools.count()
        operands, bound = {}, {}
        for role, count, form in (("C", d, formats[2]), ("A", a, formats[0]), ("B", b, formats[1])):
            if count:
                lines.append(f"{'u64' if wide else 'u32'} {role}[{count}]; fill({role}, {form}, k{role}, flavour);")
            else:
                groups = 8 if role == "A" else self.n // 8
                lines.append(f"u64 {role}[] = {{matrix({form}, k{role}, flavour, {groups})}};")
            places = [f"%{next(numbers)}" for _ in range(count or 1)]
            operands[role] = "{" + ", ".join(places) + "}" if count else places[0]
            constraint = "+" * (role == "C") + ("l" if wide or not count else "r")
            bound[role] = ", ".join(f'"{constraint}"({role}[{i}])' for i in range(len(places)))
        extra = f"sparsity({int(self.types[0] == 'tf32')})" if self.sparse else "0"
        text = ", ".join(filter(None, [operands["C"], operands["A"], operands["B"], operands["C"] if b else "",
                                       f"%{next(numbers)}" if self.sparse else "", self.tail]))
        text = f"{self.opcode} {text};"
        if not b:
            # Trial 12 overwrites the accumulator.
            text = ("{.reg .pred p; .reg .u32 x; mov.u32 x, %%ctaid.x; setp.ne.u32 p, x, 12; wgmma.fence.sync.aligned;"
                    + text + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;}")
        lines.append(f'asm volatile("{text}" : {bound["C"]} : {bound["A"]}, {bound["B"]}, "r"({extra}) : "memory");')
        return "\n".join([*lines, f"keep(C, out + {first_word});"])

    def words(self, threads: int) -> int:
        return self.trials * threads * self.counts[2] * (2 if self.types[0] == "f64" else 1)


def mma(shape: str, d: str, a: str, b: str = "", before: str = "", after: str = "", selector: int = -1) -> Product:
    m, n, k = (int(size) for size in shape.split("x"))
    sparse = selector >= 0
    per_register = {name: 32 * 32 // FORMATS[name][0] for name in (a, d)}
    counts = (m * k // per_register[a] // (1 + sparse), n * k // per_register[a], m * n // per_register[d])
    opcode = f"mma{'.sp' * sparse}.sync.aligned.m{m}n{n}k{k}.row.col{before}.{d}.{a}.{b or a}.{d}{after}"
    return Product(opcode, (a, b or a, d), counts, str(selector) * sparse, 96 if FORMATS[a][1] else 8, sparse)


def mma_forms() -> list[Product]:
    floats = [("f32", "f16", 16), ("f16", "f16", 16), ("f32", "bf16", 16), ("f32", "tf32", 8)]
    forms = [mma(f"16x8x{depth}", d, a) for d, a, k in floats for depth in (k // 2, k)]
    forms += [mma(f"16x8x{k}", d, a, selector=(i + 1) % 4) for i, (d, a, k) in enumerate(floats)]
    forms += [mma(f"16x8x{2 * k}", d, a, selector=i % 2) for i, (d, a, k) in enumerate(floats)]
    forms += [mma(shape, "f64", "f64") for shape in ("8x8x4", "16x8x4", "16x8x8", "16x8x16")]
    forms += [mma("16x8x8", "f64", "f64", after=mode) for mode in (".rz", ".rm", ".rp")]
    for a, b, before in (("s8", "s8", ""), ("u8", "s8", ".satfinite"), ("s8", "u8", ""), ("u8", "u8", ".satfinite")):
        forms += [mma(shape, "s32", a, b, before) for shape in ("8x8x16", "16x8x16", "16x8x32")]
        forms += [mma("16x8x32", "s32", a, b, before, selector=int(a == b)),
                  mma("16x8x64", "s32", a, b, before, selector=0)]
    forms += [mma("8x8x32", "s32", "s4"), mma("16x8x32", "s32", "u4", "s4"),
              mma("16x8x64", "s32", "s4", "u4", ".satfinite"),
              mma("16x8x64", "s32", "s4", selector=1), mma("16x8x128", "s32", "u4", selector=0)]
    forms += [mma(shape, "s32", "b1", after=f".{logic}.popc") for shape in ("8x8x128", "16x8x128", "16x8x256")
              for logic in ("and", "xor")]
    forms += [mma("16x8x32", "f32", "e4m3", "e5m2"), mma("16x8x16", "f32", "e5m2", "e4m3"),
              mma("16x8x32", "f16", "e4m3"), mma("16x8x64", "f32", "e4m3", selector=0)]
    volta = Product("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32", ("f16", "f16", "f32"), (2, 2, 8), "", 12)
    return [*forms, volta]


def wgmma(n: int, d: str, a: str, b: str, flags: str, in_registers: bool, selector: int = -1, trials: int = 32,
          saturates: bool = False) -> Product:
    sparse = selector >= 0
    k = 256 // FORMATS[a][0] * (1 + sparse)
    opcode = (f"wgmma.mma_async{'.sp' * sparse}.sync.aligned.m64n{n}k{k}{'.satfinite' * saturates}.{d}.{a}.{b}"
              + ".and.popc" * (a == "b1"))
    tail = ", ".join(filter(None, [str(selector) * sparse, "p", flags]))
    return Product(opcode, (a, b, d), (4 * in_registers, 0, n * FORMATS[d][0] // 64), tail, trials, sparse, n)


def wgmma_forms() -> list[Product]:
    forms = []
    for registers, sparse in itertools.product((False, True), repeat=2):
        wide, narrow = (int(registers), 0) if sparse else (-1, -1)
        for d, a, flags in (("f32", "f16", (1, 1, 0, 0)), ("f32", "f16", (-1, 1, 1, 1)), ("f16", "f16", (1, -1, 0, 1)),
                            ("f32", "bf16", (-1, -1, 1, 0))):
            kept = flags[:2] + flags[2 + registers:]
            forms.append(wgmma(16, d, a, a, ", ".join(map(str, kept)), registers, wide))
        forms.append(wgmma(16, "f32", "tf32", "tf32", "1, -1", registers, wide))
        forms += [wgmma(16, d, a, b, "-1, 1", registers, narrow)
                  for d, a, b in (("f32", "e4m3", "e4m3"), ("f32", "e5m2", "e4m3"), ("f16", "e4m3", "e5m2"))]
        forms += [wgmma(16, "s32", a, b, "", registers, narrow, 8, a == "u8") for a, b in (("s8", "u8"), ("u8", "s8"))]
    forms += [wgmma(24, "s32", "b1", "b1", "", registers, trials=4) for registers in (False, True)]
    return forms + [wgmma(n, "f16", "f16", "f16", f"1, 1, 0, {n // 8 % 2}", False, trials=4) for n in range(8, 257, 8)]


PREAMBLE = """#include "operands.cuh"
template <class T, int kCount> __device__ void fill(T (&words)[kCount], Format format, Role role, int flavour) {
  for (int i = 0; i < kCount; ++i) {
    words[i] = word(format, role, flavour, blockDim.x * i + threadIdx.x);
    if (sizeof(T) == 8) words[i] = u64{words[i]} << 32 | (words[i] << 12 ? mix(words[i] + i) : 0);
  }
}
template <class T, int kCount> __device__ void keep(T (&words)[kCount], u32* out) {
  for (int i = 0; i < kCount; ++i) {
    reinterpret_cast<T*>(out)[(blockIdx.x * kCount + i) * blockDim.x + threadIdx.x] = words[i];
  }
}
"""


def kernel(name: str, forms: list[Product], threads: int) -> str:
    starts = itertools.accumulate((form.words(threads) for form in forms), initial=0)
    cases = "\n".join(f"case {i}: {{\n{form.source(start)}\nreturn; }}"
                      for i, (form, start) in enumerate(zip(forms, starts, strict=False)))
    return f"""extern "C" __global__ void __launch_bounds__({threads}) {name}(u32* out) {{
const int flavour = blockIdx.x % kFlavours;
switch (blockIdx.y) {{\n{cases}\n}}\n}}\n"""
