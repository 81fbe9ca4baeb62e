"""A GPU's parameters."""

import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from smsim.program import AnyPath, call


def spell(value: Any) -> str:
    """As --set takes it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {list(names)!r}" for key, names in value.items()) + "}"
    value = value.tolist() if hasattr(value, "tolist") else value
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A mapping is a table of further keys, unless it changes a list."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and not value.keys() & {"add", "remove"}:
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def set_flags(settings: Mapping[str, Any] | None) -> list[str]:
    return [f"--set={key}={spell(value)}" for key, value in dotted(settings or {})]


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and "value" not in value:
            yield from flatten(value, f"{prefix}{key}.")
        elif prefix or key not in ("format", "extends"):
            yield prefix + key, value["value"] if isinstance(value, dict) else value


class Gpu(Mapping[str, Any]):
    """A built-in GPU or a file, with changes. Its keys are those of `smsim config`. A bad change is refused at once."""

    def __init__(self, base: AnyPath = "h100", changes: Mapping[str, Any] | None = None) -> None:
        self.base = os.path.abspath(base) if os.path.isfile(base) else os.fspath(base)
        self.changes: dict[str, Any] = {}
        self.update(changes or {})

    def update(self, changes: Mapping[str, Any]) -> None:
        """Makes several changes at once, as for values that only fit together."""
        self._text = call(["config", self.base, *set_flags(self.changes), *set_flags(changes)])
        self._values = dict(flatten(tomllib.loads(self._text)))
        # A list is kept as it now is, for the next `add` or `remove` to build on.
        self.changes |= {key: self[key] if isinstance(value, Mapping) else value for key, value in dotted(changes)}

    def save(self, path: AnyPath) -> None:
        """Writes a file that --gpu and a study take."""
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(suffix=".tmp", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_text(self._text, encoding="utf-8")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Gpu({self.base!r}, {self.changes!r})"


def gpu_flags(gpu: Gpu | AnyPath | None, settings: Mapping[str, Any] | None) -> list[str]:
    if isinstance(gpu, Gpu):
        return [f"--gpu={gpu.base}", *set_flags(gpu.changes), *set_flags(settings)]
    return ([] if gpu is None else [f"--gpu={os.fspath(gpu)}"]) + set_flags(settings)
