#include <fmt/core.h>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/config/load.h"
#include "sim/report/glossary.h"
#include "validate/published/sheet.h"

namespace smsim {
namespace {

void declare_config(CommandLine& line) {
  declare_settings(line);
  line.add_switch("sheet", "print the GPU's data sheet, from simulated microbenchmarks");
  declare_json(line);
  line.add_switch("counters", "print what each metric of a run means");
}

std::string sheet(const CommandLine& line) {
  if (!line.operand()) line.fail("--sheet needs a GPU, as in `smsim config a100 --sheet`");
  check_outputs(line, {"json"});
  published::Sheet measured = published::measure_sheet(load_gpu(*line.operand(), line.repeated("set")));
  measured.settings = line.repeated("set");
  return print_or_save(line, measured);
}

std::string config(const CommandLine& line) {
  if (line.has("counters")) {
    if (line.operand() || line.has("sheet") || line.has("set") || line.has("json"))
      line.fail("--counters stands alone");
    return describe_metrics();
  }
  if (line.has("sheet")) return sheet(line);
  if (line.has("json")) line.fail("--json goes with --sheet");
  if (line.operand()) return describe_gpu(*line.operand(), line.repeated("set"));
  if (line.has("set")) line.fail("--set needs a GPU to change, as in `smsim config h100 --set sm_count=66`");
  std::string text;
  for (const std::string& name : builtin_gpus()) {
    const GpuConfig gpu = load_gpu(name);
    text += fmt::format("{:11}sm_{:<5}{:3} SMs  {}\n", name, gpu.architecture, gpu.sm_count, gpu.basis());
  }
  return text;
}

}  // namespace

const Command kConfigCommand{"config",
                             "[NAME|FILE]",
                             "List the GPUs, or print one with its parameters or its data sheet",
                             "  smsim config\n  smsim config h100 > mine.toml\n  smsim config rtx4090 --sheet\n",
                             declare_config,
                             config};

}  // namespace smsim
