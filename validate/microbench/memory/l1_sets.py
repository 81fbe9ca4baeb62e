"""Finds the L1's sets and its replacement policy from which loads of a sequence hit."""

import random
import subprocess
from pathlib import Path
from typing import Any

LONGEST = 16000
SPAN = 1 << 25  # lines
EMPTY = -1


class Cache:
    def __init__(self) -> None:
        self.server = subprocess.Popen([Path(__file__).resolve().parent / "l1_sets"], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, text=True)

    def hits(self, kib: int, lines: list[int]) -> str:
        assert self.server.stdin and self.server.stdout
        print(kib, *lines, file=self.server.stdin, flush=True)
        return str(self.server.stdout.readline().strip())

    def hit_rate(self, kib: int, lines: list[int]) -> float:
        """In the last of four passes."""
        return round(self.hits(kib, lines * 4)[-len(lines):].count("1") / len(lines), 3)

    def evicts(self, kib: int, line: int, others: list[int]) -> bool:
        return self.hits(kib, [line, *others, *others, line]).endswith("0")


def smallest_evicting_set(cache: Cache, kib: int, others: list[int]) -> list[int]:
    """Of line 0."""
    size = len(others) // 16
    while size:
        start = 0
        while start < len(others):
            rest = others[:start] + others[start + size:]
            if cache.evicts(kib, 0, rest):
                others = rest
            else:
                start += size
        size = size // 2 if len(others) < 40 * size else 0
    return others


def set_of_line_zero(cache: Cache, kib: int, evicting: list[int]) -> list[int]:
    tried = [*range(1, 16384), *(1 << bit | low for bit in range(14, 25) for low in range(2048))]
    length = 2 * len(evicting) + 3
    members = []
    for start in range(0, len(tried), LONGEST // length):
        batch = tried[start:start + LONGEST // length]
        hits = cache.hits(kib, [line for other in batch for line in (EMPTY, 0, *[*evicting[1:], other] * 2, 0)])
        members += [other for other, hit in zip(batch, hits[length - 1::length], strict=True) if hit == "0"]
    return members


def conflicts(cache: Cache, kib: int, lines: int) -> dict[str, Any]:
    for seed in range(200):
        others = random.Random(seed).sample(range(1, 1 << 17), lines * 3 // 4)
        if cache.evicts(kib, 0, others):
            evicting = smallest_evicting_set(cache, kib, others)
            members = set_of_line_zero(cache, kib, evicting) if 0 < len(evicting) <= 40 else []
            return {"seed": seed, "evicting": evicting, "set": members[:2000]}
    return {}


def survival(cache: Cache, kib: int, lines: int, touches: int) -> list[float]:
    """In a stream of new lines, each read `touches` times, the hit rate of one more read after ever more others."""
    rates = []
    for tenths in range(1, 14):
        distance, probed = lines * tenths // 10, range(2 * lines, 2 * lines + 1600, 16)
        sequence, probes = [], []
        for line in range(probed[-1] + distance + 1):
            sequence += [line] * (touches if line in probed else 1)
            if line - distance in probed:
                probes.append(len(sequence))
                sequence.append(line - distance)
        hits = cache.hits(kib, sequence)
        rates.append(sum(hits[probe] == "1" for probe in probes) / len(probes))
    return rates


def measure() -> dict[str, Any]:
    cache = Cache()
    results: dict[str, Any] = {}
    for kib in (32, 132, 228):
        lines = (256 - kib) * 8 - 56
        sizes = [lines * eighths // 8 for eighths in range(1, 10)]
        scattered = random.Random(kib).sample(range(SPAN), 2 * lines)
        results[f"carveout{kib}"] = {
            "sizes": sizes,
            "scattered": [cache.hit_rate(kib, scattered[:size]) for size in sizes],
            "by_stride_log2": [[cache.hit_rate(kib, [i << shift for i in range(size)]) for size in sizes]
                               for shift in range(15)],
            "rows_of_8_by_stride_log2": [[cache.hit_rate(kib, [i // 8 << shift | i % 8 for i in range(size)])
                                          for size in sizes] for shift in range(6, 18)],
            "survival": [survival(cache, kib, lines, touches) for touches in (1, 2)],
            "sweep": cache.hits(kib, list(range(lines + 16)) * 5),
            "conflicts": conflicts(cache, kib, lines),
        }
    cache.server.communicate()
    return results
