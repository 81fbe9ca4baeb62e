"""What must keep working: stored files of every version, and the names that users' scripts hold.

After adding a flag, a key or a parameter, pin it: PYTHONPATH=BUILD/python python3 promises_test.py
"""

import inspect
import json
import re
import shutil
import subprocess
import textwrap
import tomllib
from typing import Any

import numpy as np
import smsim
from smsim.program import PROGRAM, call
from workspace import ROOT, Workspace

STORED = ROOT / "tests/stored"
LAUNCH = STORED / "launch-1.toml"
PINS = STORED / "names.toml"
CALIBRATION = STORED / "calibration-1"
CAPTURE = ROOT / "tests/kernels/program.capture"


def commands() -> list[str]:
    return re.findall(r"^  ([a-z]+) ", call(["--help"]).split("Examples:")[0], re.MULTILINE)


def flags_of(command: str) -> set[str]:
    lines = call([command, "--help"]).split("Examples:")[0].splitlines()
    heads = [re.match(r"  (?:(-\w) \[ )?(--[-a-z]+)", line) for line in lines if "internal:" not in line]
    return {flag for head in heads if head for flag in head.groups() if flag}


def paths_in(value: object, prefix: str = "") -> set[str]:
    """Metrics and stall reasons are pinned once, by themselves."""
    if isinstance(value, list):
        return set().union(*(paths_in(each, prefix) for each in value))
    if not isinstance(value, dict) or prefix.endswith(("metrics.", "stalls.")):
        return set()
    return {path for key, each in value.items() for path in {prefix + key} | paths_in(each, f"{prefix}{key}.")}


def python_names() -> set[str]:
    names = set(smsim.__all__) | {f"Result.{field}" for field in smsim.Result.__annotations__}
    for name in smsim.__all__:
        thing = getattr(smsim, name)
        if inspect.isclass(thing):
            names |= {f"{name}.{member}" for member in vars(thing) if not member.startswith("_")}
        if name in ("Result", "Error", "InputError", "KernelFault"):
            continue
        for position, each in enumerate(inspect.signature(thing).parameters.values()):
            names.add(f"{name}({each.name})" if each.kind >= each.KEYWORD_ONLY else f"{name}({position}:{each.name})")
    return names


def all_names() -> dict[str, set[str]]:
    names = {f"flags of {command}": flags_of(command) for command in commands()}
    runs: dict[str, list[Any]] = {
        "run": ["run", LAUNCH],
        "run of a capture": ["run", CAPTURE, "--kernel=2"],
        "explain": ["explain", LAUNCH],
        "diff": ["diff", LAUNCH, LAUNCH],
        "loop": ["loop", ROOT / "tests/sim/explain/walkers.sass"],
        "validate": ["validate", STORED / "measured-1.json"],
        "published figures": ["validate", "--published", "--gpu=t4"],
        "a data sheet": ["config", "t4", "--sheet"],
    }
    for title, words in runs.items():
        names[f"JSON of {title}"] = paths_in(json.loads(call([*words, "--json=-"])))
    metrics = set(smsim.run(LAUNCH).metrics)
    return names | {
        "GPUs": {line.split()[0] for line in call(["config"]).splitlines()},
        "parameters": set(smsim.Gpu()),
        "metrics": metrics,
        "columns of run": set(call(["run", CAPTURE, "--kernel=2", "--csv=-"]).splitlines()[0].split(",")[:6]),
        "columns of energy": set(call(["run", LAUNCH, "--energy=-"]).splitlines()[0].split(",")),
        "columns of sweep": set(smsim.sweep(STORED / "study-1.toml")) - metrics,
        "columns of sensitivity": set(smsim.sensitivity(LAUNCH, only="l1.latency")),
        "Python": python_names(),
    }


class Names(Workspace):
    def test_none_has_gone(self) -> None:
        present = all_names()
        for title, pinned in tomllib.loads(PINS.read_text()).items():
            self.assertEqual(set(pinned.split()) - present[title], set(), title)

    def test_help_the_manual_page_and_completion_have_every_command_and_flag(self) -> None:
        def complete(*words: str) -> set[str]:
            script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _smsim "$1" "${@: -1}" "${@: -2:1}"'
            script += '; echo "${COMPREPLY[@]}"'
            command = ["bash", "-c", script, str(ROOT / "sim/cli/completion.bash"), str(PROGRAM)]
            return set(subprocess.check_output([*command, *words], text=True).split())

        sections = dict(re.findall(r"\.SS smsim (\w+)(.*?)\.EE", call(["--manual"]).replace("\\-", "-"), re.DOTALL))
        self.assertEqual(complete("") - {"--version", "--manual"}, {*sections})
        self.assertEqual([*sections], commands())
        for command, section in sections.items():
            self.assertRegex(section, f"(?s)Examples:.*smsim {command} ")
            long_flags = {flag for flag in flags_of(command) if flag.startswith("--")}
            self.assertEqual(complete(command, "--"), long_flags)
            self.assertLessEqual(long_flags, {*section.split()})
        self.assertEqual(complete("run", "--gpu", "h"), {"h100", "h200"})
        self.assertEqual(complete("run", "--set", ""), {key + "=" for key in smsim.Gpu()})
        self.assertEqual(complete("exec", "--", "--"), set())


class Stored(Workspace):
    def test_a_launch_file(self) -> None:
        result = smsim.run(LAUNCH, outputs=True)
        np.testing.assert_array_equal(result.outputs["y"], 6 + np.arange(64))
        np.testing.assert_array_equal(result.outputs["noise"], [487, 804, 346, 203])
        self.assertEqual(result.metrics["launch__shared_mem_config_size"], 132 << 10)

    def test_a_trace(self) -> None:
        self.assertEqual(smsim.run(STORED / "trace-2.smt").metrics, smsim.run(LAUNCH).metrics)

    def test_a_gpu(self) -> None:
        gpu = smsim.Gpu(STORED / "gpu-1.toml")
        self.assertEqual([gpu["sm_count"], gpu["register_file.banks"], gpu["register_file.reuse"]], [16, 4, False])
        self.assertEqual(("MOV" in gpu["pipes.alu.opcodes"], "MOV" in gpu["pipes.fma.opcodes"]), (False, True))

    def test_a_study(self) -> None:
        rows = smsim.sweep(STORED / "study-1.toml")
        self.assertEqual(list(rows.variant), ["plain", "plain", "slow", "slow"])
        single = smsim.run(LAUNCH, STORED / "gpu-1.toml", {"dram.latency_ns": 200, "l1.latency": 99})
        self.assertEqual(list(rows.loc[2, ["speedup", "sm__cycles_active.max"]]), [1, single.cycles])

    def test_measurements(self) -> None:
        self.assertRegex(self.smsim("validate", STORED / "measured-1.json").stdout, r"launch-1 .*1,?234.*exact")

    def test_a_calibration(self) -> None:
        self.write("my.toml.unfinished", '{"cut')  # it only saves time
        self.smsim("calibrate", "--fit-only", "--measurements", CALIBRATION, "-o", "my.toml")
        gpu = smsim.Gpu(self.folder / "my.toml")
        self.assertEqual([gpu["sm_count"], gpu["xu.latency"]], [100, 25])

    def test_a_newer_version_of_each_is_refused_by_name(self) -> None:
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)
        shutil.copytree(CAPTURE, self.folder / "capture")
        fit = "calibrate --fit-only --measurements calibration-1 -o my.toml"
        for name, command in {
            "launch-1.toml": "run launch-1.toml",
            "gpu-1.toml": "config gpu-1.toml",
            "study-1.toml": "sweep study-1.toml -o study",
            "measured-1.json": "validate measured-1.json",
            "trace-2.smt": "run trace-2.smt",
            "capture/capture.json": "run capture",
            "capture/launches/000000.json": "run capture",
            "calibration-1/benchmarks.toml": fit,
            "calibration-1/measured.json": fit,
        }.items():
            with self.subTest(name):
                path = self.folder / name
                old = path.read_bytes()
                new = re.sub(rb"(format\W+)1", rb"\g<1>99", old, count=1)
                path.write_bytes(old.replace(b"\x1a\x02", b"\x1a" + bytes([99]), 1) if name.endswith(".smt") else new)
                self.assertRegex(self.smsim(*command.split(), status=2).stderr, f"{name}.*(newer|version 99)")
                path.write_bytes(old)


if __name__ == "__main__":
    pinned = tomllib.loads(PINS.read_text()) if PINS.exists() else {}
    with PINS.open("w") as file:
        print("# Names that must stay. tests/python/promises_test.py checks them, and adds new ones.", file=file)
        for title, names in all_names().items():
            words = " ".join(sorted(names | set(pinned.get(title, "").split())))
            print(f'\n"{title}" = """\n{textwrap.fill(words, 120, break_on_hyphens=False)}\n"""', file=file)
