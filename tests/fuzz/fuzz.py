#!/usr/bin/env python3
"""fuzz.py BUILD text|binary|executor SECONDS: fuzzes those readers, from seeds made of the project's own files.

BUILD is configured with SMSIM_SANITIZE and Clang. The corpus stays in BUILD/fuzz/TARGET, and findings go beside it.
"""

import ctypes
import hashlib
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/stored"
CAPTURE = ROOT / "tests/kernels/program.capture"
TENSOR = "validate/conformance/tensor/kernels"
SMALL = [f"{TENSOR}/{name}.toml" for name in ("exchange", "narrow_boxes", "im2col_stores", "bulk_reductions")]
SMALL += ["validate/reference/blackwell/swizzle_64.toml", "validate/reference/blackwell/pair_256x256x16.toml"]
SMALL += ["tests/stored/launch-1.toml"]

Seeds = Iterator[tuple[str, bytes]]


def smsim(*words: str | Path) -> bytes:
    return subprocess.run([Path(sys.argv[1]) / "smsim", *words], capture_output=True).stdout


def moved(launch: Path, folder: str) -> str:
    return re.sub(r'(cubin|path) = "', rf'\1 = "{folder}/', launch.read_text())


def converted(launch: str, to: str) -> bytes:
    """Of two blocks and two trips."""
    text = moved(ROOT / launch, str((ROOT / launch).parent))
    with tempfile.TemporaryDirectory() as folder:
        small, output = Path(folder, "small.toml"), Path(folder, "out")
        small.write_text(re.sub(r"grid = \[\d\d+\]", "grid = [2]", text).replace("i32 = 100 ", "i32 = 2 "))
        smsim("convert", small, "--to", to, "-o", output)
        path = output if to == "smt" else output / "kernel-1.traceg"
        return path.read_bytes() if path.exists() else b""


def unpack(frame: bytes) -> bytes:
    zstd, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 24)
    size = zstd.ZSTD_decompress(room, ctypes.c_size_t(len(room)), frame, ctypes.c_size_t(len(frame)))
    return room.raw[:size]


def raw_frame(content: bytes) -> bytes:
    """A zstd frame with no compression and no checksum, so that a changed byte gets through."""
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<II", len(content), len(content) << 3 | 1)[:7] + content


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def raw_trace(trace: bytes) -> bytes:
    """Of one kernel with one chunk."""
    chunk, head, _ = (b"\x28\xb5\x2f\xfd" + part for part in trace[:-8].split(b"\x28\xb5\x2f\xfd")[1:])
    raw, before = raw_frame(unpack(chunk)), unpack(head)
    at = before.rindex(b"\x08" + number(len(chunk)))
    index = b"\x08" + number(len(raw)) + before[at + 1 + len(number(len(chunk))) :]
    size = next(each for each in range(len(before) - at, 0, -1) if before[:at].endswith(number(each)))
    grown = size + len(index) - (len(before) - at)
    head = raw_frame(before[: at - len(number(size))] + number(grown) + index)
    directory = raw_frame(b"\x01k" + number(8 + len(raw)) + number(len(head)) + b"\x01\x00\x40")
    return trace[:8] + raw + head + directory + struct.pack("<Q", 8 + len(raw) + len(head))


def tracez(text: bytes) -> bytes:
    """Of the first warp alone."""
    header, rest = text.replace(b"(2,1,1)", b"(1,1,1)").split(b"#BEGIN_TB", 1)
    lines = re.findall(rb"^[0-9a-f]{4,} .*$", rest.split(b"#END_TB")[0], re.MULTILINE)
    frame, start = raw_frame(b"\n".join(lines)), header + bytes(9)
    file = start + struct.pack("<3I", len(lines), 1, len(frame)) + frame
    return file + struct.pack("<14IQIQ", 1, *[0] * 10, 1, len(lines), 1, len(start), len(lines), len(file))


def forms(*patterns: str) -> Iterator[tuple[int, list[str]]]:
    """A few instructions at a time, of every form that the cubins have."""
    cubins = sorted(path for pattern in patterns for path in ROOT.glob(pattern) if "rdc" not in path.name)
    rows = subprocess.run([Path(sys.argv[1]) / "validate/decode", *cubins], capture_output=True, text=True).stdout
    by_architecture: dict[int, list[str]] = {}
    for row in (line.split("\t") for line in rows.splitlines()):
        by_architecture.setdefault(int(row[0].removeprefix("sm_")), []).append(row[-1])
    for architecture, lines in by_architecture.items():
        for first in range(0, len(lines), 3):
            yield architecture, lines[first : first + 3]


def text_seeds() -> Seeds:
    for name in [*SMALL, *map(str, ROOT.glob("validate/workloads/textures/*.toml"))]:
        path = ROOT / name
        text = moved(path, f"smsim/{path.parent.relative_to(ROOT)}")
        yield (
            "launch",
            re.sub(r"(?m)^(fill|seed|low|high) .*\n", "", text).encode() if name not in SMALL else text.encode(),
        )
        if name in SMALL:
            yield "traceg", converted(name, "accel-sim")[: 1 << 15]
    for path in [STORED / "gpu-1.toml", ROOT / "configs/h200.toml", ROOT / "configs/t4.toml"]:
        yield "gpu", path.read_bytes()
    for setting in ("sm_count=66", "pipes.alu.opcodes={ add = ['MOV'] }", "scheduler.policy=two_level"):
        yield "setting", setting.encode()
    study = (STORED / "study-1.toml").read_bytes()
    yield "study", re.sub(rb'"(launch|gpu)-', rb'"smsim/tests/stored/\1-', study)
    yield "listing", (ROOT / "tests/sim/explain/walkers.sass").read_bytes()
    for _, lines in forms("tests/kernels/every_unit.cubin", "tests/kernels/tcgen05.cubin"):
        yield "listing", "\n".join(["top:", *lines, "@P0 BRA top"]).encode()
    patched = smsim("patch", ROOT / "traces/samples/saxpy.cubin")
    yield from [("listing", patched), ("edits", patched), ("edits", b"0x100-0x200 FFMA stall=2 R4=R6")]
    yield "kernelslist", b"MemcpyHtoD,0x7f00,4096\nkernel.traceg\n"
    yield "measured", (STORED / "measured-1.json").read_bytes()
    yield "benchmarks", (ROOT / "validate/microbench/calibration/benchmarks.toml").read_bytes().split(b"\n[pipes")[0]
    yield "manifest", (CAPTURE / "capture.json").read_bytes()
    yield from (("record", path.read_bytes()) for path in CAPTURE.glob("launches/*"))
    blobs = (unpack(path.read_bytes()) for path in CAPTURE.glob("blobs/*/*"))
    yield from (("regions", blob) for blob in blobs if blob.startswith(b'{"format"'))


def fat_binary(compression: str) -> bytes:
    source = ROOT / "traces/samples/saxpy.cu"
    with tempfile.NamedTemporaryFile(suffix=".fatbin") as file:
        flags = ["-arch=sm_90", "-Xfatbin=-compress-all", f"--compress-mode={compression}"]
        subprocess.run(["nvcc", "-fatbin", *flags, source, "-o", file.name], check=True)
        return Path(file.name).read_bytes()


def binary_seeds() -> Seeds:
    if shutil.which("nvcc"):
        yield from (("fatbin", fat_binary(compression)) for compression in ("none", "speed", "size"))
    for name in (
        "traces/samples/saxpy",
        "tests/kernels/module",
        "tests/kernels/module_linked",
        "tests/kernels/module_abi7",
    ):
        yield "cubin", (ROOT / f"{name}.cubin").read_bytes()
    for name in SMALL:
        trace = converted(name, "smt")
        if trace.count(b"\x28\xb5\x2f\xfd") == 3:
            yield "smt", raw_trace(trace)
    yield "tracez", tracez(converted("tests/stored/launch-1.toml", "accel-sim"))
    yield "point", b"\x01\x00\x01\x01w\x01\x00\x01k\x00\x01\x01m\x07"


def executor_seeds() -> Seeds:
    values = random.Random(1)
    patterns = ["tests/kernels/*.cubin", "validate/conformance/**/*.cubin", "validate/reference/blackwell/*.cubin"]
    for architecture, lines in forms(*patterns):
        names = sorted({*re.findall(r"\bU?R\d+", " ".join(lines))})
        moves = [f"{name.rstrip('R0123456789')}MOV {name}, {values.choice([0, 0, 0, 16, 1024]):#x}" for name in names]
        yield "sass", "\n".join([str(architecture), *moves, "S2R R0, SR_TID.X", *lines]).encode()
    yield from (("edited", f"{name}\n".encode() + bytes(16)) for name in SMALL)


def main() -> None:
    build, target, seconds = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    corpus, program = build / "fuzz" / target, str(build / "tests/fuzzer")
    flags = [f"-artifact_prefix={corpus}-", "-timeout=25", "-max_len=131072", "-print_final_stats=1"]
    flags.append("-entropic_scale_per_exec_time=1")
    if not corpus.exists():
        seeds = {"text": text_seeds, "binary": binary_seeds, "executor": executor_seeds}[target]
        files = [name.encode() + b"\n" + content for name, content in seeds()]
        corpus.mkdir(parents=True)
        for file in files:
            (corpus / hashlib.sha1(file).hexdigest()).write_bytes(file)
        subprocess.run([program, *flags, "-runs=0", corpus], check=True)
    # The seeds' code is now in the cache. Any other would take nvdisasm a second.
    os.environ |= dict.fromkeys(["SMSIM_NVDISASM", "SMSIM_NVCC", "SMSIM_PTXAS"], "/bin/false")
    os.execv(program, [program, *flags, f"-max_total_time={seconds}", *sys.argv[4:], str(corpus)])


if __name__ == "__main__":
    main()
