// The functions that the driver, not the cubin, supplies to a kernel.
#pragma once

#include <string>

#include "traces/exec/warp.h"

namespace smsim::exec {

// Runs vprintf, __assertfail, malloc or free for one lane, with the arguments in R4 and up and the result in R4.
void call_external(Warp& warp, int lane, const std::string& name);

}  // namespace smsim::exec
