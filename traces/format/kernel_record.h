// A Kernel as a trace file holds it.
#pragma once

#include "traces/format/bytes.h"
#include "traces/format/kernel.h"

namespace smsim {

void write_kernel(const Kernel& kernel, ByteWriter& out);
Kernel read_kernel(ByteReader& in);

}  // namespace smsim
