"""The launches of first_use.cu, beside.cu and ordering.cu, which stamp their steps, and of whole.cu."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

STAMPS = 16
KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Case:
    name: str
    kernel: str
    args: tuple[str, ...]
    blocks: int = 1
    warps: int = 1
    tables: str = ""
    keys: str = ""
    source: str = "first_use"
    light_period: int = 0

    @property
    def stamped(self) -> bool:
        return self.source != "whole"

    def launch_file(self) -> str:
        clocks = buffer("clocks", self.blocks * self.warps * STAMPS * 4) * self.stamped
        args = ", ".join(f"{{ {arg} }}" for arg in ('buffer = "clocks"',) * self.stamped + self.args)
        return (f'cubin = "{self.source}.cubin"\nkernel = "{self.kernel}"\n'
                f"grid = [{self.blocks}]\nblock = [{self.warps * 32}]\n{self.keys}args = [{args}]\n"
                f"{clocks}{self.tables}")


def buffer(name: str, size: int, kind: str = "u32") -> str:
    return f'[[buffer]]\nname = "{name}"\ntype = "{kind}"\ncount = {size // 4}\n'


def integers(*values: int) -> tuple[str, ...]:
    return tuple(f"i32 = {value}" for value in values)


def walk(name: str, kernel: str, blocks: int, warps: int, step: int, between_warps: int) -> Case:
    size = 12 * step + blocks * warps * between_warps + 128
    args = ('buffer = "data"', *integers(step, between_warps, 0))
    return Case(f"{kernel}_{name}_{blocks}x{warps}", kernel, args, blocks, warps, buffer("data", size))


def first_uses() -> Iterator[Case]:
    for blocks, warps in (1, 1), (132, 1), (132, 8), (264, 32):
        yield walk("near", "loads", blocks, warps, max(blocks * warps * 128, 4 * KIB), 128)
        yield walk("pages", "loads", blocks, warps, 2 * MIB, 128)
        yield walk("same", "loads", blocks, warps, 4 * KIB, 0)
        yield walk("rows", "burst", blocks, warps, 128, 12 * 128)
        yield walk("planes", "burst", blocks, warps, 2 * MIB, 128)
    for blocks in 1, 132:
        for mib in 8, 32:
            yield walk(f"{mib}mib", "loads", blocks, 1, mib * MIB, 128)
        yield walk("own", "handshakes", blocks, 1, 32 * KIB, 128)
        yield walk("packed", "handshakes", blocks, 1, 32 * KIB, 8)
        for step in 16, 64, 1024:
            yield Case(f"constants_{step}_{blocks}", "constants", integers(step, 0), blocks)
        for kernel, kind, shape in (("samples", "texture", "size = [1024, 1024]\n"), ("fetches", "texture", ""),
                                    ("surfaces", "surface", "size = [1024, 1024]\n"),
                                    ("maps", "tensor_map", "dims = [1024, 1024]\nstrides = [4096]\nbox = [32, 1]\n")):
            tables = "".join(f'{buffer(name + "_data", 4 * MIB, "f32")}[[{kind}]]\nname = "{name}"\n'
                             f'buffer = "{name}_data"\n{shape}' for name in "abc")
            args = (*(f'{kind} = "{name}"' for name in "abc"), *integers(0))
            yield Case(f"{kernel}_{blocks}", kernel, args, blocks, 1, tables, "dynamic_smem = 2048\n")
    for name, kernel, stride, size in (("dram_lines", "unequal16", 16, 128), ("dram_line", "unequal4", 4, 128),
                                       ("l2_lines", "unequal16", 16, 4), ("l2_sectors", "unequal4", 128, 4)):
        for few, period in (1, 11), (4, 11), (8, 2), (16, 2):
            args = ('buffer = "data"', *integers(few, period, 4, stride, size * MIB - 1, 0))
            yield Case(f"unequal_{name}_{few}_of_{period}", kernel, args, 132, 32, buffer("data", size * MIB),
                       light_period=period)
    for size, blocks, warps in (2, 2, 1), (8, 8, 1), (8, 8, 8), (2, 132, 8), (8, 320, 8):
        for relaxed in 0, 1:
            yield Case(f"cluster{size}_{'relaxed' if relaxed else 'sync'}_{blocks}x{warps}", "cluster_syncs",
                       integers(relaxed, 0), blocks, warps, keys=f"cluster = [{size}]\n")


def besides() -> Iterator[Case]:
    def case(name: str, kernel: str, stores: int, argument: str, tables: str, *traffic: int) -> Case:
        numbers = struct.pack("<7i", stores == 1, 0 if stores == 2 else 16384, *traffic).hex()
        return Case(f"{('lds', 'sts', 'alone')[stores]}_{kernel}_{name}", kernel, (argument, f'hex = "{numbers}"'),
                    1, 16, tables, "dynamic_smem = 41984\n", "beside")

    # The number of accesses, and their step, mask, shift and stride.
    narrow = {"line": (2048, 512, MIB - 1, 0, 4), "sector": (2048, 512, MIB - 1, 2, 4),
              "pair": (2048, 512, MIB - 1, 1, 4), "scattered": (64, 4096, MIB - 1, 0, 128),
              "quarters": (512, 1024, MIB - 1, 3, 128), "hits": (1024, 128, 16 * KIB - 1, 0, 4)}
    wide = {"lines": (512, 512, MIB - 1, 0, 16), "hits": (512, 512, 16 * KIB - 1, 0, 16)}
    for stores in range(3):
        data = buffer("data", MIB + 4 * KIB)
        yield case("none", "load4", stores, 'buffer = "data"', data, 0, 0, 0, 0, 0)
        for kernels, shapes in (("load4 bypass4 store4 reduce4", narrow),
                                ("load16 store16 copy_bypass copy_cached", wide)):
            for kernel in kernels.split():
                for name, traffic in shapes.items():
                    yield case(name, kernel, stores, 'buffer = "data"', data, *traffic)
        for width in 8, 16, 32:
            tables = (f'{buffer("data", MIB)}[[tensor_map]]\nname = "map"\nbuffer = "data"\ndims = [1024, 256]\n'
                      f"strides = [4096]\nbox = [{width}, {2048 // width}]\nswizzle = {width * 4}\n")
            yield case(str(width * 4), "tiles", stores, 'tensor_map = "map"', tables, 32, width, 0, 0, 0)


def orderings() -> Iterator[Case]:
    for kernel in "sc_gpu acq_rel_gpu acq_rel_cta sc_sys acq_rel_sys cluster_sync".split():
        cluster = 2 if kernel == "cluster_sync" else 1
        for blocks, warps in (cluster, 1), (cluster, 8), (cluster, 32), (132, 1), (132, 8), (264, 8):
            for lines in 0, 1, 16:
                yield Case(f"{kernel}_{lines}_{blocks}x{warps}", kernel, ('buffer = "data"', *integers(lines)), blocks,
                           warps, buffer("data", blocks * warps * 128 * max(lines, 1)),
                           "cluster = [2]\n" * (cluster - 1), "ordering")
    for kernel, count in ("beside_loads", 4), ("beside_hits", 16), ("beside_stores", 16):
        for fences in 0, 4:
            yield Case(f"{kernel}_{fences}_1x16", kernel, ('buffer = "data"', *integers(fences, count)), 1, 16,
                       buffer("data", 64 * KIB), source="ordering")
    for kernel in "shared1 shared4 global1 global4".split():
        for blocks, warps in (1, 8), (1, 16), (1, 32), (528, 4), (396, 8):
            for stride in 16, 32:
                yield Case(f"{kernel}_{stride}_{blocks}x{warps}", kernel, ('buffer = "data"', *integers(stride)),
                           blocks, warps, buffer("data", 96 * KIB), "dynamic_smem = 2048\n", "ordering")


def wholes() -> Iterator[Case]:
    for blocks, warps in (1, 1), (1, 8), (132, 8), (1056, 8):
        yield Case(f"nothing_{blocks}x{warps}", "nothing", (), blocks, warps, source="whole")
    for kernel, size in {"bytes1": 1, "bytes3": 3, "bytes6": 6, "bytes16": 16, "halves3": 6, "words2": 8, "words3": 12,
                         "words4": 16, "words8": 32, "pairs4": 32}.items():
        for blocks, warps in (1, 8), (2112, 8):
            for pause in 0, 1, 3:
                tables = buffer("data", blocks * warps * 32 * size) + buffer("zeros", KIB)
                yield Case(f"{kernel}_pause{pause}_{blocks}", kernel,
                           ('buffer = "data"', 'buffer = "zeros"', *integers(pause)), blocks, warps, tables,
                           source="whole")
    for kernel in "add add64 add_float add_double maximum bit_or increment exchange compare".split():
        for stride, blocks in (0, 16), (1, 132):
            for returns in 0, 1:
                yield Case(f"{kernel}_{'line' if stride else 'word'}_{'atom' if returns else 'red'}", kernel,
                           ('buffer = "data"', *integers(stride, returns)), blocks, 8, buffer("data", KIB),
                           source="whole")
    for option in "", "tf32 = true", "l2_promotion = 128", "l2_promotion = 256":
        for width in 8, 32:
            for blocks, sharers, count in (1, 1, 128), (132, 1, 16), (132, 12, 64):
                rows = blocks // sharers * 2048 // width
                tables = (f'{buffer("data", rows * 4 * KIB, "f32")}[[tensor_map]]\nname = "map"\nbuffer = "data"\n'
                          f"dims = [1024, {rows}]\nstrides = [4096]\nbox = [{width}, {2048 // width}]\n"
                          f"swizzle = {width * 4}\n{option}\n")
                name = f"boxes{width * 4}_{option.replace(' = ', '').removesuffix('true') or 'plain'}"
                yield Case(f"{name}_{blocks}_by{sharers}", "boxes",
                           ('tensor_map = "map"', *integers(count, width, sharers, rows)), blocks, 1, tables,
                           "dynamic_smem = 33792\n", source="whole")
