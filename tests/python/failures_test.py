"""Kills, full disks, shared folders, and files that are damaged, hostile or only saved in another way."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from smsim.program import PROGRAM
from workspace import ROOT, SAXPY, Workspace

STORED = ROOT / "tests/stored"
CAPTURE = ROOT / "tests/kernels/program.capture"


class Host(Workspace):
    def setUp(self) -> None:
        super().setUp()
        self.launch = self.saxpy("k.toml", 64)
        self.smsim("run", self.launch)  # so that the cache has its code
        self.write("study.toml", "inputs = 'k.toml'\naxes.sm_count = [1, 2]")
        for name in ("out", "tmp"):
            (self.folder / name).mkdir()
        self.environment = os.environ | {"TMPDIR": str(self.folder / "tmp")}

    def start(self, *words: str | Path, **options: Any) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [PROGRAM, *words], cwd=self.folder, env=self.environment, stdout=pipe, stderr=pipe, text=True, **options
        )

    def left(self) -> dict[str, bytes]:
        paths = [path for name in ("out", "tmp") for path in (self.folder / name).rglob("*") if path.is_file()]
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def wait_until_it_writes(self, process: subprocess.Popen[str], folder: str) -> None:
        while True:
            with contextlib.suppress(FileNotFoundError):  # it closed a file meanwhile
                files = Path(f"/proc/{process.pid}/fd").iterdir()
                if any(str(self.folder / folder) in os.readlink(path) for path in files):
                    return
            self.assertIsNone(process.poll())
            time.sleep(0.01)

    def test_a_full_disk_leaves_the_old_file_and_no_other(self) -> None:
        old = self.write("out/old", "old")
        shutil.copy(SAXPY, self.folder / "k.cubin")
        self.write("k.edits", self.smsim("patch", SAXPY).stdout)
        for command in (
            "run k.toml --json",
            "run k.toml --csv",
            "run k.toml --timeline",
            "explain k.toml --html",
            "trace k.toml -o",
            "diff k.toml k.toml --html",
            "patch k.cubin --edits k.edits -o",
            "convert k.toml --to accel-sim -o out #",
            "run k.toml --dump-buffers out #",
            "sweep study.toml -o out #",
        ):
            words = command.removesuffix(" #").split() + ([] if command.endswith("#") else [old])
            # Python ignores SIGXFSZ, so a write past the size fails as on a full disk.
            with (
                self.subTest(command),
                self.start(
                    *words,
                    restore_signals=False,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
                ) as process,
            ):
                self.assertRegex(process.communicate()[1], "cannot write .*: File too large")
                self.assertEqual((process.returncode, self.left()), (2, {"out/old": b"old"}))
        with open("/dev/full", "w") as full:
            self.assertEqual(subprocess.run([PROGRAM, "run", self.launch], stdout=full, stderr=full).returncode, 2)

    def test_a_kill_leaves_the_old_file(self) -> None:
        endless = self.shrunk("workloads/fixes/logistic_fixed", 2**31 - 1)
        self.write("out/old", "old")
        with self.start("trace", endless, "-o", "out/old") as process:
            self.wait_until_it_writes(process, "out")
            process.kill()
        left = self.left()
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            left = {name: left[name] for name in left if not name.endswith(".tmp")}
        self.assertEqual(left, {"out/old": b"old"})

    def test_ctrl_c_clears_away_a_sensitivity(self) -> None:
        with self.start(
            "sensitivity", self.launch, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            self.wait_until_it_writes(process, "tmp")
            process.send_signal(signal.SIGINT)
            process.communicate()
        self.assertEqual((process.returncode, self.left()), (130, {}))

    def test_two_runs_share_a_new_cache_and_a_folder(self) -> None:
        self.environment["XDG_CACHE_HOME"] = str(self.folder / "cache")
        both = [self.start("run", self.launch, "--dump-buffers=out", "--csv=out/k.csv") for _ in range(2)]
        self.assertEqual([(each.communicate()[1], each.returncode) for each in both], [("", 0)] * 2)
        table = self.smsim("run", self.launch, "--csv=-").stdout.encode()
        self.assertEqual(self.left(), {"out/k.csv": table, "out/x.bin": bytes(8192), "out/y.bin": bytes(8192)})
        self.assertEqual(len([*self.folder.glob("cache/smsim/*/*")]), 1)

    def test_a_second_sweep_is_refused_while_the_first_runs(self) -> None:
        with self.start("sweep", "study.toml", "-o", "out", "--delegate", stdin=subprocess.PIPE) as first:
            assert first.stdout
            first.stdout.readline()
            self.assertIn("another sweep", self.smsim("sweep", "study.toml", "-o", "out", status=2).stderr)

    def test_a_sweep_mends_its_damaged_cache(self) -> None:
        self.smsim("sweep", "study.toml", "-o", "out")
        table = self.left()["out/results.csv"]
        for path in self.folder.glob("out/smsim-cache/*"):
            path.write_bytes(path.read_bytes()[:-3])
        self.assertIn("2 run and 0 reused", self.smsim("sweep", "study.toml", "-o", "out").stdout)
        self.assertEqual(self.left()["out/results.csv"], table)


class Files(Workspace):
    def test_a_damaged_capture_gives_status_2_and_its_other_launches(self) -> None:
        capture = shutil.copytree(CAPTURE, self.folder / "capture")
        memory = json.loads((capture / "launches/000002.json").read_text())["memory"]
        blob = capture / f"blobs/{memory[0]}/{memory}.zst"
        for damage in (lambda: blob.write_bytes(blob.read_bytes()[:-1]), blob.unlink):
            damage()
            done = self.smsim("run", capture, "--kernel=0-2", "--json=-", status=2)
            self.assertRegex(done.stderr, f"1 of 3 launches failed.*{memory}.*copy the capture again")
            self.assertEqual(["error" in each for each in json.loads(done.stdout)["kernels"]], [False, False, True])
        (capture / "launches/000002.json").unlink()
        self.assertIn("only 21 of the program's 22", self.smsim("run", capture, "--kernel=0").stderr)
        record = json.loads((capture / "launches/000003.json").read_text())
        for copied in ([[1]], [[2**63, 2**63]]):
            self.write("capture/launches/000003.json", json.dumps(record | {"copied": copied}))
            self.assertIn("000003.json is damaged: `copied`", self.smsim("run", capture, status=2).stderr)
        self.write("capture/launches/000003.json", '{"format": 1,\n"index": }')
        self.assertIn("000003.json is damaged: line 2, column 10", self.smsim("run", capture, status=2).stderr)

    def test_a_cut_text_trace_and_stale_measurements_name_the_remedy(self) -> None:
        self.smsim("convert", self.saxpy("launch-1.toml", 1), "--to=accel-sim", "-o", ".")
        self.write("cut.traceg", (self.folder / "kernel-1.traceg").read_text()[:-100])
        self.assertRegex(self.smsim("run", "cut.traceg", status=2).stderr, r"cut.traceg:\d+: .*copy or trace it again")
        self.write("old.json", (STORED / "measured-1.json").read_text().replace('"y"', '"z"'))
        self.assertRegex(self.smsim("validate", "old.json", status=1).stdout, "old.json has the output `z`.*measure it")

    def test_a_launch_file_cannot_make_the_compiler_do_more_than_compile(self) -> None:
        self.write("k.cu", "")
        for flags in (
            ["-ccbin", "./k.cu"],
            ["--run"],
            ["-MF=../x"],
            ["-Xptxas=-v,-o,x"],
            ["-Xptxas", "-v;id"],
            ["@x"],
            ["-Xptxas", "-D;id"],
            ["--options-file", "x"],
            ["-Xcompiler=-fplugin=x"],
        ):
            launch = self.write("k.toml", f"source = 'k.cu'\ncompiler_flags = {flags}")
            self.assertIn("k.toml:1: `compiler_flags` takes only", self.smsim("run", launch, status=2).stderr)

    def test_a_name_neither_leaves_the_folder_nor_steers_the_terminal(self) -> None:
        text = self.saxpy("k.toml", 1).read_text()
        self.write("k.toml", text.replace('"x"', '"../x"'))
        self.assertIn("slash", self.smsim("run", "k.toml", "--dump-buffers=out", status=2).stderr)
        self.write("k.toml", text.replace('"saxpy"', r'"\u001b[2J"'))
        self.assertIn("no kernel ` [2J`", self.smsim("run", "k.toml", status=2).stderr)
        self.write("study.toml", "inputs = 'k.toml'\naxes.'sm_count=3 #/../../../x' = [1, 2]")
        self.assertRegex(self.smsim("sweep", "study.toml", "-o", "out", status=2).stderr, "study.toml:2: .* is no key")

    def test_an_output_replaces_no_input(self) -> None:
        self.saxpy("k.toml", 1)
        shutil.copy(SAXPY, self.folder / "k.cubin")
        for command in (
            "run k.toml --json k.cu",
            "run k.toml --json k.traceg",
            "diff k.toml second --json second",
            "diff k.toml --gpu-b gpu --json gpu",
            "patch k.cubin --edits k.edits -o k.edits",
            "calibrate --fit-only --base gpu -o gpu",
        ):
            with self.subTest(command):
                self.write(command.split()[-1], "extends = 'h100'")
                self.assertIn("would overwrite", self.smsim(*command.split(), status=2).stderr)

    def test_an_output_replaces_no_file_that_an_input_names(self) -> None:
        text = self.saxpy("k.toml", 1).read_text().replace(str(SAXPY), "code")
        self.write("k.toml", text.replace('name = "y"', 'name = "y", fill = "file", path = "y.bin"'))
        shutil.copy(SAXPY, self.folder / "code")
        (self.folder / "y.bin").write_bytes(bytes(128))
        (self.folder / "alias").symlink_to("code")
        self.write("base", "extends = 'h100'"), self.write("gpu.toml", "extends = './base'")
        shutil.copytree(STORED / "calibration-1", self.folder / "measured")
        for command, name in {
            "run k.toml --dump-buffers .": "y.bin",
            "trace k.toml -o k.smt --dump-buffers .": "y.bin",
            "trace k.toml -o code": "code",
            "convert k.toml --to smt -o alias": "code",
            "run k.toml --gpu gpu.toml --csv base": "base",
            "calibrate --fit-only --measurements measured -o measured/measured.json": "measured/measured.json",
        }.items():
            with self.subTest(command):
                before = (self.folder / name).read_bytes()
                self.assertIn("would overwrite", self.smsim(*command.split(), status=2).stderr)
                self.assertEqual((self.folder / name).read_bytes(), before)

    def test_an_output_may_lie_in_a_new_folder_of_the_command_and_keeps_its_mode(self) -> None:
        self.saxpy("k.toml", 1)
        command = ["run", "k.toml", "--dump-buffers=new/", "--json=new/r.json"]
        self.smsim(*command)
        (self.folder / "new/r.json").chmod(0o600)
        self.smsim(*command)
        self.assertEqual((self.folder / "new/r.json").stat().st_mode & 0o777, 0o600)
        self.smsim("run", "k.toml", "--dump-buffers=both", "--json=both", status=2)

    def test_a_redirected_stdout_is_added_to(self) -> None:
        log = self.write("log", "earlier\n")
        with log.open("a") as file:
            subprocess.run([PROGRAM, "run", self.saxpy("k.toml", 1), "--csv=/dev/stdout"], stdout=file, check=True)
        self.assertRegex(log.read_text(), r"^earlier\nlaunch,kernel.*\n0,saxpy.*\n$")

    def test_a_traced_name_is_cleaned(self) -> None:
        self.smsim("convert", self.saxpy("k.toml", 1), "--to=accel-sim", "-o", "text")
        trace = self.folder / "text/kernel-1.traceg"
        trace.write_bytes(trace.read_bytes().replace(b"name = ", b"name = \xff\x1b[2J"))
        self.assertNotIn("\x1b", self.smsim("run", trace, "--json=r.json").stdout)
        self.assertIn("[2J", json.loads((self.folder / "r.json").read_text())["kernels"][0]["name"])

    def test_measurements_of_another_model_of_a_gpu_are_warned_of(self) -> None:
        self.write("launch-1.toml", (STORED / "launch-1.toml").read_text().replace("../..", str(ROOT)))
        measured = json.loads((STORED / "measured-1.json").read_text())
        self.write("measured.json", json.dumps(measured | {"device": {"sm_count": 114}}))
        self.assertIn("measured on 114 SMs", self.smsim("validate", ".").stderr)
        refusal = self.smsim("calibrate", "--fit-only", "--measurements=.", "-o", "g.toml", status=2).stderr
        self.assertIn("no calibration's", refusal)

    def test_a_file_of_another_kind_is_named_as_such(self) -> None:
        for name in ("k.traceg", "k.toml", "k.json", "k.sass"):
            (self.folder / name).write_text("text", encoding="utf-16")
        for words, said in (
            (["run", STORED / "study-1.toml"], "smsim sweep"),
            (["run", STORED / "gpu-1.toml"], "--gpu"),
            (["run", CAPTURE / "capture.json"], "by its folder"),
            (["run", "k.traceg"], "UTF-16"),
            (["run", "k.toml"], "UTF-16"),
            (["validate", "k.json"], "UTF-16"),
            (["loop", "k.sass"], "UTF-16"),
            (["patch", SAXPY, "--edits", "k.sass", "-o", "k.cubin"], "UTF-16"),
        ):
            self.assertIn(said, self.smsim(*words, status=2).stderr)

    def test_each_text_format_reads_the_same_however_it_is_saved(self) -> None:
        folder = self.folder / "mon café/tests/stored"
        shutil.copytree(STORED, folder)
        (folder / "../../traces").symlink_to(ROOT / "traces")
        shutil.copy(ROOT / "tests/sim/explain/walkers.sass", folder)
        (folder / "k.edits").write_text(self.smsim("patch", SAXPY).stdout.replace("stall=1 ", "stall=3 "))
        self.smsim("convert", folder / "launch-1.toml", "--to=accel-sim", "-o", folder)

        def results(out: str) -> list[str]:
            self.smsim("sweep", folder / "study-1.toml", "-o", out)
            self.smsim("patch", SAXPY, "--edits", folder / "k.edits", "-o", f"{out}/k.cubin")
            names = {
                "launch-1.toml": "run",
                "kernelslist.g": "run",
                "walkers.sass": "loop",
                "measured-1.json": "validate",
            }
            printed = [self.smsim(command, folder / name).stdout for name, command in names.items()]
            files = [(self.folder / out / name).read_text("latin-1") for name in ("results.csv", "k.cubin")]
            return [re.sub(r"Simulated in.*", "", text) for text in printed] + files

        clean = results("clean")
        for path in folder.iterdir():
            if path.is_file() and path.suffix != ".smt":
                text = path.read_text().strip()
                if path.suffix == ".toml":
                    text = re.sub('"h100"|"f32"|{ f32|"iota"', lambda name: name[0].upper(), text)
                    text = text.replace(" = ", "\t=\t").replace("2.0 }", "2 }")
                path.write_text(text.replace("\n", " \r\n\r\n"), encoding="utf-8-sig")
        self.assertEqual(results("saved"), clean)
