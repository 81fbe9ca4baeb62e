#include "sim/study/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "sim/report/csv.h"
#include "sim/report/page.h"
#include "sim/study/chart.h"
#include "sim/study/task.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::study {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostDesignsListed = 20;
constexpr std::size_t kMostBars = 40;

// The file's stem, where that tells it from the others.
std::string input_label(const Study& study, std::size_t input) {
  const auto stem = [](const Input& each) { return fs::path(each.name).stem().string(); };
  const std::string own = stem(study.inputs[input]);
  return own.empty() || std::ranges::count(study.inputs, own, stem) > 1 ? study.inputs[input].name : own;
}

std::string number(double value) { return std::isfinite(value) ? fmt::to_string(value) : ""; }

std::string repeating(const Table& table, const Row& row) { return command_of(table.study.job(row.input, row.design)); }

// Best first, and those that failed last.
std::vector<std::size_t> ranking(const Ratios& ratios) {
  std::vector<std::size_t> designs(ratios.means.size());
  std::iota(designs.begin(), designs.end(), 0);
  std::ranges::stable_sort(designs, std::greater{}, [&](std::size_t design) {
    return std::isnan(ratios.means[design]) ? 0 : ratios.means[design];
  });
  return designs;
}

// The first row of each reason, with how many have it.
std::vector<std::pair<const Row*, std::size_t>> failures_of(const Table& table) {
  std::vector<std::pair<const Row*, std::size_t>> failures;
  std::map<std::pair<std::size_t, std::string>, std::size_t> positions;
  for (const Row& row : table.rows) {
    if (row.error.empty()) continue;
    const auto [place, fresh] = positions.try_emplace({row.input, row.error}, failures.size());
    if (fresh) failures.emplace_back(&row, 0);
    ++failures[place->second].second;
  }
  return failures;
}

// The words of each axis that has more than one level.
template <class Words>
std::string varied(const Study& study, Words words_of) {
  std::vector<std::string> all;
  for (std::size_t axis = 0; axis < study.axes.size(); ++axis) {
    if (study.axes[axis].levels.size() > 1) std::ranges::copy(words_of(axis), std::back_inserter(all));
  }
  return fmt::to_string(fmt::join(all, ", "));
}

Chart means_chart(const Study& study, const Ratios& ratios, const Measure& measure) {
  std::vector<std::size_t> designs = ranking(ratios);
  Chart chart{
      fmt::format("{}: geometric mean of {}", measure.ratio, counted(ratios.kernels.size(), "kernel")), {}, {{}}};
  if (designs.size() > kMostBars) {
    designs.erase(designs.begin() + kMostBars / 2, designs.end() - kMostBars / 2);
    chart.title += fmt::format(", for the best and the worst {} designs", kMostBars / 2);
  }
  // Labels that were cut would all be alike, so then the legend has the keys.
  const bool brief =
      std::ranges::any_of(designs, [&](std::size_t each) { return study.describe(each).size() > kLongestLabel; });
  if (brief) chart.series[0].name = varied(study, [&](std::size_t axis) { return study.axes[axis].columns; });
  for (const std::size_t design : designs) {
    const auto values = [&](std::size_t axis) { return study.axes[axis].levels[study.level(design, axis)].cells; };
    chart.labels.push_back(brief ? varied(study, values) : study.describe(design));
    chart.series[0].values.push_back(ratios.means[design]);
  }
  return chart;
}

Chart kernels_chart(const Study& study, const Ratios& ratios, const Measure& measure) {
  Chart chart{
      fmt::format("{} by kernel, against {}", measure.ratio, study.describe(study.baseline())), ratios.kernels, {}};
  if (ratios.kernels.size() > 1) chart.labels.emplace_back("geometric mean");
  for (std::size_t design = 0; design < study.designs(); ++design) {
    if (design == study.baseline()) continue;
    Series& series = chart.series.emplace_back(Series{study.describe(design), {}});
    for (const std::vector<double>& kernel : ratios.by_kernel) series.values.push_back(kernel[design]);
    if (ratios.kernels.size() > 1) series.values.push_back(ratios.means[design]);
  }
  return chart;
}

Chart axis_chart(const Study& study, const Ratios& ratios, const Measure& measure, std::size_t axis) {
  Chart chart{fmt::format("{} along {}", measure.ratio, fmt::join(study.axes[axis].columns, " and ")), {}, {}};
  for (const Level& level : study.axes[axis].levels)
    chart.labels.push_back(fmt::to_string(fmt::join(level.cells, ", ")));
  const auto add = [&](const std::string& name, const std::vector<double>& by_design, bool bold) {
    Series& series = chart.series.emplace_back(Series{name, {}, bold});
    for (std::size_t level = 0; level < chart.labels.size(); ++level)
      series.values.push_back(by_design[study.with_level(study.baseline(), axis, level)]);
  };
  for (std::size_t kernel = 0; kernel < ratios.kernels.size(); ++kernel)
    add(ratios.kernels[kernel], ratios.by_kernel[kernel], false);
  if (ratios.kernels.size() > 1) add("geometric mean", ratios.means, true);
  return chart;
}

}  // namespace

std::size_t Table::failures() const {
  return std::ranges::count_if(rows, [](const Row& row) { return !row.error.empty(); });
}

Ratios::Ratios(const Table& table, const Measure& measure) {
  struct Base {
    std::size_t position;
    double value;
  };
  std::map<std::pair<std::size_t, std::optional<std::size_t>>, Base> bases;
  std::map<std::size_t, int> launches;
  const std::size_t baseline = table.study.baseline();
  for (const Row& row : table.rows) launches[row.input] += static_cast<int>(row.design == baseline);
  for (const Row& row : table.rows) {
    if (row.design != baseline || !row.error.empty()) continue;
    bases[{row.input, row.launch}] = {kernels.size(), row.metrics.at(measure.metric)};
    kernels.push_back(input_label(table.study, row.input));
    if (launches[row.input] > 1) kernels.back() += fmt::format(" {}: {}", *row.launch, short_name(row.kernel));
  }
  by_kernel.assign(kernels.size(), std::vector<double>(table.study.designs(), NAN));
  for (const Row& row : table.rows) {
    double& ratio = by_row.emplace_back(NAN);
    const auto base = bases.find({row.input, row.launch});
    if (base == bases.end() || !row.error.empty()) continue;
    const double value = row.metrics.at(measure.metric);
    if (value == base->second.value || value * base->second.value > 0)
      ratio = value == 0 ? 1 : base->second.value / value;
    by_kernel[base->second.position][row.design] = ratio;
  }
  for (std::size_t design = 0; design < table.study.designs(); ++design) {
    double sum = 0;
    for (const std::vector<double>& kernel : by_kernel) sum += std::log(kernel[design]);
    means.push_back(kernels.empty() ? NAN : std::exp(sum / static_cast<double>(kernels.size())));
  }
}

std::string csv_report(const Table& table) {
  const Study& study = table.study;
  std::set<std::string> metrics;
  for (const Row& row : table.rows) {
    for (const auto& metric : row.metrics.all()) metrics.insert(metric.first);
  }
  std::string text = "input,kernel";
  for (const Axis& axis : study.axes) {
    for (const std::string& column : axis.columns) text += ',' + csv_cell(column);
  }
  text += ",launch,speedup";
  for (const std::string& metric : metrics) text += ',' + csv_cell(metric);
  text += ",error,command\n";
  const bool by_cycles = std::string_view(study.measures[0].name) == "cycles";
  const Ratios ratios(table, measure_named(by_cycles ? "cycles" : "time"));
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const Row& row = table.rows[index];
    text += csv_cell(study.inputs[row.input].name) + ',' + csv_cell(row.kernel);
    for (std::size_t axis = 0; axis < study.axes.size(); ++axis) {
      for (const std::string& cell : study.axes[axis].levels[study.level(row.design, axis)].cells)
        text += ',' + csv_cell(cell);
    }
    text += ',' + (row.launch ? std::to_string(*row.launch) : "") + ',' + number(ratios.by_row[index]);
    for (const std::string& metric : metrics) {
      const auto found = row.metrics.all().find(metric);
      text += ',' + (found == row.metrics.all().end() ? "" : number(found->second));
    }
    text += ',' + csv_cell(row.error) + ',' + (row.error.empty() ? "" : csv_cell(repeating(table, row))) + '\n';
  }
  return text;
}

std::string text_report(const Table& table) {
  const Study& study = table.study;
  std::string text;
  for (const Measure& measure : study.measures) {
    const Ratios ratios(table, measure);
    if (ratios.kernels.empty() || study.designs() == 1) continue;
    text += fmt::format("\n{}, as the geometric mean of {}\n", measure.ratio, counted(ratios.kernels.size(), "kernel"));
    const std::vector<std::size_t> designs = ranking(ratios);
    for (std::size_t rank = 0; rank < std::min(designs.size(), kMostDesignsListed); ++rank) {
      const double mean = ratios.means[designs[rank]];
      text += fmt::format("  {:>7}  {}{}\n", std::isnan(mean) ? "failed" : fmt::format("{:.3f}", mean),
                          study.describe(designs[rank]), designs[rank] == study.baseline() ? " (the baseline)" : "");
    }
    if (designs.size() > kMostDesignsListed)
      text += fmt::format("  and {} more\n", designs.size() - kMostDesignsListed);
  }
  const auto failures = failures_of(table);
  for (std::size_t index = 0; index < std::min(failures.size(), kMostDesignsListed); ++index) {
    const auto [row, count] = failures[index];
    text += fmt::format("\n{} failed in {}: {}\n  {}\n", study.inputs[row->input].name, counted(count, "row"),
                        row->error, repeating(table, *row));
  }
  return text;
}

std::vector<Plot> plots_of(const Table& table) {
  const Study& study = table.study;
  std::vector<Plot> plots;
  for (const Measure& measure : study.measures) {
    const Ratios ratios(table, measure);
    if (ratios.kernels.empty() || study.designs() == 1) continue;
    plots.push_back({fmt::format("{}-kernels", measure.name), bar_chart(kernels_chart(study, ratios, measure))});
    plots.push_back({fmt::format("{}-means", measure.name), bar_chart(means_chart(study, ratios, measure))});
    for (std::size_t axis = 0; axis < study.axes.size(); ++axis) {
      if (study.axes[axis].levels.size() == 1) continue;
      plots.push_back({fmt::format("{}-along-{}", measure.name, study.axes[axis].columns[0]),
                       line_chart(axis_chart(study, ratios, measure, axis))});
    }
  }
  return plots;
}

std::string html_report(const Table& table) {
  const Study& study = table.study;
  std::string html = "<style>svg { margin-bottom: 1em } pre { white-space: pre-wrap }</style>\n";
  html += fmt::format("<h1>{}</h1>\n", html_escaped(study.title));
  html += fmt::format("<p>{} in {}. The baseline is {}. Along an axis, the others stay at the baseline.</p>\n",
                      counted(study.inputs.size(), "input"), counted(study.designs(), "design"),
                      html_escaped(study.describe(study.baseline())));
  for (const Plot& plot : plots_of(table)) html += plot.svg;
  if (table.failures() != 0) html += "<h2>Failures</h2>\n";
  for (const auto& [row, count] : failures_of(table)) {
    html += fmt::format("<b>{}</b>, in {}<pre>{}\n\n{}</pre>\n", html_escaped(study.inputs[row->input].name),
                        counted(count, "row"), html_escaped(row->error), html_escaped(repeating(table, *row)));
  }
  return html_page(study.title, html);
}

void write_reports(const Table& table, const fs::path& folder) {
  write_file(folder / "results.csv", csv_report(table));
  write_file(folder / "index.html", html_report(table));
  make_folder(folder / "plots");
  // Those of an axis that the study no longer has would pass for current.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "plots")) {
    const std::string name = entry.path().filename();
    const auto is_its = [&](const Measure& measure) { return name.starts_with(std::string(measure.name) + '-'); };
    if (name.ends_with(".svg") && std::ranges::any_of(kMeasures, is_its)) fs::remove(entry.path());
  }
  for (const Plot& plot : plots_of(table)) write_file(folder / "plots" / (plot.name + ".svg"), plot.svg);
}

}  // namespace smsim::study
