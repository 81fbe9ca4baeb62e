"""Past a limit, the refusal is quick and small and names the flag, which then lets the input through."""

import gzip
import os
import resource
import struct
import subprocess
from pathlib import Path

from smsim.program import PROGRAM
from workspace import ROOT, Workspace

STORED = ROOT / "tests/stored"
HEADER = "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-nregs = 8\n-binary version = 90\n"
HEADER += "-accelsim tracer version = 5\n#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 1\n"
SANITIZED = os.environ.get("SANITIZED") == "ON"  # the sanitizer takes terabytes of addresses


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


class Limits(Workspace):
    def refusal(self, *words: str | Path, status: int = 2) -> str:
        done = subprocess.run([PROGRAM, *words], cwd=self.folder, capture_output=True, text=True, preexec_fn=cap)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def launch(self, old: str, new: str) -> Path:
        path = self.saxpy("k.toml", 1)
        self.assertIn(old, path.read_text())
        return self.write("k.toml", path.read_text().replace(old, new, 1))

    def test_instructions(self) -> None:
        huge = self.launch("grid = [\n    1,", "grid = [\n    2147483647, 65535,")
        self.assertRegex(self.refusal("run", huge), "so many blocks.*20,000,000,000.*--limit instructions=N")
        small = self.saxpy("k.toml", 1)
        long = self.shrunk("workloads/fixes/logistic_fixed", 2**31 - 1)
        for words in (["run"], ["explain"], ["trace", "-o", "t.smt"]):
            said = self.refusal(*words, long, "--limit=instructions=1e5", status=1)
            self.assertRegex(said, "still running after the limit of 100,000.*--limit instructions=N")
        self.smsim("run", small, "--limit=instructions=1", "--limit=instructions=100")

    def test_memory(self) -> None:
        self.assertRegex(self.refusal("run", self.launch("count = 32", "count = 1e12")), "k.toml:.*memory_mib=N")
        launch = self.launch("count = 32", "count = 1e6")
        self.assertIn(
            "needs 4 MiB of memory, past the limit of 3 MiB", self.refusal("run", launch, "--limit=memory_mib=3")
        )
        self.smsim("run", launch, "--limit=memory_mib=4")
        if not SANITIZED:
            self.assertIn("out of memory", self.refusal("run", self.launch("count = 32", "count = 1e8")))

    def test_local_memory(self) -> None:
        launch = self.shrunk("workloads/fixes/ring_slow", 2**20, grid=[2, 256])
        self.assertIn(
            "--limit local_mib=N", self.refusal("trace", launch, "-o", "t.smt", "--limit=local_mib=1", status=1)
        )

    def test_the_size_of_a_file(self) -> None:
        with (self.folder / "huge").open("wb") as file:
            file.truncate(1 << 40)
        for words, name in (
            (["loop"], "file"),
            (["patch"], "file"),
            (["validate"], "file"),
            (["run"], "text"),
            (["config"], "text"),
            (["sweep", "-o", "out"], "text"),
        ):
            self.assertRegex(self.refusal(*words, "./huge"), f"huge is larger than .*--limit {name}_mib=N")
        padded = self.launch("kernel", "#" * (17 << 20) + "\nkernel")
        self.assertIn("text_mib=N", self.refusal("run", padded))
        self.smsim("run", padded, "--limit=text_mib=18")

    def test_the_unpacked_size(self) -> None:
        repeats = [struct.pack("<I", 1 << 20 | 2 | last) for last in [0] * ((1 << 14) - 1) + [1]]
        frame = b"\x28\xb5\x2f\xfd\xc0\x50" + struct.pack("<Q", 2 << 30) + b"".join(repeats)
        (self.folder / "t.smt").write_bytes((STORED / "trace-2.smt").read_bytes()[:8] + frame + struct.pack("<Q", 8))
        self.assertRegex(self.refusal("run", "t.smt"), "t.smt unpacks to more than .*--limit file_mib=N")

    def test_a_line_and_the_code_of_a_text_trace(self) -> None:
        (self.folder / "k.traceg.gz").write_bytes(gzip.compress(HEADER.encode()) + gzip.compress(b"0" * 10**6) * 1000)
        self.assertRegex(self.refusal("run", "k.traceg.gz"), "k.traceg.gz:10: a line is longer.*--limit text_mib=N")
        self.write("k.traceg", HEADER + "fffffff0 ffffffff 0 EXIT 0 0\n#END_TB\n")
        self.assertRegex(self.refusal("run", "k.traceg"), "k.traceg:11: .*--limit code=N")

    def test_nesting(self) -> None:
        for text in (
            "a = " + "[" * 10**6,
            "a" + ".a" * 10**6 + " = 1",
            "[a" + ".a" * 10**6 + "]",
            "a = " + "{a=" * 10**6,
        ):
            self.assertIn("deep.toml:1: ", self.refusal("run", self.write("deep.toml", text)))
        self.assertIn("line 1, column", self.refusal("validate", self.write("deep.json", "[" * 10**6)))
        self.assertIn("too long", self.refusal("loop", self.write("long.sass", "FADD " + "(" * 10**6)))

    def test_a_chain_of_files(self) -> None:
        for link in range(40):
            self.write(f"{link}.toml", f"extends = '{link - 1}.toml'" if link else "extends = 'h100'")
        self.assertRegex(self.refusal("config", "39.toml"), r"\d.toml:1: .*--limit extends=N")
        self.smsim("config", "39.toml", "--limit=extends=50")
        self.assertIn("circle", self.refusal("config", self.write("self.toml", "extends = 'self.toml'")))

    def test_points(self) -> None:
        self.saxpy("k.toml", 1)
        axes = [f"axes.{key}.latency = {list(range(2, 502))}\n" for key in ("l1", "xu", "adu")]
        self.write("study.toml", "inputs = 'k.toml'\n" + "".join(axes))
        self.assertRegex(self.refusal("sweep", "study.toml", "-o", "out"), "125000000 points.*--limit points=N")
        self.write("study.toml", "inputs = 'k.toml'\naxes.sm_count = [1, 2]")
        self.refusal("sweep", "study.toml", "-o", "out", "--limit=points=1")
        self.smsim("sweep", "study.toml", "-o", "out", "--limit=points=2")

    def test_a_mistaken_limit(self) -> None:
        self.assertIn("did you mean `points`", self.refusal("config", "--limit=point=1"))
        for setting in ("points", "points=", "points=0", "points=1.5", "points=1e99", "points=nan", "points=5k"):
            self.assertIn("points=N, a whole number", self.refusal("config", f"--limit={setting}"))
