"""Runs the commands that the manual and --help show, on small stand-ins for the files that they name."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from promises_test import CAPTURE, STORED, commands
from smsim.program import PROGRAM, call
from workspace import ROOT, SAXPY, Workspace

BUILD = PROGRAM.resolve().parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

NOT_RUN = {
    "needs a GPU": r"smsim (capture|measure)|calibrate (-o|--measure-only)|# (on|needs) (a|the) (Hopper )?GPU(;|$)"
    r"|^make |validate cold|^cd validate/microbench|score_(libraries|programs)|special_functions/fit",
    "needs a cluster": r"--dask|SLURMCluster",
    "needs another's tool": r"cuobjdump|triton|accel-sim\.out|fit_energy.py fit",
    "is the build, or a step of CI": r"^(\./setup|cmake|pip |\(cd build|\.ci/)|highest_slot",
    "writes the project's files": r"generate(_tensor)?\.py|references\.py|regenerate\.py",
    "has a test of its own, at a reduced size": r"architectures\.py|fix_savings|loop_cycles|--fit-only"
    r"|fit_energy.py check|replay_sequences|also_run_disabled|fuzz\.py",
}
NEEDS_TOOLKIT = r"nvcc|smsim exec|twelfth|flip|padded\.|bench\.py"

SMALLER = {
    r"smsim validate(?! my_kernels| --published)( apps| held_out)?( --only gemm)?": (
        "smsim validate fixes --only logistic_fixed"
    ),
    r"--published(?! --gpu)": "--published --gpu t4",
    r"(smsim sensitivity \S+)\s*(#.*)?$": r"\1 --only l1.latency",
    r"--only l2 ": "",
    r"^(?:python3 )?validate/(\S+\.py)": rf"{sys.executable} '{ROOT}/validate/\1'",
    r"assemble plan": "assemble plan ^turn/blocks",
    r"/tmp/cases": "cases",
    r"wgmma/rate": "wgmma/rate/sparse_ss256_x8",
    r"text_cost.py.*": r"\g<0> --only sync_ballot_w1",
    r"benchmark_threads.py.*": r"\g<0> --only reduce_sum",
    r"benchmark.py' (\S+).*": r"benchmark.py' \1 --cpu-time --only reduce_sum",
    r"docs/studies/reuse.toml": "banks.toml",
    r"--range forward": "--range module",
    r"-arch=sm_90 (traces/samples/transpose|gemm).cu -o": "-arch=sm_90 program.cu -o",
    r"gemm.cubin( --kernel sgemm)?": "gemm.cubin --kernel sgemm_blocked",
    r"--at 0x4a0": "--at 0x5a0",
    r" \| grep .*": "",
    r"build(-test)?/": f"{BUILD}/",
    r"--kernel 12 -o twelfth -- ./solver": "--kernel 0 -o twelfth -- ./gemm",
}

PROGRAM_SOURCE = "__global__ void nothing() {}\nint main() { nothing<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"


def blocks(page: Path) -> Iterator[tuple[str, str, str]]:
    """The paragraph before, the language and the text."""
    yield from re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)


class Manual(Workspace):
    def setUp(self) -> None:
        super().setUp()
        self.environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        self.toolkit = bool(shutil.which("nvcc")) and (BUILD / "runtime/libcudart.so.13").exists()
        self.done: set[str] = set()
        for folder in ("kernels", "traces/samples", "validate/reference/apps", "my_kernels"):
            (self.folder / folder).mkdir(parents=True)
        for name in ("saxpy", "naive", "padded", "kernels/a", "traces/samples/saxpy"):
            self.saxpy(f"{name}.toml", 2)
        for name in ("conv2d", "sgemm"):
            self.saxpy(f"validate/reference/apps/{name}.toml", 2)
        self.write("my.toml", "extends = 'h100'")
        self.write("banks.toml", "inputs = ['saxpy.toml']\naxes.register_file.banks = [2, 4]")
        self.write("gemm.cu", "__global__ void gemm() {}")
        self.smsim("trace", "saxpy.toml", "-o", "saxpy.smt")
        self.smsim("convert", "saxpy.smt", "--to=accel-sim", "-o", "traces")
        self.write("traces/kernelslist.g", "kernel-1.traceg\n" * 4)
        self.write("program.cu", PROGRAM_SOURCE)
        self.write("my_kernels/launch-1.toml", (STORED / "launch-1.toml").read_text().replace("../..", str(ROOT)))
        shutil.copy(STORED / "measured-1.json", self.folder / "my_kernels/measured.json")
        for name in ("saxpy.cubin", "traces/samples/saxpy.cubin", "app.sm_80.cubin"):
            shutil.copy(SAXPY, self.folder / name)
        (self.folder / "step").symlink_to(CAPTURE)
        (self.folder / "validate/measured").symlink_to(ROOT / "validate/measured")

    def restore_gemm(self) -> None:
        """Some commands write these."""
        self.shrunk("reference/apps/sgemm_blocked", 128, 16, grid=[1]).rename(self.folder / "gemm.toml")
        shutil.copy(ROOT / "validate/reference/apps/sgemm.cubin", self.folder / "gemm.cubin")

    def shell(self, command: str) -> None:
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def follow(self, command: str, python: bool = False) -> None:
        if any(re.search(pattern, command) for pattern in NOT_RUN.values()) or command in self.done:
            return
        if not self.toolkit and re.search(NEEDS_TOOLKIT, command):
            return
        self.done.add(command)
        with self.subTest(command):
            if python:
                return self.shell(f"{sys.executable} - <<'END'\n{command}END")
            for pattern, smaller in SMALLER.items():
                command = re.sub(pattern, smaller, command)
            self.shell(command)
        if re.search(r"-cubin.*gemm|-o gemm.toml", command):
            self.restore_gemm()

    def test_every_command_runs(self) -> None:
        self.restore_gemm()
        for page in PAGES:
            for before, language, text in blocks(page):
                if saved := re.search(r"(?:Save|saved) .*as `([\w.]+)`[:.]", before):
                    self.write(saved[1], text)
                elif language == "python":
                    self.follow(text, python=True)
                elif language == "sh":
                    for command in filter(None, text.splitlines()):
                        self.follow(command)
        for name in commands():
            for command in re.findall(r"^  ((?:smsim|nvcc|cuobjdump) .*)", call([name, "--help"]), re.MULTILINE):
                self.follow(command)

    def test_every_link_leads_somewhere(self) -> None:
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=name, anchor=anchor):
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
                    self.assertIn(anchor, [re.sub(r"[^-\w ]", "", each.lower()).replace(" ", "-") for each in titles])
        listed = PAGES[0].read_text()
        self.assertEqual([page.name for page in PAGES[2:] if f"docs/{page.name}" not in listed], [])

    def test_the_references_are_the_programs_and_have_every_metric(self) -> None:
        self.shell(f"{sys.executable} '{ROOT}/docs/references.py' smsim --check")
        described = set(re.findall(r"^\| `(\S+)`", call(["config", "--counters"]), re.MULTILINE))
        for flags in (["--gpu=a100", "--set=register_file.cache=hardware"], []):
            header = self.smsim("run", "saxpy.toml" if flags else STORED / "launch-1.toml", "--csv=-", *flags).stdout
            self.assertEqual(set(header.splitlines()[0].split(",")[3:]) - described, set())
