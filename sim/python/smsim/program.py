"""The simulator's program, which lies inside this package."""

import functools
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w

AnyPath = str | os.PathLike[str]

PROGRAM = Path(__file__).parent / "bin" / "smsim"
WARNING = "smsim: warning: "


class Error(Exception):
    """Whatever smsim fails with."""


class InputError(Error, ValueError):
    """A file, key or value that cannot be used."""


class KernelFault(Error):
    """The simulated kernel faulted, trapped or deadlocked."""

    kernels: Sequence[dict[str, Any]] = ()
    """Of a capture, every launch's entry. Those that failed have an `error`."""


@functools.cache
def packaged_nvdisasm() -> dict[str, str]:
    for package in metadata.distributions(name="nvidia-cuda-nvdisasm"):
        for file in package.files or []:
            if file.name == "nvdisasm":
                return {"SMSIM_NVDISASM": str(file.locate())}
    return {}


def environment() -> dict[str, str]:
    return packaged_nvdisasm() | dict(os.environ)


def conclude(status: int, stderr: str, accepted: Container[int] = (0,)) -> None:
    """Turns what the program said into warnings and an exception. The rest is a kernel's printf."""
    reason = f"smsim ended with status {status}"
    if status != 0 and (last := re.search(r"^smsim: (?!warning: )", stderr, re.MULTILINE)):
        stderr, reason = stderr[: last.start()], stderr[last.end() :].rstrip()
    for line in stderr.splitlines(keepends=True):
        if line.startswith(WARNING):
            warnings.warn(line.removeprefix(WARNING).rstrip(), stacklevel=4)
        else:
            sys.stderr.write(line)
    if status not in accepted:
        raise {1: KernelFault, 2: InputError}.get(status, Error)(reason)


def call(arguments: Sequence[AnyPath], stdin: str = "", accepted: Container[int] = (0,)) -> str:
    done = subprocess.run([PROGRAM, *arguments], input=stdin, capture_output=True, errors="replace", env=environment())
    conclude(done.returncode, done.stderr, accepted)
    return done.stdout


def plain_toml(keys: Mapping[str, Any]) -> str:
    """Takes paths and NumPy's values too, and leaves out a key whose value is None."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): plain(each) for key, each in value.items() if each is not None}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return plain(value.tolist())
        return [plain(each) for each in value] if isinstance(value, Iterable) and not isinstance(value, str) else value

    try:
        return tomli_w.dumps(plain(keys))
    except TypeError as error:
        raise InputError(str(error)) from None


def flags(**values: object) -> list[str]:
    """None and False give nothing, and True a switch."""
    given = {name.replace("_", "-"): value for name, value in values.items() if value is not None}
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items() if value is not False
    ]
