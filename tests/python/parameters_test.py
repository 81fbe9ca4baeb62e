"""Every parameter does something, and no legal mix of them stops a run."""

import contextlib
import random
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd
import smsim
import tomli_w
from smsim.config import set_flags
from workspace import ROOT, Workspace

# So that a point takes milliseconds, and a few blocks fill the GPU.
SMALL = {"sm_count": 4, "gpc_count": 1, "l2.slices": 4, "l2.size_kib": 256, "dram.bus_bits": 256}
OTHER_DESIGNS = {"register_file.cache": "compiler", "scheduler.policy": "two_level"}

# A kernel, the tables or keys to try on it, and the settings that give them work. A key is tried until it has moved.
CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("products", "tcgen05 tmem", {"sm_count": 1}),
    ("pair", "tcgen05 cluster mbarrier", {}),
    ("boxes", "tma", {}),
    ("resize", "texture", {}),
    ("sparse_product", "texture", {}),
    ("wgmma_tf32_registers", "wgmma", {}),
    ("wgmma_bf16_persistent", "wgmma register_pool tma energy.tensor sm.tensor*", {}),
    ("attention_wgmma_f16", "wgmma shared_memory", {"sm_count": 1}),
    ("wgmma_tf32_registers", "shared_memory.starvation", {"sm_count": 1, "wgmma.fp16_rate": 16384}),
    ("cluster_histogram", "cluster", {"cluster.link_queue": 8}),
    ("eight_rows", "mma", {}),
    ("mma_f16_rate_w8", "mma energy.tensor dependences.latency.mma*", {}),
    ("mma_f64_8x8x4", "mma", {}),
    ("const_divergent8_w8", "adu constant_cache", {"constant_cache.sets": 2}),
    ("const_divergent8_w8", "constant_cache", {"constant_cache.sets": 1, "constant_cache.ways": 1}),
    ("smem_ld64_split_halves_w16", "shared_memory data_stage", {}),
    ("memory", "l1 l2 dram interconnect gpc_cache mio energy *_count launch control", {}),
    ("memory", "l1 dram", {"l2.size_kib": 8, "l1.size_kib": 32, "shared_memory.carve_outs_kib": [8]}),
    ("core", "control pipes launch sm xu barrier l1 energy dependences", {"sm_count": 1}),
    ("core", "pipes", {"pipes.fp64_shared": True}),
    ("branch_four_ways_w4", "control fetch gpc_cache", {}),
    ("fetch_64k_w4", "fetch gpc_cache", {}),
    ("reuse_sgemm_w8", "register_file", {}),
    ("reuse_sgemm_w8", "register_file scheduler energy", OTHER_DESIGNS),
    ("mix_a06_w8", "register_file", {}),
    ("saxpy", "launch shared_memory sm", {}),
    ("mix_a08_w8", "*", {"scheduler.yield_flags": "thinned"}),
    ("capture", "host_link", {}),
    ("first_launch", "interconnect.walk_latency", {}),
]


def random_values(configuration: str, chance: random.Random) -> Iterator[tuple[str, Any]]:
    """For a fifth of the keys of what `smsim config` prints, values within their ranges."""
    for part in re.split(r"^\[", configuration, flags=re.MULTILINE):
        table = re.match(r"([\w.]+)\]", part)
        for meaning, name, value in re.findall(r"^# (.*)\n([\w.]+) = \{ value = ([^,[]+),", part, re.MULTILINE):
            key = f"{table[1]}.{name}" if table else name
            if chance.random() > 0.2 or key == "architecture":
                continue
            if bounds := re.search(r"Range: (\S+) to ([\d.e+]*\d)", meaning):
                least, most = map(float, bounds.groups())
                number = min(max((float(value) or 1) * 2.0 ** chance.choice([-9, -2, -1, 1, 2, 4]), least), most)
                yield key, number if "." in value or 0 < least < 1 else round(number)
            elif choices := re.search(r"Choices: (.*)\.", meaning):
                yield key, chance.choice(choices[1].split(", "))
            else:
                yield key, value == "false"


class Parameters(Workspace):
    def setUp(self) -> None:
        super().setUp()
        data, counts, shared = {"buffer": "data"}, {"buffer": "counts"}, {"dynamic_smem": 16416}
        maps = [{"name": name, "buffer": "data", "dims": [64, 16], "strides": [256], "box": [12, 16]} for name in "ab"]
        probes = [name for name, *_ in CASES if (ROOT / f"validate/reference/probes/{name}.toml").exists()]
        launches = [
            self.burst("memory", 8, 128, [data, counts, {"i32": 1 << 16}]),
            self.burst("core", 6, 128, [data, counts]),
            self.burst("products", 5, 128, [data], **shared),
            self.burst("pair", 2, 32, [], **shared),
            self.burst("boxes", 1, 32, [{"tensor_map": name} for name in "ab"], tensor_map=maps, **shared),
            self.burst("eight_rows", 1, 256, [data], cubin=str(ROOT / "tests/kernels/eight_rows.cubin")),
            self.saxpy("saxpy.toml", 40, 256),
            *(self.shrunk(f"reference/probes/{name}", 2) for name in probes),
            self.shrunk("reference/tensor/wgmma_bf16_persistent", 128, 256, 128, grid=[1]),
            self.shrunk("reference/tensor/wgmma_tf32_registers", 768, 128, grid=[2]),
            self.shrunk("reference/tensor/attention_wgmma_f16", 256, grid=[2]),
            self.shrunk("reference/tensor/mma_f64_8x8x4", 512, 32, grid=[1]),
            self.shrunk("reference/tensor/cluster_histogram", 64, grid=[4]),
            self.shrunk("workloads/textures/resize", grid=[1]),
            self.shrunk("workloads/textures/sparse_product", 2, grid=[1]),
        ]
        self.kernels = {path.stem: path for path in launches}

    def burst(self, kernel: str, grid: int, block: int, args: list[Any], **keys: Any) -> Path:
        buffers = [{"name": "data", "type": "u32", "count": 1 << 17}, {"name": "counts", "type": "u32", "count": 2}]
        launch = {"cubin": str(ROOT / "tests/kernels/every_unit.cubin"), "kernel": kernel, "args": args}
        launch |= {"grid": [grid], "block": [block], "buffer": buffers}
        return self.write(f"{kernel}.toml", tomli_w.dumps(launch | keys))

    def moved(self) -> set[str]:
        """The variants of the last sweep that ran, and differ from its first in some metric of some kernel."""
        rows = pd.read_csv(self.folder / "out/results.csv", index_col=["variant", "input", "launch"])
        metrics = rows[rows.error.isna()].filter(like="__").fillna(0)
        first = metrics.loc[rows.index[0][0]].reindex(metrics.index.droplevel(0))
        return {*metrics.index[(metrics.values != first.values).any(axis=1)].get_level_values(0)}

    def test_each_number_and_choice_moves_some_result(self) -> None:
        # The tests below have the rest.
        left = {key for key, value in smsim.Gpu().items() if not isinstance(value, list)}
        left -= {"architecture", "wgmma.present", "tcgen05.present"}
        inputs: dict[str, list[Any]] = {name: [path] for name, path in self.kernels.items()}
        inputs["capture"] = [ROOT / "tests/kernels/program.capture", "--range=memories"]
        inputs["first_launch"] = [ROOT / "tests/kernels/program.capture", "--kernel=0"]
        for factor in (8, 64):
            for name, patterns, settings in CASES:
                keys = [key for key in left if any(fnmatch(key, f"{each}*") for each in patterns.split())]
                flags = [*set_flags(SMALL | settings), *(f"--only={key}" for key in keys), f"--factor={factor}"]
                if keys:
                    self.smsim("sensitivity", *inputs[name], *flags, "-o", "out")
                    left -= {variant.partition("=")[0] for variant in self.moved()}
        self.assertEqual(left, set())

    def test_each_list_moves_some_result(self) -> None:
        lists = {key: value for key, value in smsim.Gpu().items() if isinstance(value, list)}
        changes: dict[str, dict[str, Any]] = {
            "shared_memory.carve_outs_kib": {"shared_memory.carve_outs_kib": [228]},
            "cluster.lone_sms": {"cluster.lone_sms": [4]},
            "pipes.alu_lite.opcodes": {"pipes.alu_lite.opcodes": ["LOP3"], "pipes.alu.opcodes": {"remove": ["LOP3"]}},
        }
        # A pipe's opcodes go to another, as they must have one.
        for key in lists.keys() - changes.keys() - {"sm.absent_opcodes"}:
            other = "pipes.alu.opcodes" if key == "xu.opcodes" else "xu.opcodes"
            changes[key] = {key: [], other: {"add": lists[key]}}
        inputs = [self.kernels[name] for name in ("saxpy", "mix_a08_w8", "mma_f16_rate_w8", "mma_f64_8x8x4")]
        inputs += [self.shrunk("reference/probes/pipe_dfma_latency_w1", 2)]
        inputs += [self.shrunk("reference/probes/pipe_hfma2_rate_w16", 2)]
        inputs += [self.shrunk("reference/tensor/cluster_histogram", 64, grid=[8])]
        study = {"inputs": inputs, "set": SMALL | {"sm_count": 8}, "variants": {"none": {}} | changes}
        smsim.sweep(study, self.folder / "out")
        self.assertEqual(self.moved(), lists.keys() - {"sm.absent_opcodes"})

    def test_the_others_decide_what_may_run(self) -> None:
        for name, setting, status, message in [
            ("wgmma_tf32_registers", "wgmma.present=false", 2, "wgmma"),
            ("products", "tcgen05.present=false", 2, "tcgen05"),
            ("saxpy", "sm.absent_opcodes=FFMA", 2, "FFMA"),
            ("saxpy", "architecture=89", 0, "runs on h100 .sm_89"),
        ]:
            self.assertRegex(self.smsim("run", self.kernels[name], f"--set={setting}", status=status).stderr, message)

    def test_random_legal_configurations_run_to_the_end(self) -> None:
        chance = random.Random(9)
        text = self.smsim("config", "h100", *set_flags(SMALL)).stdout
        variants: dict[str, dict[str, Any]] = {}
        for _ in range(32):
            changes = dict(random_values(text, chance))
            with contextlib.suppress(smsim.InputError):
                variants[str(len(variants))] = smsim.Gpu("h100", SMALL | changes).changes
        self.assertGreater(len(variants), 10)
        inputs = [path for name, path in self.kernels.items() if name != "fetch_64k_w4"]
        rows = smsim.sweep({"inputs": inputs, "variants": variants}, self.folder / "out")
        # A GPU may be too small for a kernel, or lack its unit.
        refused = rows.error.str.contains("needs|has no such unit|does not fit")
        self.assertEqual(list((rows.error + rows.command)[(rows.error != "") & ~refused]), [])
        self.assertLess(refused.mean(), 0.25)
        counts = rows[~refused].groupby("input")["smsp__inst_executed.sum"]
        self.assertEqual(counts.nunique().max(), 1)

    def test_a_changed_latency_changes_a_dependent_chain_by_as_much(self) -> None:
        gpu = smsim.Gpu("h100", SMALL)
        for name, key, links in [
            ("pipe_ffma_latency_w1", "dependences.latency.fma", 128),
            ("pipe_lop3_latency_w1", "dependences.latency.alu", 128),
            ("pipe_dfma_latency_w1", "pipes.fp64_latency", 128),
            ("pipe_mufu_latency_w1", "xu.latency", 128),
            ("smem_chain_w1", "shared_memory.latency", 32),
            ("tag_chain_l1_w1", "l1.latency", 16),
        ]:
            # What ten more trips of the loop take, each with so many links.
            times = {}
            for more in (0, 20, 27):
                launches = (self.shrunk(f"reference/probes/{name}", trips) for trips in (10, 20))
                short, long = (smsim.run(launch, gpu, {key: gpu[key] + more}).cycles for launch in launches)
                times[more] = long - short
            self.assertEqual(times[27] - times[20], 10 * links * 7, name)
            # At first the loop's branch hides some of one link.
            self.assertAlmostEqual(times[20] - times[0], 10 * links * 20, msg=name, delta=10 * 20)
