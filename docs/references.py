#!/usr/bin/env python3
"""references.py SMSIM [--check]: writes the pages of parameters and of counters from that program, or checks them."""

import re
import subprocess
import sys
from pathlib import Path

NOTE = "<!-- docs/references.py writes this page. -->"


def config(argument: str) -> str:
    return subprocess.check_output([sys.argv[1], "config", argument], encoding="utf-8")


def parameters() -> str:
    page = f"""# Parameters

{NOTE}
These are the keys of a [GPU's file](configuration.md), of `--set` and of a study's axes. `smsim config h100` prints
them with that GPU's values, and the source of each.
"""
    parts = ["", *re.split(r"^\[(.*)\]$", config("h100"), flags=re.MULTILINE)]
    rows: dict[str, list[str]] = {}
    for table, body in zip(parts[::2], parts[1::2], strict=True):
        for meaning, allowed, name in re.findall(
            r"^# (.*?)(?: (?:Range|Choices): (.*)\.)?\n(\w+) =", body, re.MULTILINE
        ):
            if name != "extends":
                key = f"{table}.{name}" if table else name
                rows.setdefault(table.split(".")[0] or "The chip", []).append(f"| `{key}` | {meaning} | {allowed} |\n")
    return page + "".join(
        f"\n## {title}\n\n| Key | Meaning | Allowed |\n|---|---|---|\n{''.join(rows[title])}" for title in rows
    )


def counters() -> str:
    return (
        f"# Counters\n\n{NOTE}\n`--json` and `--csv` give these, and `smsim config --counters` prints this page.\n\n"
        + config("--counters")
    )


for name, text in (("parameters.md", parameters()), ("counters.md", counters())):
    path = Path(__file__).with_name(name)
    if "--check" not in sys.argv:
        path.write_text(text, encoding="utf-8")
    elif path.read_text(encoding="utf-8") != text:
        sys.exit(f"{path} is out of date; run {sys.argv[0]} {sys.argv[1]}")
