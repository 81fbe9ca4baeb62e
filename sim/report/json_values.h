// For other documents that begin, or hold a launch, as `run --json` does.
#pragma once

#include <boost/json/fwd.hpp>

#include "sim/simulate.h"

namespace smsim {

boost::json::object head_json(const Results& results);
boost::json::object kernel_json(const Results::Entry& entry);

}  // namespace smsim
