#!/usr/bin/env python3
"""Writes kernels/: the cubins, launch files and tables that check tensor cores and TMA against a GPU. Needs nvcc."""
import subprocess
import tempfile
from pathlib import Path

import copies
import products

HERE = Path(__file__).parent
KERNELS = HERE / "kernels"
PRODUCTS = {"mma": (products.mma_forms(), 32), "wgmma": (products.wgmma_forms(), 128)}
WINDOW_WORDS = copies.WINDOW_BYTES // 4
TENSOR = (f'{{ name = "tensor", type = "u32", count = {copies.TENSOR_BYTES // 4}, fill = "iota", '
          "step = 0x9e370001 }")
EXCHANGING_BLOCKS = 8


def cases() -> dict[str, list[tuple[str, int]]]:
    """For each launch, the name and words of each part of its output."""
    parts = {name: [(form.name, form.words(threads)) for form in forms] for name, (forms, threads) in PRODUCTS.items()}
    parts["exchange"] = [(f"block {block}", WINDOW_WORDS) for block in range(EXCHANGING_BLOCKS)]
    for group, (count, _) in copies.GROUPS.items():
        parts[group] = [(f"copy {index}", WINDOW_WORDS + 8) for index in range(count)]
    return parts


def compile_cubin(source: Path) -> None:
    subprocess.run(["nvcc", "-cubin", "-gencode=arch=compute_90a,code=sm_90a", f"-I{HERE}", source,
                    "-Xptxas=--suppress-sparse-mma-advisory-info", "-o", KERNELS / f"{source.stem}.cubin"], check=True)


def write_launch(name: str, cubin: str, kernel: str, shape: str, args: list[str], buffers: list[str]) -> None:
    out = f'{{ name = "out", type = "u32", count = {sum(words for _, words in cases()[name])} }}'
    arguments = ", ".join([*args, '{ buffer = "out" }'])
    (KERNELS / f"{name}.toml").write_text(
        f'cubin = "{cubin}.cubin"\nkernel = "{kernel}"\n{shape}\ndynamic_smem = 28672\n'
        f'args = [{arguments}]\n'
        "buffer = [\n" + "".join(f"  {buffer},\n" for buffer in [*buffers, out]) + "]\n")


def main() -> None:
    KERNELS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, (forms, threads) in PRODUCTS.items():
            source = Path(folder) / f"{name}.cu"
            source.write_text(products.PREAMBLE + products.kernel(name, forms, threads))
            compile_cubin(source)
            trials = max(form.trials for form in forms)
            write_launch(name, name, name, f"grid = [{trials}, {len(forms)}]\nblock = [{threads}]", [], [])
    compile_cubin(HERE / "copies.cu")
    tensor = '{ buffer = "tensor" }'
    tiles = ('tensor_map = [{ name = "tiles", buffer = "tensor", dims = [64, 16], strides = [512], box = [16, 16], '
             "swizzle = 64 }]")
    write_launch("exchange", "copies", "exchange", f"grid = [{EXCHANGING_BLOCKS}]\nblock = [64]\n{tiles}",
                 [tensor, '{ tensor_map = "tiles" }'], [TENSOR])
    for group in copies.GROUPS:
        rows = [copy.packed() for copy in copies.copies(group)]
        table = b"".join(rows)
        (KERNELS / f"{group}.bin").write_bytes(table)
        buffer = f'{{ name = "cases", type = "u8", count = {len(table)}, fill = "file", path = "{group}.bin" }}'
        write_launch(group, "copies", "copy", f"grid = [{len(rows)}]\nblock = [128]", ['{ buffer = "cases" }', tensor],
                     [buffer, TENSOR])


if __name__ == "__main__":
    main()
