// The three forms of a run's results (docs/command-line.md).
#pragma once

#include <string>

#include "sim/simulate.h"

namespace smsim {

// One screen for each kernel.
std::string text_report(const Results& results);
std::string json_report(const Results& results);
// A row for each kernel, a column for each metric.
std::string csv_report(const Results& results);

}  // namespace smsim
