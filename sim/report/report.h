// The three forms of a run's results (docs/command-line.md).
#pragma once

#include <string>

#include "sim/simulate.h"

namespace smsim {

// One screen for each kernel, or the tables for several of a capture.
std::string text_report(const Results& results);
// By launch, by kernel and by NVTX range.
std::string tables_report(const Results& results);
// The table by kernel alone, after an empty line.
std::string kernels_report(const Results& results);
std::string check_text(const capture::Check& check);
std::string json_report(const Results& results);
// A row for each kernel, a column for each metric.
std::string csv_report(const Results& results);
// CSV with a row for each interval of each kernel, and a column for each entry of the table of energies.
std::string energy_report(const Results& results);

}  // namespace smsim
