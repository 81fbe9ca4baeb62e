"""The experiments that run traffic_kernels.cu."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

KIB, MIB = 1 << 10, 1 << 20
SCRAMBLE = 0x9E3779B1  # odd, so multiples of it visit every place once
SCATTER = 0x85EBCA6B


@dataclass(frozen=True)
class Row:
    """One launch; traffic_kernels.cu explains the fields."""

    name: str
    kernel: str
    warps: int = 32
    step: int = 128
    lanes_log2: int = 5
    group_stride: int = 0
    lane_stride: int = 4
    footprint: int = 8 * MIB
    count: int = 256
    passes: int = 1
    blocks: int = 132
    sharers: int = 1
    lag: int = 0
    sms: list[int] = field(default_factory=list)  # if any, the kernel runs on these alone and times itself

    def parameters(self) -> list[int]:
        blocks = len(self.sms) or self.blocks
        return [self.step % 2**32, self.lanes_log2, self.group_stride % 2**32, self.lane_stride, self.footprint - 1,
                self.count, self.passes, blocks, self.sharers, self.lag]

    def reach(self) -> int:
        """Bytes from the start of a buffer that the launch can touch."""
        in_order = self.blocks // self.sharers * self.warps * self.step * self.count
        return min(in_order, self.footprint) + 4 * KIB

    def line(self) -> str:
        return " ".join(map(str, [self.name, self.kernel, self.warps, *self.parameters(), *self.sms]))


def wide(name: str, kernel: str) -> Row:
    return Row(name, kernel, step=512, lane_stride=16)


def scattered(name: str, kernel: str, piece: int, lane_stride: int = 4) -> Row:
    """Pieces of `piece` bytes at scrambled places."""
    lanes_log2 = max(piece // lane_stride, 1).bit_length() - 1
    unit = max(piece, 32)
    return Row(name, kernel, step=SCRAMBLE * unit * (32 >> lanes_log2), lanes_log2=lanes_log2,
               group_stride=SCATTER * unit, lane_stride=lane_stride)


def sm_sets(gpcs: list[list[int]]) -> dict[str, list[int]]:
    largest = max(gpcs, key=len)
    sets = {f"gpc_first{n}": largest[:n] for n in (1, 2, 4, 6, 8, 12)}
    sets |= {f"tpcs{n}": largest[::2][:n] for n in (2, 4)}
    sets |= {"gpc": largest, "smallest_gpc": min(gpcs, key=len), "one_per_gpc": [gpc[0] for gpc in gpcs]}
    sets |= {f"gpcs{n}": sum(gpcs[:n], []) for n in (2, 4)}
    return sets | {"half": [sm for gpc in gpcs for sm in gpc[::2]], "all": sorted(sum(gpcs, []))}


def l2_rates(gpcs: list[list[int]]) -> Iterator[Row]:
    shapes = [wide("read", "bypass16x4"), Row("read_lines", "bypass4x8"), scattered("read_sectors", "bypass4x8", 4),
              scattered("read_pairs", "bypass4x8", 64, 32), wide("write", "write16"), Row("write_lines", "write4"),
              scattered("write_sectors", "write4", 32), scattered("write_words", "write4", 4),
              wide("copy", "copy16x4"), Row("reduce_lines", "reduce"), scattered("reduce_words", "reduce", 4)]
    for name, sms in sm_sets(gpcs).items():
        for shape in shapes:
            yield replace(shape, name=f"l2_{shape.name}_{name}", sms=sms)
        yield replace(shapes[0], name=f"l2_shared_{name}", sms=sms, sharers=len(sms))


def hot_spots(every: list[int]) -> Iterator[Row]:
    for name, sms in (("one", every[:1]), ("all", every)):
        for kernel in ("bypass4x8", "write4", "reduce", "reduce_float", "atomic"):
            line = Row("", kernel, footprint=128, count=32, sms=sms)
            yield replace(line, name=f"hot_line_{kernel}_{name}")
            yield replace(line, name=f"hot_word_{kernel}_{name}", lane_stride=0)
            yield replace(line, name=f"hot_sector_{kernel}_{name}", lanes_log2=3)
            for size in (1, 4, 32):
                yield replace(line, name=f"hot_{size}kib_{kernel}_{name}", footprint=size * KIB)
        for kernel in ("reduce_float", "atomic"):
            yield Row(f"spread_lines_{kernel}_{name}", kernel, sms=sms)
            yield Row(f"spread_one_word_{kernel}_{name}", kernel, lane_stride=0, count=32, sms=sms)
            yield replace(scattered(f"spread_words_{kernel}_{name}", kernel, 4), sms=sms)
        yield Row(f"spread_lines_reduce_double_{name}", "reduce_double", step=256, lane_stride=8, sms=sms)


def dram_rates(every: list[int]) -> Iterator[Row]:
    shapes = [wide("read", "read16x4"), wide("write", "write16"), wide("copy", "copy16x4"),
              wide("update", "update16x4")]
    for piece in (32, 64, 128, 512):
        shapes += [scattered(f"{op}_pieces{piece}", kernel, piece, 16)
                   for op, kernel in (("read", "read16x4"), ("write", "write16"))]
    shapes += [scattered("write_words", "write4", 4), Row("write_half_sectors", "write4", step=256, lane_stride=8)]
    for shape in shapes:
        yield replace(shape, name=f"dram_{shape.name}", footprint=1024 * MIB, count=480, sms=every)
    loads = [Row("read4x1", "read4x1"), wide("read16x1", "read16x1"), wide("read16x4", "read16x4"),
             Row("copy4x1", "copy4x1"), wide("copy16x1", "copy16x1")]
    for load in loads:
        for warps in (1, 2, 4, 8, 12, 16, 24, 32):
            yield replace(load, name=f"load_{load.name}_w{warps}", warps=warps, footprint=1024 * MIB,
                          count=512 * MIB // (len(every) * warps * load.step) // 4 * 4, sms=every)
    for load in (wide("lines", "read16x4"), scattered("sectors", "read4x8", 4)):
        yield replace(load, name=f"dram_one_sm_{load.name}", footprint=1024 * MIB, count=8192, sms=every[:1])
    for warps in (1, 4, 8, 16, 32):
        yield Row(f"l2_load_bypass4x1_w{warps}", "bypass4x1", warps=warps, count=2048, sms=every)
        yield Row(f"l2_load_bypass4x8_w{warps}", "bypass4x8", warps=warps, count=2048, sms=every)


def timed_rows(gpcs: list[list[int]]) -> list[Row]:
    """With L2 warm, timed by the kernel."""
    every = sm_sets(gpcs)["all"]
    return [*l2_rates(gpcs), *hot_spots(every), *dram_rates(every)]


def cold_rows() -> Iterator[Row]:
    """Ordinary launches, which Nsight Compute measures with the caches flushed and smsim can run."""
    for op, kernel in (("read", "read16x4"), ("write", "write16"), ("copy", "copy16x4"), ("update", "update16x4")):
        for count in (4, 8, 12, 16, 24, 48):
            yield replace(wide(f"{op}_{count}", kernel), count=count, footprint=128 * MIB)
    for count in (8, 12, 16, 20):
        yield replace(wide(f"reread_{count}", "bypass16x4"), count=count, passes=4, footprint=128 * MIB)
    for kernel in ("read4x1", "copy4x1"):
        for warps in (1, 8, 32):
            yield Row(f"{kernel}_w{warps}", kernel, warps=warps, count=32, footprint=128 * MIB)
        yield Row(f"{kernel}_w64", kernel, warps=8, blocks=1056, count=32, footprint=128 * MIB)
    for piece in (4, 32, 64, 128):
        for kernel in ("read4x8", "write4", "reduce"):
            yield replace(scattered(f"{kernel}_pieces{piece}", kernel, piece), count=16, footprint=128 * MIB)
    yield Row("write_half_sectors", "write4", step=256, lane_stride=8, count=16, footprint=128 * MIB)
    for kernel in ("read4x1", "write4", "reduce", "atomic"):
        yield Row(f"{kernel}_once", kernel, warps=1, blocks=1, count=1)
    for sharers in (2, 4, 12, 132):
        for kernel in ("read4x1", "read4x8"):
            yield Row(f"shared{sharers}_{kernel}", kernel, warps=8, count=128, sharers=sharers, footprint=128 * MIB)
    yield Row("shared132_reread", "bypass4x8", warps=8, count=128, passes=8, sharers=132)


def coalescer_rows(gpcs: list[list[int]]) -> Iterator[Row]:
    """Which reads of one line merge on their way to L2. Nsight Compute counts the sectors."""
    sets = sm_sets(gpcs)
    for name, sms in sets.items():
        yield Row(f"merge_{name}", "read4x1", warps=1, sms=sms, sharers=len(sms))
    for lag in (100, 200, 400, 800, 1600, 6400):
        yield Row(f"merge_lag{lag}", "read4x8", warps=8, count=8, sms=sets["gpc_first2"], sharers=2, lag=lag)
    for warps in (1, 2, 32):
        yield Row(f"merge_one_sm_w{warps}", "bypass4x1", warps=warps, footprint=128, sms=sets["gpc_first1"])
    for name in ("gpc_first2", "gpc", "all"):
        yield Row(f"merge_hot_{name}", "bypass4x8", footprint=128, sms=sets[name])
