"""The cases of the tensor-core and asynchronous microbenchmarks. Each is a launch file, so smsim runs it too."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

STAMPS = 16


@dataclass
class Case:
    name: str
    cubin: str
    kernel: str
    warps: int = 1
    parameters: tuple[int, ...] = ()
    blocks: int = 1
    cluster: int = 0
    shared: int = 66000
    tensor_map: str = "dims = [64, 64]\nstrides = [256]\nbox = [8, 8]"
    data_bytes: int = 1 << 20

    def launch_file(self) -> str:
        scalars = "".join(f", {{ i32 = {value} }}" for value in (*self.parameters, 0, 0, 0, 0)[:4])
        return f"""cubin = "{self.cubin}.cubin"
kernel = "{self.kernel}"
grid = [{self.blocks}]
block = [{32 * self.warps}]
{f"cluster = [{self.cluster}]" if self.cluster else ""}
dynamic_smem = {self.shared}
args = [{{ tensor_map = "map" }}, {{ buffer = "clocks" }}, {{ buffer = "data" }}{scalars}]
buffer = [
  {{ name = "clocks", type = "u32", count = {self.blocks * self.warps * STAMPS} }},
  {{ name = "data", type = "f32", count = {self.data_bytes // 4} }},
]
[[tensor_map]]
name = "map"
buffer = "data"
{self.tensor_map}
"""


# The accumulator's type, the shape's depth and types, and the immediates with A in shared memory and in registers.
WGMMA_TYPES = {
    "f16": ("f", "k16.f32.f16.f16", ", 1, 1, 0, 0", ", 1, 1, 0"),
    "f16t": ("f", "k16.f32.f16.f16", ", 1, 1, 1, 1", ", 1, 1, 1"),
    "half": ("h", "k16.f16.f16.f16", ", 1, 1, 0, 0", ", 1, 1, 0"),
    "tf32": ("f", "k8.f32.tf32.tf32", ", 1, 1", ", 1, 1"),
    "e4m3": ("f", "k32.f32.e4m3.e4m3", ", 1, 1", ", 1, 1"),
    "s8": ("r", "k32.s32.s8.s8", "", ""),
    "sparse": ("f", "k32.f32.f16.f16", ", 1, 1, 0, 0", ", 1, 1, 0"),
}
# The shape and types, and the registers of D, A and B.
MMA_SYNC = {
    "f16_k8": ("m16n8k8.row.col.f32.f16.f16.f32", 4, 2, 1),
    "f16_k16": ("m16n8k16.row.col.f32.f16.f16.f32", 4, 4, 2),
    "half_k8": ("m16n8k8.row.col.f16.f16.f16.f16", 2, 2, 1),
    "half_k16": ("m16n8k16.row.col.f16.f16.f16.f16", 2, 4, 2),
    "bf16_k16": ("m16n8k16.row.col.f32.bf16.bf16.f32", 4, 4, 2),
    "tf32_k4": ("m16n8k4.row.col.f32.tf32.tf32.f32", 4, 2, 1),
    "tf32_k8": ("m16n8k8.row.col.f32.tf32.tf32.f32", 4, 4, 2),
    "s8_m8": ("m8n8k16.row.col.s32.s8.s8.s32", 2, 1, 1),
    "s8_k16": ("m16n8k16.row.col.s32.s8.s8.s32", 4, 2, 1),
    "s8_k32": ("m16n8k32.row.col.s32.s8.s8.s32", 4, 4, 2),
    "b1_m8": ("m8n8k128.row.col.s32.b1.b1.s32.and.popc", 2, 1, 1),
    "b1_k256": ("m16n8k256.row.col.s32.b1.b1.s32.and.popc", 4, 4, 2),
    "sparse_k16": ("m16n8k16.row.col.f32.f16.f16.f32", 4, 2, 2),
    "sparse_k32": ("m16n8k32.row.col.f32.f16.f16.f32", 4, 4, 4),
    "sparse_s8_k64": ("m16n8k64.row.col.s32.s8.s8.s32", 4, 4, 4),
    "f64_m8": ("m8n8k4.row.col.f64.f64.f64.f64", 2, 1, 1),
    "f64_k4": ("m16n8k4.row.col.f64.f64.f64.f64", 4, 2, 1),
    "f64_k8": ("m16n8k8.row.col.f64.f64.f64.f64", 4, 4, 2),
    "f64_k16": ("m16n8k16.row.col.f64.f64.f64.f64", 4, 8, 4),
}
NEIGHBOURS = ["ffma", "ffma_reuse", "lds", "sts", "bulk_load", "bulk_store", "mufu", "fmul", "lds_chase", "fmnmx"]
NEIGHBOURS += ["nothing", "lds_word"]


def braces(first: int, count: int) -> str:
    return "{" + ",".join(f"%{first + index}" for index in range(count)) + "}"


def wgmma_source(kind: str, n: int, mode: str) -> str:
    word, shape, *immediates = WGMMA_TYPES[kind]
    count = n // (4 if word == "h" else 2)
    a = f"%{count}" if mode == "ss" else braces(count + 2, 4)
    sparse = (".sp", f", %{count + 2}, 0") if kind == "sparse" else ("", "")
    text = f"wgmma.mma_async{sparse[0]}.sync.aligned.m64n{n}{shape} {braces(0, count)}, {a}, %{count + 1}{sparse[1]}"
    sums = ", ".join(f'"+{"f" if word == "f" else "r"}"(d[{index}])' for index in range(count))
    return f"""struct {kind}_{mode}{n} {{
  using Word = {"float" if word == "f" else "int"};
  static constexpr int kRegisters = {count};
  static DEVICE void issue(Word (&d)[{count}], u64 a, const u32 (&r)[4], u64 b) {{
    asm volatile("{text}, 1{immediates[mode == "rs"]};"
                 : {sums} : "l"(a), "l"(b), "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]));
  }}
}};"""


def mma_sync_source(kind: str) -> str:
    shape, d, a, b = MMA_SYNC[kind]
    word, letter = ("double", "d") if "f64" in shape else ("float", "f") if "f32" in shape else ("u32", "r")
    sparse = (".sp::ordered_metadata", f", %{d + a + b}, 0") if "sparse" in kind else ("", "")
    text = f"mma{sparse[0]}.sync.aligned.{shape} {braces(0, d)}, {braces(d, a)}, {braces(d + a, b)}, {braces(0, d)}"
    sums = ", ".join(f'"+{letter}"(d[{index}])' for index in range(d))
    inputs = ", ".join(f'"{"d" if letter == "d" else "r"}"(x[{index}])' for index in range(a + b))
    inputs += ', "r"(0x44444444)' * ("sparse" in kind)
    return f"""struct {kind} {{
  using Word = {word};
  using Input = {"double" if letter == "d" else "u32"};
  static DEVICE void issue(Word* d, const Input* x) {{ asm volatile("{text}{sparse[1]};" : {sums} : {inputs}); }}
}};"""


class Multiplies:
    """The cases that need a kernel each, and the source of those kernels."""

    def __init__(self) -> None:
        self.parts = {'#include "wgmma.cuh"': None}
        self.cases = [*self.wgmma_cases(), *self.mma_sync_cases()]

    def source(self) -> str:
        return "\n".join(self.parts)

    def wgmma(self, form: tuple[str, int, str], count: int, pending: int, variant: str = "") -> str:
        mma = f"{form[0]}_{form[2]}{form[1]}"
        name = f"{mma}_x{count}_p{pending}{variant}"
        flags = f"{int(variant == '_stamped')}, {int(variant == '_beside')}"
        self.parts[wgmma_source(*form)] = None
        call = f"time_wgmma<{mma}, {count}, {pending}, {flags}>(clocks, data, a, b, c, d);"
        self.parts[f"KERNEL({name}, 384) {{ {call} }}"] = None
        return name

    def wgmma_cases(self) -> Iterator[Case]:
        def case(group: str, kernel: str, warps: int, *parameters: int) -> Case:
            return Case(f"wgmma/{group}/{kernel}/w{warps}", "multiplies", kernel, warps, parameters)

        modes = ("ss", "rs")
        forms = list(itertools.product(["f16"], (8, 16, 32, 64, 96, 128, 256), modes))
        forms += itertools.product(["f16t", "half", "tf32", "e4m3", "s8", "sparse"], (32, 128), modes)
        forms += itertools.product(["sparse"], [256], modes)
        for form in forms:
            for warps in (4, 8, 12) if form[0] == "f16" else (4,):
                yield case("rate", self.wgmma(form, 8, 1), warps, 32)
            if form[0] == "f16" or form[1] == 128:
                yield case("latency", self.wgmma(form, 1, 0), 4, 32)
        for form in itertools.product(["f16"], (64, 128), modes):
            for (count, pending), warps in itertools.product(((4, 0), (1, 1), (2, 1)), (4, 8, 12)):
                yield case("groups", self.wgmma(form, count, pending), warps, 32)
        for form, warps in itertools.product(itertools.product(["f16"], (16, 64, 256), modes), (4, 8)):
            yield case("queue", self.wgmma(form, 14, 0, "_stamped"), warps, 1)
        for form in (
            ("f16", 64, "ss"),
            ("f16", 128, "ss"),
            ("f16", 128, "rs"),
            ("f16", 256, "ss"),
            ("half", 128, "ss"),
        ):
            kernel = self.wgmma(form, 8, 1, "_beside")
            for kind, neighbour in enumerate(NEIGHBOURS):
                steps = {"ffma": 256, "ffma_reuse": 256, "fmul": 256, "fmnmx": 128, "lds_chase": 8, "lds_word": 96}.get(
                    neighbour, 24
                )
                for warps in (5,) if "bulk" in neighbour or "chase" in neighbour else (8, 12):
                    # Either the neighbours or the products end first, and so never run alone.
                    for label, groups, scale in (("alone", 0, 1), ("under", 8192 // form[1], 1), ("over", 8, 4)):
                        if groups != 0 or form[1] == 64:
                            yield case(f"{neighbour}/{label}", kernel, warps, groups, 4, kind, steps * scale)
        for copy, access, steps in itertools.product(("bulk_load", "bulk_store"), ("lds", "sts"), (0, 96)):
            parameters = (NEIGHBOURS.index(copy), steps, NEIGHBOURS.index(access), 8)
            yield Case(f"banks/{copy}{steps}/{access}", "multiplies", "two_neighbours", 9, parameters)
        self.parts["KERNEL(sm_clock, 128) { time_clock<f16_ss128>(clocks, data, a, b, c, d); }"] = None
        for busy, (rounds, burst, pause) in itertools.product(
            (0, 1, 9, 16, 132),
            ((100, 32, 20), (200, 1, 50), (100, 4, 150), (20, 16, 800), (4, 16, 4000), (1, 1, 16000)),
        ):
            name = f"clock/busy{busy}/burst{burst}/pause{pause}"
            yield Case(name, "multiplies", "sm_clock", 4, (rounds, burst, pause, busy), blocks=132, shared=200000)

    def mma_sync_cases(self) -> Iterator[Case]:
        for kind in MMA_SYNC:
            self.parts[mma_sync_source(kind)] = None
            for chains, warps in ((1, 1), (8, 1), (8, 16)):
                kernel = f"{kind}_c{chains}"
                self.parts[f"KERNEL({kernel}, 512) {{ time_mma_sync<{kind}, {chains}>(clocks, data, a, d); }}"] = None
                yield Case(f"mma/{kernel}/w{warps}", "multiplies", kernel, warps, (16,))


def tiles(row_bytes: int, rows: int, pitch: int = 1024, swizzle: int = 0, height: int = 16384) -> str:
    return (
        f"dims = [{pitch // 4}, {height}]\nstrides = [{pitch}]\nbox = [{row_bytes // 4}, {rows}]\nswizzle = {swizzle}"
    )


def copy_cases() -> Iterator[Case]:
    def case(label: str, kernel: str, tensor_map: str, *parameters: int, blocks: int = 1, cluster: int = 0) -> Case:
        name = f"tma/{kernel}/{label}/x{parameters[0]}" + f"/b{blocks}" * (blocks > 1) + f"/c{cluster}" * (cluster > 0)
        return Case(name, "copies", kernel, 1, parameters, blocks, cluster, 120000, tensor_map, 17 << 20)

    for kernel, size, count in itertools.product(
        ("bulk_in", "bulk_out", "bulk_add"), (16, 128, 1024, 8192), (1, 8, 64)
    ):
        yield case(f"{size}", kernel, tiles(16, 1), count, size, max(size, 128))
    for size, count in itertools.product((16, 1024, 8192), (1, 32)):
        yield case(f"{size}", "bulk_remote", tiles(16, 1), count, size, blocks=2, cluster=2)
    boxes = [(16, 1, 0), (16, 64, 0), (32, 64, 0), (48, 64, 0), (64, 64, 0), (96, 64, 0), (128, 8, 0), (128, 64, 0)]
    boxes += [(256, 32, 0), (1024, 8, 0), (32, 64, 32), (64, 64, 64), (64, 128, 64), (128, 64, 128), (128, 256, 128)]
    for kernel, (row, rows, swizzle), count in itertools.product(("load2", "store2"), boxes, (1, 24)):
        yield case(f"{row}x{rows}s{swizzle}", kernel, tiles(row, rows, 1024, swizzle), count, row * rows, rows)
    for kernel, row in itertools.product(("load2", "store2"), (16, 64, 128)):
        yield case(f"{row}x64/dense", kernel, tiles(row, 64, row), 24, row * 64, 64)
        yield case(f"{row}x64/unaligned", kernel, tiles(row, 64, 1040), 24, row * 64, 64)
        yield case(f"{row}x64/outside", kernel, tiles(row, 64, height=64), 24, row * 64, 64)
    for count in (2, 4, 8, 12, 16, 20, 32, 48, 64, 96):
        yield case("queue", "load2", tiles(128, 64), count, 8192, 64)
        yield case("small", "load2", tiles(16, 1), count, 16, 1)
    yield case("16x1s0", "load2_prefetched", tiles(16, 1), 1, 16, 1)
    for count in (1, 24):
        yield case("128x64", "store2_written", tiles(128, 64), count, 8192, 64)
        yield case("128x64", "add2", tiles(128, 64), count, 8192, 64)
        for rows in (1, 8, 64):
            cube = f"dims = [256, 64, 256]\nstrides = [1024, 65536]\nbox = [32, {rows}, {64 // rows}]"
            yield case(f"128x{rows}x{64 // rows}", "load3", cube, count, 8192, 8)
        rank5 = "dims = [32, 4, 4, 4, 256]\nstrides = [256, 1024, 4096, 16384]\nbox = [32, 2, 2, 4, 4]"
        yield case("128x2x2x4x4", "load5", rank5, count, 8192, 4)
    for blocks, row, (label, apart) in itertools.product((2, 16, 132), (64, 128), (("same", 0), ("apart", 768))):
        for kernel in ("load2", "store2") if apart else ("load2",):
            yield case(
                f"{row}x64/{label}", kernel, tiles(row, 64, 128, row, 102000), 12, row * 64, 64, apart, blocks=blocks
            )
    # Boxes that read their lines a sector at a time.
    for blocks, pitch, (label, apart) in itertools.product((1, 16, 66, 132), (128, 6144), (("same", 0), ("apart", 1))):
        slabs = f"dims = [8, 64, 4096]\nstrides = [{pitch}, 32]\nbox = [8, 64, 4]"
        yield case(f"32x64x4/{pitch}/{label}", "load3", slabs, 12, 8192, 4, apart * 20, blocks=blocks)
        column = tiles(32, 256, pitch // 4, height=(16 << 20) // (pitch // 4))
        yield case(f"32x256/{pitch // 4}/{label}", "load2", column, 8, 8192, 256, apart * 64, blocks=blocks)
    for (blocks, cluster), row, count in itertools.product(
        ((2, 2), (4, 4), (8, 8), (16, 2), (120, 2)), (64, 128), (1, 12)
    ):
        tensor_map = tiles(row, 64, 128, row, 102000)
        yield case(f"{row}x64", "multicast2", tensor_map, count, row * 64, 64, 768, blocks=blocks, cluster=cluster)


def synchronising_cases() -> Iterator[Case]:
    def case(
        kernel: str, warps: int, *parameters: int, blocks: int = 1, cluster: int = 0, shared: int = 120000
    ) -> Case:
        name = f"sync/{kernel}/{'_'.join(map(str, parameters))}/w{warps}" + f"/b{blocks}/c{cluster}" * (blocks > 1)
        return Case(
            name + f"/s{shared}" * (shared != 120000), "synchronise", kernel, warps, parameters, blocks, cluster, shared
        )

    fences = ["proxy_fence", "store_and_proxy_fence", "global_store_and_proxy_fence", "copy_and_proxy_fence"]
    for warps in (1, 4, 16):
        for kernel in ("empty_loop", *fences, "global_proxy_fence", "empty_bulk_group"):
            yield case(kernel, warps, 16)
        for lanes, apart in ((1, 0), (32, 0), (4, 1), (32, 1)):
            yield case("arrive", warps, 16, lanes, apart)
            yield case("arrive_remote", warps, 16, lanes, apart, blocks=2, cluster=2)
        yield case("wait_passed", warps, 16, 0, 0)
        yield case("arrive_and_wait_passed", warps, 16, 1)
        for kernel, size in itertools.product(("cluster_barrier", "cluster_barrier_relaxed"), (1, 2, 4, 8)):
            yield case(kernel, warps, 4 + size, blocks=size, cluster=size)
    yield from (case("warpgroup_fence", warps, 16) for warps in (4, 8))
    for (warps, lanes, leave), steps in itertools.product(
        ((2, 32, 0), (9, 32, 0), (2, 1, 0), (2, 1, 1)), (0, 10, 11, 12, 13, 14, 15, 300)
    ):
        yield case("wake", warps, steps, lanes, leave)
    yield case("ping_pong", 2, 32)
    yield from (case("ping_pong_remote", 1, 32, blocks=size, cluster=size) for size in (2, 4, 8))
    yield from (case("trade_registers", 12, *delays) for delays in ((0, 0), (50, 0), (53, 0), (0, 50)))
    for kernel, (stride, ranks), size in itertools.product(
        ("remote_chase", "remote_atomic_chase"), ((4, 0), (4, 1), (128, 1), (0, 1)), (2, 8)
    ):
        yield case(kernel, 1, 8, stride, ranks, blocks=size, cluster=size)
    for kernel in ("remote_load", "remote_store", "remote_atomic", "remote_reduce", "remote_load16", "remote_store16"):
        patterns = (
            [(16, 1), (16, 0)] if "16" in kernel else [(4, 1), (8, 1), (32, 1), (132, 1), (128, 1), (0, 1), (0, 0)]
        )
        for stride, ranks in patterns:
            yield case(kernel, 16, 8, stride, ranks, blocks=2, cluster=2)
        for blocks, size in ((4, 4), (64, 4), (120, 2)):
            yield case(kernel, 16, 8, patterns[0][0], 1, blocks=blocks, cluster=size)
            if "16" not in kernel:
                yield case(kernel, 8, 8, 0, size, blocks=blocks, cluster=size)
    for size, shared, blocks in itertools.product((1, 2, 4, 8), (120000, 100000, 32768), (16, 64, 128, 320)):
        yield case("placement", 1, 1000, 0, blocks=blocks, cluster=size, shared=shared)
    yield from (case("placement", 1, 200, 800, blocks=400, cluster=size) for size in (2, 4))


def bypass_cases() -> Iterator[Case]:
    kernels = ("one", "eight", "unwaited", "one_load", "many_loads", "only_loads")
    for kernel, warps, row, groups in itertools.product(kernels, (1, 4, 8), (64, 128, 512), (1, 2, 16)):
        parameters = (groups, row, 1024 + row)
        yield Case(f"bypass/{kernel}/{row}/x{groups}/w{warps}", "bypass", kernel, warps, parameters, shared=100000)


def all_cases() -> list[Case]:
    return [*Multiplies().cases, *copy_cases(), *bypass_cases(), *synchronising_cases()]
