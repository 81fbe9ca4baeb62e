#!/usr/bin/env python3
"""The forward pass of a deep and narrow transformer in PyTorch, on which `smsim run --sample` is held to a full run.

Every layer has weights of its own in memory. Their rows repeat, and so do the tokens, so that a capture is small. These
kernels' paths and addresses do not depend on the values.
"""

import argparse
import copy

import torch
from library_cases import BF16, Block, sample
from torch import nn
from torch.cuda.nvtx import range as nvtx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=96)
    parser.add_argument("--width", type=int, default=128, help="a multiple of 64")
    parser.add_argument("--sequences", type=int, default=2, help="of 256 tokens each")
    options = parser.parse_args()
    torch.manual_seed(0)
    block = Block(options.width, options.width // 64).requires_grad_(False)
    for linear in block.modules():
        if isinstance(linear, nn.Linear):
            linear.weight.copy_(linear.weight[:2].repeat(linear.out_features // 2, 1))
            linear.bias.zero_()
    layers = [copy.deepcopy(block).to(BF16).cuda() for _ in range(options.layers)]
    x = sample(1, options.width, times=256 * options.sequences).view(options.sequences, 256, -1)
    for index, layer in enumerate(layers):
        with nvtx(f"layer_{index}"):
            x = layer(x)
    print(x.cpu().float().norm().item())


if __name__ == "__main__":
    main()
