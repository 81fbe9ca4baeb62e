"""Sweeps and sensitivities, as pandas DataFrames."""

from __future__ import annotations

import glob
import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smsim.cluster import delegate
from smsim.config import Gpu, gpu_flags
from smsim.program import AnyPath, InputError, call, conclude, flags, plain_toml

if TYPE_CHECKING:
    import pandas
    from distributed import Client

SOME_FAILED = 1


def read_table(csv: Path | io.StringIO) -> pandas.DataFrame:
    import pandas  # it takes longer to import than many kernels to run

    texts = ["input", "kernel", "variant", "gpu", "error", "command"]
    table = pandas.read_csv(
        csv, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""], float_precision="round_trip"
    )
    for column in table.columns.intersection(texts):
        # The quote is there for spreadsheets.
        table[column] = table[column].fillna("").str.replace(r"^'(?=[-=+@\t\r])", "", regex=True)
    return table.copy()  # in one piece: pandas warns of adding a column to one read in hundreds


def write_study(study: Mapping[str, Any], path: Path) -> Path:
    keys = {key: value for key, value in study.items() if value is not None}
    here = glob.escape(os.getcwd())
    for key in keys.keys() & {"inputs", "gpu"}:
        names = [keys[key]] if isinstance(keys[key], str | os.PathLike | Gpu) else list(keys[key])
        if any(isinstance(name, Gpu) for name in names):
            raise InputError("a study takes a GPU's name or file; see Gpu.save")
        if key == "gpu":
            keys[key] = [os.path.abspath(name) if os.path.isfile(name) else name for name in names]
        else:
            keys[key] = [os.path.abspath(name) if os.path.exists(name) else os.path.join(here, name) for name in names]
    path.write_text(plain_toml(keys), encoding="utf-8")
    return path


def sweep(
    study: AnyPath | Mapping[str, Any],
    folder: AnyPath | None = None,
    *,
    client: Client | None = None,
    threads: int | None = None,
) -> pandas.DataFrame:
    """Runs a study, given as a file or as its keys, here or on a Dask cluster. A point that fails has an `error`.

    `folder` keeps the results and the plots, and what it holds is not run again. A cluster needs one that it shares.
    """
    if client is not None and (folder is None or threads is not None):
        raise InputError("with a client, give a folder that its workers share, and no threads")
    with tempfile.TemporaryDirectory(prefix="smsim-") as scratch:
        file = write_study(study, Path(scratch, "study.toml")) if isinstance(study, Mapping) else Path(study).absolute()
        folder = Path(scratch if folder is None else folder).absolute()
        arguments = [str(file), *flags(output=folder, threads=threads)]
        if client is None:
            call(["sweep", *arguments], accepted=(0, SOME_FAILED))
        else:
            with open(Path(scratch, "stderr"), "w+", errors="replace") as stderr:
                status = delegate(arguments, client, stderr).returncode
                stderr.seek(0)
                conclude(status, stderr.read(), (0, SOME_FAILED))
        return read_table(folder / "results.csv")


def sensitivity(
    sources: AnyPath | Sequence[AnyPath],
    gpu: Gpu | AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    only: str | Sequence[str] = (),
    compare: str | None = None,
    factor: float | None = None,
    kernel: int | str | None = None,
    range: str | None = None,
    first: int | None = None,
    cold: bool = False,
    warm: bool = False,
    threads: int | None = None,
) -> pandas.DataFrame:
    """Ranks the parameters by how much each moves the kernels, as `smsim sensitivity` does."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    options = flags(csv="-", compare=compare, factor=factor, threads=threads)
    options += flags(kernel=kernel, range=range, first=first, cold=bool(cold), warm=bool(warm))
    options += [f"--only={pattern}" for pattern in ([only] if isinstance(only, str) else only)]
    return read_table(
        io.StringIO(call(["sensitivity", *map(os.path.abspath, paths), *gpu_flags(gpu, settings), *options]))
    )
