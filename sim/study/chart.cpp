#include "sim/study/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "sim/report/page.h"
#include "traces/support/text.h"

namespace smsim::study {
namespace {

// Okabe and Ito's, which the colour-blind can tell apart, and a brown.
constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a800", "#7a5230"};
constexpr double kWidth = 760;
constexpr double kLetter = 6.4;  // wide, on average
constexpr double kLine = 17;

struct Scale {
  explicit Scale(const Chart& chart) : low(chart.origin), high(chart.origin) {
    for (const Series& series : chart.series) {
      for (const double value : series.values) {
        if (!std::isfinite(value)) continue;
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    // So that nothing is made to look like something.
    const double least = chart.origin == 0 ? 1e-300 : 0.04 * chart.origin;
    if (const double lacking = least - (high - low); lacking > 0) {
      low -= lacking / 2;
      high += lacking / 2;
    }
    const double power = std::pow(10, std::floor(std::log10((high - low) / 5)));
    const double ratio = (high - low) / 5 / power;
    step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    low = step * std::floor(low / step + 1e-9);
    high = step * std::ceil(high / step - 1e-9);
  }

  double share(double value) const { return (value - low) / (high - low); }
  long steps() const { return std::lround((high - low) / step); }

  double low;
  double high;
  double step = 0;
};

class Drawing {
 public:
  void line(double x1, double y1, double x2, double y2, const char* colour, double width = 1) {
    body_ += fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"/>)", x1, y1, x2, y2,
                         colour, width);
  }

  void dot(double x, double y, const char* colour, const std::string& name, double value) {
    body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"><title>{}: {:.4g}</title></circle>)", x, y,
                         colour, html_escaped(name), value);
  }

  // `y` is the middle of the letters.
  void text(double x, double y, const char* anchor, const std::string& words, int size = 12) {
    body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="{}">{}</text>)", x, y + 0.35 * size,
                         anchor, size, html_escaped(words));
    body_ += '\n';
  }

  // The title and the legend. Returns where they end.
  double head(const Chart& chart) {
    text(10, 16, "start", chart.title, 14);
    double x = 10;
    double y = 16 + kLine + 4;
    for (std::size_t index = 0; index < chart.series.size(); ++index) {
      const std::string& name = chart.series[index].name;
      if (name.empty() || (crowded(chart) && !chart.series[index].bold)) continue;
      const double width = 32 + kLetter * static_cast<double>(name.size());
      if (x > 10 && x + width > kWidth) x = 10, y += kLine;
      line(x, y, x + 12, y, colour(chart, index), 9);
      text(x + 16, y, "start", name);
      x += width;
    }
    return x == 10 ? y : y + kLine;
  }

  std::string finish(const Chart& chart, double height) const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1:.0f}" width="{0}" role="img" aria-label="{2}" )"
        R"(font-family="system-ui, sans-serif"><rect width="100%" height="100%" fill="#fff"/>{3}</svg>)"
        "\n",
        kWidth, height, html_escaped(chart.title), body_);
  }

  static bool crowded(const Chart& chart) {
    return chart.series.size() > kColours.size() + static_cast<std::size_t>(chart.series.back().bold);
  }
  static const char* colour(const Chart& chart, std::size_t index) {
    return chart.series[index].bold ? "#000" : crowded(chart) ? "#0072b266" : kColours.at(index);
  }

 private:
  std::string body_;
};

// From 0 to 1. Numbers that double from one to the next get a logarithmic scale.
std::vector<double> places_of(const std::vector<std::string>& labels) {
  std::vector<double> places;
  for (const std::string& label : labels) {
    double value = 0;
    const char* end = label.data() + label.size();
    if (std::from_chars(label.data(), end, value).ptr == end && std::isfinite(value)) places.push_back(value);
  }
  const std::set<double> distinct(places.begin(), places.end());
  const auto near = [](double one, double next) { return one <= 0 || next < 1.4 * one; };
  if (distinct.size() < labels.size()) {
    places.clear();
    while (places.size() < labels.size()) places.push_back(static_cast<double>(places.size()));
  } else if (std::ranges::adjacent_find(distinct, near) == distinct.end()) {
    for (double& place : places) place = std::log(place);
  }
  const auto [least, most] = std::ranges::minmax(places);
  for (double& place : places) place = most > least ? (place - least) / (most - least) : 0.5;
  return places;
}

}  // namespace

std::string bar_chart(const Chart& chart) {
  constexpr double kBar = 12;
  Drawing drawing;
  const Scale scale(chart);
  const bool dots = Drawing::crowded(chart);
  const double row = 7 + kBar * (dots ? 1 : static_cast<double>(chart.series.size()));
  const double top = drawing.head(chart);
  const double bottom = top + row * static_cast<double>(chart.labels.size());
  std::size_t letters = 0;
  for (const std::string& label : chart.labels)
    letters = std::clamp(label.size(), letters, std::max(letters, kLongestLabel));
  const double labels_end = 14 + kLetter * static_cast<double>(letters);
  const double left = labels_end + (scale.low < chart.origin ? 44 : 10);
  const auto across = [&](double value) { return left + scale.share(value) * (kWidth - 56 - left); };
  for (long tick = 0; tick <= scale.steps(); ++tick) {
    const double value = scale.low + scale.step * static_cast<double>(tick);
    drawing.line(across(value), top, across(value), bottom, "#e4e4e4");
    drawing.text(across(value), bottom + 10, "middle", fmt::format("{:g}", value));
  }
  for (std::size_t label = 0; label < chart.labels.size(); ++label) {
    const double start = top + row * static_cast<double>(label);
    drawing.text(labels_end, start + row / 2, "end", shortened(chart.labels[label], kLongestLabel));
    std::set<long> dotted;
    for (std::size_t index = 0; index < chart.series.size(); ++index) {
      const double value = chart.series[index].values.at(label);
      if (!std::isfinite(value)) continue;
      const char* const colour = Drawing::colour(chart, index);
      const double x = across(value);
      const double y = start + 3.5 + kBar * (static_cast<double>(dots ? 0 : index) + 0.5);
      if (!dots) {
        const bool below = value < chart.origin;
        drawing.line(across(chart.origin), y, x, y, colour, kBar - 2);
        drawing.text(x + (below ? -4 : 4), y, below ? "end" : "start",
                     chart.origin == 0 ? fmt::format("{:.3g}", value) : fmt::format("{:.3f}", value), 10);
      } else if (dotted.insert(std::lround(x)).second) {
        drawing.dot(x, y, colour, chart.series[index].name, value);
      }
    }
  }
  drawing.line(across(chart.origin), top, across(chart.origin), bottom, "#555");
  return drawing.finish(chart, bottom + 24);
}

std::string line_chart(const Chart& chart) {
  Drawing drawing;
  const Scale scale(chart);
  const double top = drawing.head(chart) + 4;
  const double bottom = top + 260;
  const std::vector<double> places = places_of(chart.labels);
  const auto across = [&](std::size_t label) { return 110 + places[label] * (kWidth - 180); };
  const auto down = [&](double value) { return bottom - scale.share(value) * (bottom - top); };
  for (long tick = 0; tick <= scale.steps(); ++tick) {
    const double value = scale.low + scale.step * static_cast<double>(tick);
    drawing.line(54, down(value), kWidth - 14, down(value), "#e4e4e4");
    drawing.text(48, down(value), "end", fmt::format("{:g}", value));
  }
  drawing.line(54, down(chart.origin), kWidth - 14, down(chart.origin), "#555");
  std::vector<std::size_t> order;
  while (order.size() < places.size()) order.push_back(order.size());
  std::ranges::sort(order, {}, across);
  std::array<double, 2> free_from{};  // a label that has no room goes a line lower, or is left out
  for (const std::size_t label : order) {
    const std::string words = shortened(chart.labels[label], 22);
    const double half = 4 + kLetter * static_cast<double>(words.size()) / 2;
    const std::size_t line = across(label) - half < free_from[0] ? 1 : 0;
    if (across(label) - half < free_from.at(line)) continue;
    free_from.at(line) = across(label) + half;
    drawing.line(across(label), bottom, across(label), bottom + 4, "#555");
    drawing.text(across(label), bottom + 13 + 14 * static_cast<double>(line), "middle", words);
  }
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const Series& series = chart.series[index];
    for (std::size_t at = 0; at < order.size(); ++at) {
      const double value = series.values.at(order[at]);
      if (!std::isfinite(value)) continue;
      const char* const colour = Drawing::colour(chart, index);
      if (at > 0 && std::isfinite(series.values[order[at - 1]])) {
        drawing.line(across(order[at - 1]), down(series.values[order[at - 1]]), across(order[at]), down(value), colour,
                     series.bold ? 2.5 : 1.5);
      }
      drawing.dot(across(order[at]), down(value), colour, series.name + " at " + chart.labels[order[at]], value);
    }
  }
  return drawing.finish(chart, bottom + 40);
}

}  // namespace smsim::study
