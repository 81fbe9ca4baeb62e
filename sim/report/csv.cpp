#include "sim/report/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "sim/report/report.h"

namespace smsim {

std::string csv_cell(std::string text) {
  // A spreadsheet would run a cell that starts with one of these as a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  return fmt::format("\"{}\"", boost::replace_all_copy(text, "\"", "\"\""));
}

std::string csv_report(const Results& results) {
  std::set<std::string> columns;
  for (const Results::Entry& entry : results.kernels) {
    for (const auto& metric : entry.kernel.metrics.all()) columns.insert(metric.first);
  }
  std::string text = "launch,kernel,gpu";
  const bool errors = results.captured_on ||
                      std::ranges::any_of(results.kernels, [](const auto& entry) { return !entry.error.empty(); });
  if (results.captured_on) text += ",range,check";
  if (errors) text += ",error";
  if (results.partial()) text += ",partial";
  if (results.sampled) text += ",timed_blocks,sampling_error";
  for (const std::string& column : columns) text += fmt::format(",{}", csv_cell(column));
  for (const Results::Entry& entry : results.kernels) {
    text += fmt::format("\n{},{},{}", entry.index, csv_cell(entry.kernel.name), csv_cell(results.gpu.name));
    if (results.captured_on)
      text += fmt::format(",{},{}", csv_cell(capture::range_path(entry.ranges)), entry.outcome());
    if (errors) text += "," + csv_cell(entry.error);
    if (results.partial()) text += entry.kernel.partial ? ",true" : ",false";
    if (const auto& sampled = entry.kernel.sampled; results.sampled)
      text += sampled ? fmt::format(",{},{}", sampled->timed_blocks, sampled->error) : ",,";
    const auto& metrics = entry.kernel.metrics.all();
    for (const std::string& column : columns)
      text += metrics.contains(column) ? fmt::format(",{}", metrics.at(column)) : ",";
  }
  return text + "\n";
}

}  // namespace smsim
