// For other documents that begin, or hold a launch, as `run --json` does.
#pragma once

#include <boost/json/fwd.hpp>

#include "sim/simulate.h"

namespace smsim {

// A whole number as an integer, and null for one that is not finite.
boost::json::value json_number(double value);
// One line of valid UTF-8, whatever names the inputs gave.
std::string json_text(const boost::json::object& report);

boost::json::object head_json(const GpuConfig& gpu, const std::vector<std::string>& settings);
boost::json::object kernel_json(const Results::Entry& entry);

}  // namespace smsim
