"""Random tensor maps and coordinates, as rows of the table that copies.cu reads."""
import math
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass

LOAD, LOAD_PIXELS, STORE, STORE_PIXELS, REDUCE, REDUCE_BULK = range(6)
U8, U16, U32, S32, U64, S64, F16, F32, F32_FTZ, F64, BF16 = range(11)
ELEMENT_BYTES = [1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2]
WINDOW_BYTES = 8192
TENSOR_BYTES = 1 << 18


@dataclass
class Copy:
    kind: int
    element: int
    sizes: list[int]
    box: list[int]
    steps: list[int]
    at: list[int]
    swizzle: int = 0
    interleave: int = 0
    nan_fill: bool = False
    tf32: bool = False
    variant: int = -1
    padding: int = 0
    shared_offset: int = 0
    pixels: int = 0
    corners: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
    offsets: tuple[int, ...] = ()

    def strides(self) -> list[int]:
        """In bytes, of the dimensions after the first; the last is the tensor's whole size."""
        unit = max(self.interleave, 16)
        strides = [-(-self.sizes[0] * (self.interleave or ELEMENT_BYTES[self.element]) // unit) * unit + self.padding]
        for size in self.sizes[1:]:
            strides.append(strides[-1] * size)
        return strides

    def fits(self) -> bool:
        rows = self.pixels or math.prod(self.box[1:])
        row_bytes = self.box[0] * (self.interleave or ELEMENT_BYTES[self.element])
        return (rows * max(row_bytes, self.swizzle) + self.shared_offset <= WINDOW_BYTES
                and self.strides()[-1] <= (TENSOR_BYTES if self.kind <= LOAD_PIXELS else WINDOW_BYTES) - 64)

    def packed(self) -> bytes:
        def fields(values: list[int] | tuple[int, ...], bits: int) -> int:
            return sum(value % (1 << bits) << bits * i for i, value in enumerate(values))

        def padded(values: list[int] | tuple[int, ...], count: int) -> list[int]:
            return [*values, *[0] * (count - len(values))]

        rank = len(self.sizes)
        form = (bool(self.pixels) | rank - 1 << 4 | self.element << 7 | self.interleave // 16 << 11
                | [0, 32, 64, 128].index(self.swizzle) << 13 | self.nan_fill << 15 | self.tf32 << 16)
        outer = fields([size - 1 for size in self.box[1:]], 8)
        if self.pixels:
            outer = fields([fields(corner, 16 // (rank - 2)) for corner in self.corners], 16)
        words = [32, 0, form, *padded([stride >> 4 for stride in self.strides()[:-1]], 4), 0,
                 *padded([size - 1 for size in self.sizes], 5),
                 fields([step - 1 for step in self.steps], 3) | self.box[0] - 1 << 24, outer, max(self.pixels - 1, 0)]
        return struct.pack("<20I5i4H20x", *words, self.kind, rank if self.variant < 0 else self.variant,
                           self.shared_offset, 2048, *padded(self.at, 5), *padded(self.offsets, 4))


def tiled(rng: random.Random, kind: int, rank: int = 0, element: int = -1, narrow: bool = False) -> Copy:
    rank = rank or rng.randint(1, 5)
    element = rng.randrange(11) if element < 0 else element
    swizzle = rng.choice([32, 64, 128] if narrow else [0, 32, 64, 128])
    per_chunk = 16 // ELEMENT_BYTES[element]
    chunks = rng.randint(1, swizzle // 16 - 1) if narrow else swizzle // 16 or rng.randint(1, 9)
    box = [chunks * per_chunk] + [rng.randint(1, 24 // rank) for _ in range(rank - 1)]
    sizes = [rng.randint(size // 2 + 1, 2 * size + 1) for size in box]
    least = -1 if kind == LOAD else 0
    at = [rng.randint(least, sizes[0] // per_chunk // 2) * per_chunk] + [rng.randint(least, s // 2) for s in sizes[1:]]
    steps = [rng.choice([1, 1, 1, 2, 3]) for _ in box]
    return Copy(kind, element, sizes, box, steps, at, swizzle, nan_fill=element >= F16 and rng.random() < 0.5,
                tf32=element in (F32, F32_FTZ) and rng.random() < 0.5, padding=rng.choice([0, 32]),
                shared_offset=128 * rng.randrange(9))


def interleaved(rng: random.Random, kind: int) -> Copy:
    copy = tiled(rng, kind, rng.randint(3, 5))
    copy.interleave = rng.choice([16, 32])
    copy.swizzle = 32 if copy.interleave == 32 else rng.choice([0, 0, 32, 64, 128])
    copy.box[0] = 16 // ELEMENT_BYTES[copy.element] * rng.randint(1, 2)
    copy.sizes[0] = rng.randint(2, 2 * copy.box[0])
    copy.at[0] = rng.randint(-1 if kind == LOAD else 0, copy.sizes[0] // 2)
    return copy


def im2col(rng: random.Random, kind: int) -> Copy:
    copy = tiled(rng, kind, rng.randint(3, 5))
    spatial = len(copy.sizes) - 2
    loads = kind == LOAD_PIXELS
    copy.sizes[1:] = [rng.randint(3, 3 + 6 // spatial) for _ in range(spatial)] + [rng.randint(1, 3)]
    lower = tuple(rng.randint(-2 if loads else 0, 1) for _ in range(spatial))
    upper = tuple(rng.randint(-1, 2 if loads else 0) for _ in range(spatial))
    copy.corners = (lower, upper)
    copy.at = [max(copy.at[0], 0), *(rng.randrange(low, size + up) for low, size, up in
                                     zip(lower, copy.sizes[1:], upper, strict=False)), rng.randrange(copy.sizes[-1])]
    copy.offsets = tuple(rng.randint(0, 2) for _ in range(spatial))
    copy.pixels = rng.randint(1, 56)
    return copy


REDUCTIONS = ([(0, element) for element in (U32, S32, U64, F16, F32, F32_FTZ, F64, BF16)]
              + [(operation, element) for operation in (1, 2) for element in (U32, S32, U64, S64, F16, BF16)]
              + [(3, U32), (4, U32)] + [(operation, element) for operation in (5, 6, 7) for element in (U32, U64)])


def reduction(rng: random.Random, index: int) -> Copy:
    operation, element = REDUCTIONS[index % len(REDUCTIONS)]
    copy = tiled(rng, REDUCE, 2, element)
    copy.variant = operation
    return copy


def bulk_reduction(rng: random.Random, index: int) -> Copy:
    copy = tiled(rng, REDUCE_BULK)
    copy.variant = index
    return copy


GROUPS: dict[str, tuple[int, Callable[[random.Random, int], Copy]]] = {
    "loads": (96, lambda rng, _: tiled(rng, LOAD)),
    "stores": (64, lambda rng, _: tiled(rng, STORE)),
    "reductions": (2 * len(REDUCTIONS), reduction),
    "bulk_reductions": (19, bulk_reduction),
    "narrow_boxes": (32, lambda rng, index: tiled(rng, STORE if index % 4 == 0 else LOAD, narrow=True)),
    "im2col_loads": (96, lambda rng, _: im2col(rng, LOAD_PIXELS)),
    "im2col_stores": (32, lambda rng, _: im2col(rng, STORE_PIXELS)),
    "interleaved_loads": (64, lambda rng, _: interleaved(rng, LOAD)),
    "interleaved_stores": (24, lambda rng, _: interleaved(rng, STORE)),
}


def copies(group: str) -> list[Copy]:
    count, make = GROUPS[group]
    rng = random.Random(group)
    chosen: list[Copy] = []
    while len(chosen) < count:
        if (copy := make(rng, len(chosen))).fits():
            chosen.append(copy)
    return chosen
