// Charts of ratios, as SVG that stands alone or in a page.
#pragma once

#include <string>
#include <vector>

namespace smsim::study {

inline constexpr std::size_t kLongestLabel = 64;  // of a bar, whose end is cut off past it

struct Series {
  std::string name;
  std::vector<double> values;  // one for each label; NaN where there is none
  bool bold = false;
};

struct Chart {
  std::string title;
  std::vector<std::string> labels;
  std::vector<Series> series;
  double origin = 1;  // where bars start
};

// A row for each label. Series that are too many to tell apart become dots.
std::string bar_chart(const Chart& chart);
// The labels run across, at their values if they are numbers.
std::string line_chart(const Chart& chart);

}  // namespace smsim::study
