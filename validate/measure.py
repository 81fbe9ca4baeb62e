"""Runs launch files on a GPU for the recording scripts, which need whole buffers as numpy arrays.

It takes only the keys that those scripts write. `smsim measure` is the tool for any other launch file.
"""
import csv
import ctypes as c
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import ml_dtypes
import numpy as np
from texture_objects import TextureObjects, listed

TYPES = {
    "i8": np.int8, "u8": np.uint8, "i16": np.int16, "u16": np.uint16, "i32": np.int32,
    "u32": np.uint32, "i64": np.int64, "u64": np.uint64, "f16": np.float16, "f32": np.float32,
    "f64": np.float64, "bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}
TENSOR_MAP_TYPES = {"u8": 0, "i8": 0, "e4m3": 0, "e5m2": 0, "u16": 1, "i16": 1, "u32": 2, "i32": 3,
                    "u64": 4, "i64": 5, "f16": 6, "f32": 7, "f64": 8, "bf16": 9}
ALIGN = 2 << 20


def is_float(type_name: str) -> bool:
    return type_name[0] not in "iu"


def splitmix64(seed: int, count: int) -> np.ndarray:
    x = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def contents(buffer: dict, folder: Path) -> np.ndarray:
    name, count, fill = buffer["type"], buffer["count"], buffer.get("fill", "zero")
    wide = np.float64 if is_float(name) else np.int64
    low, step = buffer.get("low", 0), buffer.get("step", 1)
    if fill == "file":
        return np.fromfile(folder / buffer["path"], TYPES[name], count)
    if fill == "zero":
        return np.zeros(count, TYPES[name])
    if fill == "constant":
        values = np.full(count, buffer["value"], wide)
    elif fill == "iota":
        values = low + np.arange(count, dtype=wide) * step
        if "modulo" in buffer:
            values %= buffer["modulo"]
    elif fill == "uniform":
        z, span = splitmix64(buffer.get("seed", 0), count), buffer["high"] - low
        if is_float(name) and "step" not in buffer:
            values = low + span * ((z >> np.uint64(40)).astype(wide) / 2**24)
        else:
            values = low + step * (z % np.uint64(round(span / step))).astype(wide)
    else:
        raise ValueError(f"unknown fill {fill}")
    if is_float(name) and name != "f64":
        values = values.astype(np.float32)
    return values.astype(TYPES[name])


class Driver:
    def __init__(self) -> None:
        self.lib = c.CDLL("libcuda.so.1")
        context = c.c_void_p()
        self("cuInit", 0)
        self("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self("cuCtxSetCurrent", context)

    def __call__(self, function: str, *args: object) -> None:
        if status := getattr(self.lib, function)(*args):
            raise RuntimeError(f"{function} returned {status}")


class LaunchConfig(c.Structure):
    _fields_ = [("shape", c.c_uint * 6), ("smem", c.c_uint), ("stream", c.c_void_p),
                ("attributes", c.c_void_p), ("attribute_count", c.c_uint)]


class Launch:
    def __init__(self, cuda: Driver, path: Path) -> None:
        self.cuda, self.spec = cuda, tomllib.loads(path.read_text())
        self.module, self.function, self.arena = c.c_void_p(), c.c_void_p(), c.c_uint64()
        cuda("cuModuleLoad", c.byref(self.module), str(path.parent / self.spec["cubin"]).encode())
        cuda("cuModuleGetFunction", c.byref(self.function), self.module, self.spec["kernel"].encode())
        if smem := self.spec.get("dynamic_smem"):
            cuda("cuFuncSetAttribute", self.function, 8, smem)
        buffers, symbols = self.spec.get("buffer", []), self.spec.get("symbol", [])
        self.types = {b["name"]: b["type"] for b in buffers + symbols}
        self.initial = {b["name"]: contents(b, path.parent) for b in buffers + symbols}
        sizes = [-(-self.initial[b["name"]].nbytes // ALIGN) * ALIGN for b in buffers]
        cuda("cuMemAlloc_v2", c.byref(self.arena), c.c_size_t(sum(sizes) + ALIGN))
        base = -(-self.arena.value // ALIGN) * ALIGN
        self.address = {b["name"]: base + sum(sizes[:i]) for i, b in enumerate(buffers)}
        for symbol in symbols:
            address = c.c_uint64()
            cuda("cuModuleGetGlobal_v2", c.byref(address), None, self.module, symbol["name"].encode())
            self.address[symbol["name"]] = address.value
        self.tensor_maps = {m["name"]: self.encode(m) for m in self.spec.get("tensor_map", [])}
        self.textures = TextureObjects(cuda, self.spec, self.address)
        self.args = self.arguments(self.spec.get("args", []))

    def encode(self, tiles: dict) -> bytes:
        if unknown := set(tiles) - {"name", "buffer", "dims", "strides", "box", "swizzle"}:
            raise ValueError(f"only `smsim measure` takes a tensor map's {sorted(unknown)}")
        storage = c.create_string_buffer(256)
        aligned, rank = -(-c.addressof(storage) // 128) * 128, len(tiles["dims"])
        self.cuda("cuTensorMapEncodeTiled", c.c_void_p(aligned), TENSOR_MAP_TYPES[self.types[tiles["buffer"]]],
                  rank, c.c_void_p(self.address[tiles["buffer"]]), (c.c_uint64 * 5)(*tiles["dims"]),
                  (c.c_uint64 * 5)(*tiles.get("strides", [])), (c.c_uint32 * 5)(*tiles["box"]),
                  (c.c_uint32 * 5)(*[1] * rank), 0, [0, 32, 64, 128].index(tiles.get("swizzle", 0)), 0, 0)
        return c.string_at(aligned, 128)

    def argument(self, entry: dict) -> bytes:
        if "buffer" in entry:
            return (self.address[entry["buffer"]] + entry.get("offset", 0)).to_bytes(8, "little")
        (kind, value), = (item for item in entry.items() if item[0] != "at")
        if kind == "struct":
            packed = b""
            for member in sorted(value, key=lambda m: m["at"]):
                packed = packed.ljust(member["at"], b"\0") + self.argument(member)
            return packed
        if kind in self.textures.handles:
            return self.textures.handles[kind][value].to_bytes(8, "little")
        if kind == "tensor_map":
            return self.tensor_maps[value]
        return bytes.fromhex(value) if kind == "hex" else np.array(value, TYPES[kind]).tobytes()

    def arguments(self, entries: list[dict]) -> list[bytes]:
        offset, size = c.c_size_t(), c.c_size_t()
        wanted: list[int] = []
        query = self.cuda.lib.cuFuncGetParamInfo
        while not query(self.function, c.c_size_t(len(wanted)), c.byref(offset), c.byref(size)):
            wanted.append(size.value)
        if len(wanted) != len(entries):
            raise ValueError(f"the kernel takes {len(wanted)} parameters, not {len(entries)}")
        args = [self.argument(entry).ljust(padded if "struct" in entry else 0, b"\0")
                for entry, padded in zip(entries, wanted, strict=True)]
        if wanted != [len(a) for a in args]:
            raise ValueError(f"the kernel takes parameters of {wanted} bytes, not {[len(a) for a in args]}")
        return args

    def run(self) -> None:
        for name, data in self.initial.items():
            self.cuda("cuMemcpyHtoD_v2", c.c_uint64(self.address[name]), c.c_void_p(data.ctypes.data),
                      c.c_size_t(data.nbytes))
        self.textures.fill_arrays()
        self.cuda("cuCtxSynchronize")
        grid, block, cluster = ((listed(self.spec.get(k, [])) + [1, 1, 1])[:3] for k in ("grid", "block", "cluster"))
        # Each CUlaunchAttribute is 18 words: its id, padding and value.
        cooperative = [2, 0, int(self.spec.get("cooperative", False))] + [0] * 15
        attributes = (c.c_uint * 36)(*cooperative, 4, 0, *cluster)
        config = LaunchConfig((c.c_uint * 6)(*grid, *block), self.spec.get("dynamic_smem", 0), None,
                              c.addressof(attributes), 1 + ("cluster" in self.spec))
        held = [c.create_string_buffer(a, len(a)) for a in self.args]
        pointers = (c.c_void_p * len(held))(*map(c.addressof, held))
        self.cuda("cuLaunchKernelEx", c.byref(config), self.function, pointers, None)
        deadline = time.monotonic() + 5
        while self.cuda.lib.cuStreamQuery(None) == 600:
            if time.monotonic() > deadline:
                raise TimeoutError("the kernel did not end in 5 s")
        self.cuda("cuCtxSynchronize")

    def read(self) -> dict[str, np.ndarray]:
        self.textures.read_surfaces()
        after = {name: np.empty_like(data) for name, data in self.initial.items()}
        for name, data in after.items():
            self.cuda("cuMemcpyDtoH_v2", c.c_void_p(data.ctypes.data), c.c_uint64(self.address[name]),
                      c.c_size_t(data.nbytes))
        return after

    def close(self) -> None:
        self.textures.close()
        self.cuda("cuMemFree_v2", self.arena)
        self.cuda("cuModuleUnload", self.module)


def count_launches(command: list[str | Path], metrics: list[str]) -> list[dict[str, float]]:
    """Nsight Compute's counters of each launch that `command` gets to make."""
    with tempfile.NamedTemporaryFile("r") as log:
        subprocess.run(["ncu", "--clock-control", "none", "--cache-control", "all", "--csv", "--page", "raw",
                        "--print-units", "base", "--log-file", log.name, "--metrics", ",".join(metrics), *command])
        lines = log.readlines()
    sys.stderr.writelines(line for line in lines if line.startswith("==ERROR=="))
    rows = list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]
    return [{m: float(row[m].replace(",", "")) for m in metrics if row.get(m, "")[:1].isdigit()} for row in rows]


def profile(paths: list[Path], metrics: list[str], repeats: int) -> list[dict[str, float]]:
    rows = count_launches([sys.executable, __file__, str(repeats), *paths], metrics)
    if len(rows) != len(paths) * repeats:
        raise RuntimeError(f"ncu profiled {len(rows)} of {len(paths) * repeats} launches")
    return rows


def gpu_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).strip()


def repeat(paths: list[Path], repeats: int) -> None:
    """What `profile` has ncu run."""
    cuda = Driver()
    for path in paths:
        launch = Launch(cuda, path)
        for _ in range(repeats):
            launch.run()
        launch.close()


if __name__ == "__main__":
    repeat([Path(name) for name in sys.argv[2:]], int(sys.argv[1]))
