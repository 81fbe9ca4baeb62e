#include <fmt/core.h>

#include "traces/support/toml_file.h"
#include "validate/calibration/fit.h"

namespace smsim::calibration {
namespace {

constexpr std::size_t kLineWidth = 120;

std::string evidence(const Finding& finding) {
  std::string measured = fmt::format("{} is {:.5g}", finding.source, finding.measured);
  if (std::isnan(finding.modelled)) return measured;
  return fmt::format("{}, modelled {:.5g}, residual {:+.1f}%", measured, finding.modelled, 100 * finding.residual());
}

std::string wrapped_comment(const std::vector<std::string>& words) {
  std::string text;
  std::string line = "#";
  for (const std::string& word : words) {
    if (line.size() + 1 + word.size() > kLineWidth) text += std::exchange(line, "#") + '\n';
    line += ' ' + word;
  }
  return text + line + '\n';
}

const char* method(const Calibration& calibration) {
  return calibration.counters ? "with counters" : "without counters";
}

}  // namespace

std::string config_text(const Calibration& calibration, const std::string& base) {
  std::string text = fmt::format("# Made by `smsim calibrate`, {}, on {}.\nformat = 1\nextends = {}\n\n",
                                 method(calibration), toml_file::quote(calibration.gpu), toml_file::quote(base));
  std::string failures;
  for (const Finding& finding : calibration.findings) {
    if (finding.failure.empty()) {
      text += fmt::format("{} = {{ value = {}, measured = {} }}\n", finding.key, finding.value,
                          toml_file::quote("calibrate: " + evidence(finding)));
    } else {
      failures += fmt::format("# {} = {}: {} ({})\n", finding.key, finding.value, finding.failure, evidence(finding));
    }
  }
  if (!failures.empty()) text += "\n# Inherited, since their benchmarks did not settle them:\n" + failures;
  return text + "\n# Inherited, since nothing that ran on this GPU determines them:\n" +
         wrapped_comment(calibration.unmeasured);
}

std::string text_report(const Calibration& calibration) {
  std::string changed;
  std::string failures;
  std::size_t kept = 0;
  std::size_t determined = 0;
  for (const Finding& finding : calibration.findings) {
    if (!finding.failure.empty()) {
      failures += fmt::format("  {:30} {}\n", finding.key, finding.failure);
      continue;
    }
    ++determined;
    if (finding.value == finding.base) {
      ++kept;
    } else {
      changed += fmt::format("  {:30} {:>8} {:>8} {:>+8.1f}%\n", finding.key, finding.base, finding.value,
                             100 * finding.residual());
    }
  }
  std::string text = fmt::format(
      "{}, measured {}\n{} parameters are determined, and {} of them are as on {}. The other {} are inherited from "
      "it.\n",
      calibration.gpu, method(calibration), determined, kept, calibration.base,
      calibration.findings.size() - determined + calibration.unmeasured.size());
  if (!changed.empty())
    text += fmt::format("\n{:32} {:>8} {:>8} {:>9}\n{}", "Changed", "from", "to", "residual", changed);
  if (!failures.empty()) text += "\nMeasured but not settled\n" + failures;
  return text;
}

}  // namespace smsim::calibration
