"""One run: of a file, or of a kernel on NumPy arrays."""

import html
import json
import os
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from smsim.config import Gpu, gpu_flags
from smsim.page import Page
from smsim.program import AnyPath, InputError, KernelFault, call, flags

# Those that NumPy lacks come back as their bits.
DTYPES = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
DTYPES |= {f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)}
NARROW = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}
BITS = {"bf16": DTYPES["u16"], "e4m3": DTYPES["u8"], "e5m2": DTYPES["u8"]}

Argument = NDArray[Any] | np.generic | int | float | bytes | Mapping[str, Any] | None


@dataclass(repr=False)
class Result:
    report: dict[str, Any]
    """What --json writes."""
    summary: str
    outputs: dict[int | str, NDArray[Any]]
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


def read_outputs(source: Path, folder: Path) -> dict[int | str, NDArray[Any]]:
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
) -> Result:
    """Simulates a launch file, a capture or a trace, as `smsim run` does. `page` also makes the full report."""
    source = Path(source).absolute()
    with tempfile.TemporaryDirectory(prefix="smsim-") as scratch:
        report, buffers, web = (Path(scratch, name) for name in ("report.json", "buffers", "report.html"))
        files = flags(json=report, dump_buffers=outputs and buffers, html=page and web)
        options = flags(kernel=kernel, range=range, first=first, cold=cold, warm=warm, threads=threads)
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


def scalar(value: Argument, position: int) -> Mapping[str, Any]:
    if isinstance(value, np.generic | bytes | bool):
        return {"hex": (value if type(value) is bytes else np.asarray(value).tobytes()).hex()}
    if isinstance(value, int | float):
        return {"i32" if isinstance(value, int) else "f32": value}
    if value is None:
        return {"u64": 0}
    if isinstance(value, Mapping):
        return value
    raise InputError(f"argument {position} is a {type(value).__name__}; give a NumPy array or a scalar")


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
    **keys: Any,
) -> Result:
    """Runs a kernel of a .cubin, .cu or .ptx file on copies of the arrays in `args`.

    An int is an i32, a float an f32 and None a null pointer; a NumPy scalar keeps its type. `keys` are further keys of
    a launch file, such as `dynamic_smem`, in which the array at position 2 is the buffer `arg2`.
    """
    arrays = {position: value for position, value in enumerate(args) if isinstance(value, np.ndarray)}
    # An array that is given twice is one buffer.
    owners = {position: next(at for at in arrays if arrays[at] is array) for position, array in arrays.items()}
    with tempfile.TemporaryDirectory(prefix="smsim-") as scratch:
        file = {
            "source" if Path(code).suffix.lower() in (".cu", ".ptx") else "cubin": os.path.abspath(code),
            "kernel": kernel,
            "grid": dimensions(grid),
            "block": dimensions(block),
            "args": [
                {"buffer": f"arg{owners[at]}"} if at in arrays else scalar(arg, at) for at, arg in enumerate(args)
            ],
            "buffer": [
                save_array(arrays[at], f"arg{at}", Path(scratch, f"arg{at}")) for at in sorted({*owners.values()})
            ],
            "symbol": [
                save_array(array, name, Path(scratch, f"symbol{at}"))
                for at, (name, array) in enumerate((symbols or {}).items())
            ],
        }
        path = Path(scratch, "launch.toml")
        path.write_text(
            tomli_w.dumps({key: value for key, value in file.items() if value or key == "args"} | keys),
            encoding="utf-8",
        )
        result = run(path, gpu, settings, outputs=True, page=page, warm=warm, threads=threads)
    after = result.outputs
    result.outputs = {
        at: after[f"arg{owners[at]}"].view(array.dtype).reshape(array.shape) for at, array in arrays.items()
    }
    result.outputs |= {
        name: after[name].view(array.dtype).reshape(array.shape) for name, array in (symbols or {}).items()
    }
    return result
