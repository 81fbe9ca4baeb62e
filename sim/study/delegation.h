// A sweep whose tasks another program hands to other machines: the Python package's Dask client.
//
// The sweep writes a line for each trace, "trace TASK", one for each point, "point TRACE TASK", and an empty one. TRACE
// numbers the trace that must be made first, or is -1. It then reads, in any order, "trace NUMBER OUTCOME", "point
// NUMBER OUTCOME" or "lost NUMBER REASON", and at last "end". Tasks, outcomes and reasons are hexadecimal.
#pragma once

#include <iosfwd>
#include <string>

#include "sim/study/sweep.h"

namespace smsim::study {

// The other machines must have the same build of smsim. Both throw InputError.
void delegate(Sweep& sweep, std::istream& replies, std::ostream& orders, const Progress& progress);
// Gives the outcome of one of those lines.
std::string perform_order(std::istream& order);

}  // namespace smsim::study
