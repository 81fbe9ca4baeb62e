#include <filesystem>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/view_flags.h"
#include "sim/config/load.h"
#include "sim/explain/diff.h"

namespace smsim {
namespace {

void declare_diff(CommandLine& line) {
  line.allow_many_operands();
  declare_gpu(line);
  declare_settings(line);
  declare_launch_choice(line);
  line.add_value("gpu-b", "NAME|FILE", "B's GPU, in place of --gpu");
  line.add_repeated("set-b", "KEY=VALUE", "change a parameter for B alone; may be repeated");
  line.add_value("kernel-b", "INDEX|PATTERN", "B's launches, in place of --kernel");
  declare_cache_state(line);
  declare_json(line);
  line.add_value("html", "FILE", "write the same as a page");
  declare_source(line);
  declare_threads(line);
}

std::string perform_diff(const CommandLine& line) {
  const std::vector<std::string>& inputs = line.operands();
  const bool varied = line.has("gpu-b") || line.has("set-b") || line.has("kernel-b");
  if (inputs.size() != 2 && (inputs.size() != 1 || !varied))
    line.fail("name two inputs, or one with --gpu-b, --set-b or --kernel-b");
  check_outputs(line, {"json", "html"});
  ProgressBar bar;
  std::array jobs{job_of(line, bar), job_of(line, bar)};
  Job& b = jobs[1];
  b.input = inputs.back();
  if (line.has("gpu-b")) b.gpu = line.value("gpu-b");
  if (line.has("kernel-b")) b.kernel = line.value("kernel-b");
  for (const std::string& setting : line.repeated("set-b")) b.settings.push_back(setting);
  if (b.gpu) load_gpu(*b.gpu, b.settings);  // a mistake there need not wait for A

  const auto explained = [&](Job job) {
    explain::ExplainOptions options = explain_options_of(line);
    options.window = {};
    // Two versions of a file have one name, so neither side looks beside the other's input.
    options.source_folders.resize(line.repeated("source").size());
    options.source_folders.push_back(job.input.parent_path());
    explain::Explainer explainer(options);
    job.inspector = &explainer;
    return simulate(job);
  };
  const Results first = explained(jobs[0]);
  const std::vector<explain::Comparison> comparisons = explain::compare(first, explained(b));
  if (const auto name = line.value("html")) write_file(*name, explain::comparison_page(comparisons));
  return print_or_save(line, comparisons);
}

}  // namespace

const Command kDiffCommand{"diff",
                           "A [B]",
                           "Compare two kernels, or one kernel on two GPUs",
                           R"(  smsim diff naive.toml padded.toml
  smsim diff gemm.toml --gpu h100 --gpu-b h200 --html diff.html
  smsim diff step --kernel 3 --kernel-b 7
)",
                           declare_diff,
                           perform_diff};

}  // namespace smsim
