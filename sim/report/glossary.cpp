#include "sim/report/glossary.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/async/async_units.h"
#include "models/core/gpc_cache.h"
#include "models/core/sub_core.h"
#include "models/memory/host_link.h"
#include "models/memory/l2_group.h"
#include "sim/energy.h"

namespace smsim {
namespace {

// Parts of the names that `ncu --query-metrics` does not list.
bool is_own(std::string_view name) {
  const auto holds = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  return std::ranges::any_of(
      std::array{"board__", "energy__", "bank_client", "bank_wavefronts", "lsu_cycles", "__t_cycles", "sm__cluster",
                 "pipe_adu_", "tensor_async", "pipe_uniform_", "pipe_xu_", "sm__tma", "sm__tmem", "smsp__register"},
      holds);
}

class Glossary {
 public:
  void heading(const char* title) { text += fmt::format("\n## {}\n\n| Metric | Meaning |\n|---|---|\n", title); }
  void add(std::string_view name, std::string_view help) {
    text += fmt::format("| `{}`{} | {} |\n", name, is_own(name) ? " †" : "", help);
  }
  template <class... Counters>
  void add_counters() {
    (std::ranges::for_each(Counters::kCounters, [&](const auto& counter) { add(counter.name, counter.help); }), ...);
  }

  std::string text;
};

void describe_launch(Glossary& glossary) {
  glossary.heading("The launch");
  glossary.add("sm__cycles_active.max", "Cycles in which the busiest SM had warps. Accuracy is judged by this.");
  glossary.add("sm__cycles_active.avg", "The mean of the same over all SMs.");
  glossary.add("gpc__cycles_elapsed.max", "The SMs' cycles from start to end, with the launch's overhead.");
  glossary.add("gpu__time_duration.sum", "The same in nanoseconds.");
  glossary.add("gpc__cycles_elapsed.avg.per_second", "The SMs' clock.");
  glossary.add("lts__cycles_elapsed.avg.per_second", "L2's clock.");
  glossary.add("dram__cycles_elapsed.avg.per_second", "DRAM's clock.");
  glossary.add("launch__registers_per_thread", "The kernel's registers.");
  glossary.add("launch__shared_mem_config_size", "The bytes of an SM that were set aside as shared memory.");
  glossary.add("launch__waves_per_multiprocessor", "The grid over the blocks that the GPU holds at once.");
}

void describe_core(Glossary& glossary) {
  glossary.heading("Issue and registers");
  glossary.add_counters<IssueCounters, RegisterFileCounters, RegisterCacheCounters>();
  glossary.heading("Stalls");
  for (const char* reason : kStallNames) {
    glossary.add(fmt::format("smsp__warps_issue_stalled_{}.sum", reason),
                 fmt::format("Warp cycles under the reason `{}`.", reason));
  }
  glossary.heading("Pipes");
  std::set<std::string_view> pipes(kTallyNames.begin() + 1, kTallyNames.end());
  pipes.insert({"fmaheavy", "fmalite"});
  pipes.erase("adu");  // it has a line of its own
  for (const std::string_view pipe : pipes)
    glossary.add(fmt::format("sm__inst_executed_pipe_{}.sum", pipe), fmt::format("Warp instructions of `{}`.", pipe));
  for (const char* pipe : {"alu", "fmaheavy", "fmalite", "fp16", "fp64", "tensor", "uniform", "xu"}) {
    glossary.add(fmt::format("sm__pipe_{}_cycles_active.sum", pipe),
                 fmt::format("Cycles in which a sub-core's `{}` pipe was busy.", pipe));
  }
  glossary.add("sm__pipe_tensor_async_cycles_active.sum", "Those of the tensor pipe for wgmma and tcgen05.");
  glossary.add("sm__tmem_port_cycles_active.sum", "Cycles in which TMEM's port was busy.");
  glossary.add_counters<AduCounters>();
  glossary.heading("Instructions and constants");
  glossary.add_counters<FetchCounters, GpcCacheCounters>();
}

void describe_memory(Glossary& glossary) {
  glossary.heading("L1 and shared memory");
  glossary.add_counters<LsuCounters, L1CacheCounters, BankArbiterCounters>();
  glossary.add("l1tex__data_pipe_lsu_cycles_active.sum", "Cycles in which the data stage was busy.");
  glossary.add("l1tex__t_cycles_active.sum", "Cycles in which the tag stage was busy.");
  glossary.heading("TMA and clusters");
  glossary.add_counters<TmaCounters, ClusterCounters>();
  glossary.heading("L2, DRAM and the host");
  glossary.add_counters<L2Counters, DramCounters, HostLinkCounters>();
}

void describe_energy(Glossary& glossary) {
  glossary.heading("Energy");
  glossary.add("board__power.avg", "Watts.");
  glossary.add("energy__total.sum", "Nanojoules.");
  std::set<std::string_view> parts;
  for (std::size_t entry = 0; entry < kEnergyEntries; ++entry) {
    const std::string_view name = energy_entry_name(entry);
    parts.insert(name.substr(0, name.find('.')));
  }
  for (const std::string_view part : parts)
    glossary.add(fmt::format("energy__{}.sum", part), fmt::format("Those of the parameters `energy.{}`.", part));
}

}  // namespace

std::string describe_metrics() {
  Glossary glossary;
  glossary.text =
      "A sum is over the whole GPU. A sector is 32 bytes. A metric marked † is smsim's own, and the others have "
      "Nsight\n"
      "Compute's name and meaning. A unit that a GPU or a design lacks may give none.\n";
  for (const auto describe : {describe_launch, describe_core, describe_memory, describe_energy}) describe(glossary);
  return glossary.text;
}

}  // namespace smsim
