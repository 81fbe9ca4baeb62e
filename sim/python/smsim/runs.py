"""One run: of a file, or of a kernel on NumPy arrays."""

import html
import json
import os
import re
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smsim.config import Gpu, gpu_flags
from smsim.page import Page
from smsim.program import AnyPath, InputError, KernelFault, call, flags, plain_toml

# Those that NumPy lacks come back as their bits.
DTYPES = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
DTYPES |= {f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)}
NARROW = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}
BITS = {"bf16": DTYPES["u16"], "e4m3": DTYPES["u8"], "e5m2": DTYPES["u8"]}

Member = NDArray[Any] | np.generic | int | float | bytes | Mapping[str, Any] | None
Argument = Member | tuple[Member, ...]
# Of an argument, or of an argument and its member.
Position = int | tuple[int, int]


@dataclass(repr=False)
class Result:
    report: dict[str, Any]
    """What --json writes."""
    summary: str
    outputs: dict[Position | str, NDArray[Any]]
    """The memory after the kernel: arguments by their position, and a launch file's buffers by name."""
    page: Page | None = None

    @property
    def kernels(self) -> list[dict[str, Any]]:
        return self.report["kernels"]

    @property
    def metrics(self) -> dict[str, float]:
        """Of the only kernel."""
        if len(self.kernels) != 1:
            raise InputError(f"the run has {len(self.kernels)} kernels; take the metrics of each from `kernels`")
        return self.kernels[0]["metrics"]

    @property
    def cycles(self) -> int:
        """Of all kernels together."""
        return sum(kernel["metrics"]["sm__cycles_active.max"] for kernel in self.kernels)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return self.page._repr_html_() if self.page else f"<pre>{html.escape(self.summary)}</pre>"


def read_outputs(source: Path, folder: Path) -> dict[Position | str, NDArray[Any]]:
    """A capture does not know its types, and gives bytes. Where it has several launches, each has a folder."""
    file = {} if source.is_dir() else tomllib.loads(source.read_text(encoding="utf-8-sig"))
    types = {each["name"]: each["type"].lower() for each in file.get("buffer", []) + file.get("symbol", [])}
    paths = {str(path.relative_to(folder)).removesuffix(".bin"): path for path in sorted(folder.rglob("*.bin"))}
    return {name: np.fromfile(path, (DTYPES | BITS)[types.get(name, "u8")]) for name, path in paths.items()}


def run(
    source: AnyPath,
    gpu: Gpu | AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    outputs: bool = False,
    page: bool = False,
    kernel: int | str | None = None,
    range: str | None = None,
    first: int | None = None,
    cold: bool = False,
    warm: bool = False,
    threads: int | None = None,
    sample: bool = False,
    cubin: AnyPath | None = None,
    limits: Mapping[str, float] | None = None,
    energy: AnyPath | None = None,
    energy_interval: int | None = None,
    timeline: AnyPath | None = None,
    sms: int | str | None = None,
    cycles: str | None = None,
    source_dirs: AnyPath | Sequence[AnyPath] = (),
) -> Result:
    """Simulates a launch file, a capture or a trace, as `smsim run` does. `page` also makes the full report.

    The keywords from `kernel` on are the command's flags; `limits` stands for --limit, and `source_dirs` for --source.
    """
    source = Path(source).absolute()
    with tempfile.TemporaryDirectory(prefix="smsim-") as scratch:
        report, buffers, web = (Path(scratch, name) for name in ("report.json", "buffers", "report.html"))
        files = flags(json=report, dump_buffers=buffers if outputs else None, html=web if page else None)
        options = flags(kernel=kernel, range=range, first=first, cold=bool(cold), warm=bool(warm), threads=threads)
        options += flags(sample=bool(sample), cubin=cubin, energy=energy, energy_interval=energy_interval)
        options += flags(timeline=timeline, sms=sms, cycles=cycles)
        options += [f"--limit={name}={most}" for name, most in (limits or {}).items()]
        folders = [source_dirs] if isinstance(source_dirs, str | os.PathLike) else source_dirs
        options += [f"--source={folder}" for folder in folders]
        try:
            summary = call(["run", source, *gpu_flags(gpu, settings), *files, *options])
        except KernelFault as fault:
            # The other launches of a capture have run.
            fault.kernels = json.loads(report.read_bytes())["kernels"] if report.exists() else []
            for each in fault.kernels:
                if "error" in each:
                    fault.add_note(f"launch {each['index']}: {each['error']}")
            raise
        arrays = read_outputs(source, buffers) if outputs else {}
        return Result(json.loads(report.read_bytes()), summary, arrays, Page(web) if page else None)


def save_array(array: NDArray[Any], name: str, path: Path) -> dict[str, Any]:
    if array.dtype.hasobject or not array.dtype.isnative or array.size == 0:
        raise InputError(f"{name} must hold some values, as plain bytes in this machine's order")
    array.tofile(path)
    kind = NARROW.get(array.dtype.name) or next((key for key, dtype in DTYPES.items() if dtype == array.dtype), None)
    return {
        "name": name,
        "type": kind or "u8",
        "count": array.size if kind else array.nbytes,
        "fill": "file",
        "path": path.name,
    }


def scalar(value: object, position: Position) -> Mapping[str, Any]:
    # A member must have a type, from which its offset follows.
    if isinstance(position, tuple) and isinstance(value, np.generic | bool):
        bits = np.asarray(value)
        if bits.dtype.kind not in "cSUV" and bits.itemsize <= 8:
            return {f"i{8 * bits.itemsize}": bits.view(f"i{bits.itemsize}").item()}
    if isinstance(value, np.generic | bytes | bool):
        return {"hex": (value if type(value) is bytes else np.asarray(value).tobytes()).hex()}
    if isinstance(value, int | float):
        return {"i32" if isinstance(value, int) else "f32": value}
    if value is None:
        return {"u64": 0}
    if isinstance(value, Mapping):
        return value
    raise InputError(f"argument {position} is a {type(value).__name__}; give a NumPy array, a scalar or a flat tuple")


def arrays_in(args: Sequence[Argument]) -> dict[Position, NDArray[Any]]:
    values: dict[Position, object] = {at: arg for at, arg in enumerate(args)}
    for at, arg in enumerate(args):
        if isinstance(arg, tuple):
            values |= {(at, place): member for place, member in enumerate(arg)}
    return {position: value for position, value in values.items() if isinstance(value, np.ndarray)}


def buffer_at(position: Position) -> str:
    return f"arg{position}" if isinstance(position, int) else f"arg{position[0]}.{position[1]}"


def entry(value: object, position: Position, buffers: Mapping[Position, str]) -> Mapping[str, Any]:
    if isinstance(value, tuple) and isinstance(position, int):
        return {"struct": [entry(member, (position, at), buffers) for at, member in enumerate(value)]}
    return {"buffer": buffers[position]} if position in buffers else scalar(value, position)


def in_callers_terms(error: InputError, path: Path) -> InputError:
    """The caller never sees the launch file, and Python's numbers have no sizes."""
    message = re.sub(rf"^{re.escape(str(path))}:\d+: ", "", str(error))
    if re.match(r"argument \d+ of \d+ is [48] bytes", message):
        message += "; an int or a float is 4 bytes, and a NumPy scalar such as np.int64(n) keeps its size"
    return InputError(message)


def dimensions(shape: int | Sequence[int]) -> list[int]:
    return np.atleast_1d(shape).tolist()


def launch(
    code: AnyPath,
    kernel: str,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Argument] = (),
    gpu: Gpu | AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    symbols: Mapping[str, NDArray[Any]] | None = None,
    page: bool = False,
    warm: bool = False,
    threads: int | None = None,
    limits: Mapping[str, float] | None = None,
    timeline: AnyPath | None = None,
    sms: int | str | None = None,
    cycles: str | None = None,
    **keys: Any,
) -> Result:
    """Runs a kernel of a .cubin, .cu or .ptx file on copies of the arrays in `args`.

    An int is an i32, a float an f32 and None a null pointer; a NumPy scalar keeps its type, and a tuple is a struct.
    `keys` are further keys of a launch file, such as `dynamic_smem`, in which the array at position 2 is the buffer
    `arg2`.
    """
    arrays = arrays_in(args)
    # An array that is given twice is one buffer.
    buffers = {
        position: buffer_at(next(at for at in arrays if arrays[at] is array)) for position, array in arrays.items()
    }
    contents = {buffers[at]: array for at, array in arrays.items()}
    with tempfile.TemporaryDirectory(prefix="smsim-") as scratch:
        file = {
            "source" if Path(code).suffix.lower() in (".cu", ".ptx") else "cubin": os.path.abspath(code),
            "kernel": kernel,
            "grid": dimensions(grid),
            "block": dimensions(block),
            "args": [entry(arg, at, buffers) for at, arg in enumerate(args)],
            "buffer": [save_array(array, name, Path(scratch, name)) for name, array in contents.items()],
            "symbol": [
                save_array(array, name, Path(scratch, f"symbol{at}"))
                for at, (name, array) in enumerate((symbols or {}).items())
            ],
        }
        path = Path(scratch, "launch.toml")
        path.write_text(
            plain_toml({key: value for key, value in file.items() if value or key == "args"} | keys),
            encoding="utf-8",
        )
        options: dict[str, Any] = {"warm": warm, "threads": threads, "limits": limits, "timeline": timeline}
        options |= {"sms": sms, "cycles": cycles}
        try:
            result = run(path, gpu, settings, outputs=True, page=page, **options)
        except InputError as error:
            raise in_callers_terms(error, path) from None
    after = result.outputs
    result.outputs = {at: after[buffers[at]].view(array.dtype).reshape(array.shape) for at, array in arrays.items()}
    result.outputs |= {
        name: after[name].view(array.dtype).reshape(array.shape) for name, array in (symbols or {}).items()
    }
    return result
