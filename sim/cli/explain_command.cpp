#include <unistd.h>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/cli/view_flags.h"
#include "sim/explain/views.h"

namespace smsim {
namespace {

constexpr int kListedByDefault = 300;

void declare_explain(CommandLine& line) {
  declare_gpu(line);
  declare_settings(line);
  declare_choice(line);
  declare_cache_state(line);
  line.add_repeated("at", "ADDRESS",
                    "only this instruction: the causes of its waits, and its access view; may be repeated");
  line.add_value("listing", "N", "list at most the N costliest instructions (default: 300, but none on a terminal)");
  line.add_switch("no-fixes", "do not simulate again for each possible fix");
  declare_json(line);
  declare_views(line);
  declare_threads(line);
}

std::string perform_explain(const CommandLine& line) {
  check_files(line, {"json", "html", "timeline"});
  explain::TextOptions text;
  text.listed = line.whole_number("listing", 0, INT32_MAX).value_or(kListedByDefault);
  text.brief = !line.has("listing") && isatty(STDOUT_FILENO) != 0;
  for (const std::string& address : line.repeated("at")) text.at.push_back(instruction_at(line, address));
  explain::ExplainOptions options = explain_options_of(line);
  options.fixes = !line.has("no-fixes") && (text.at.empty() || line.has("json") || line.has("html"));
  options.threads = threads_of(line);
  explain::Explainer explainer(options);
  ProgressBar bar;
  Job job = job_of(line, bar);
  job.inspector = &explainer;
  const Results results = simulate(job);

  write_views(line, results);
  const auto json = line.value("json");
  if (json && json != "-") write_file(*json, explain::explanation_json(results));
  return unless_some_failed(
      results, json == "-" ? explain::explanation_json(results) : explain::explanation_text(results, text));
}

}  // namespace

const Command kExplainCommand{"explain",
                              "INPUT",
                              "Name a kernel's bottleneck, and what each fix would save",
                              R"(  smsim explain gemm.toml
  smsim explain gemm.toml --listing 40
  smsim explain gemm.toml --at 0x1a0
  smsim explain gemm.toml --html gemm.html
  smsim explain step --kernel 12 --timeline t.json --sms 0-1 --cycles 5000-9000
)",
                              declare_explain,
                              perform_explain};

}  // namespace smsim
