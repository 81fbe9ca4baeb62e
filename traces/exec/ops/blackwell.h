#pragma once

#include "traces/exec/decoder.h"
#include "traces/exec/memory.h"

namespace smsim::exec {

// F2FP to or from a 4- or 6-bit format or a scale factor. Null, with nothing read, for any other.
Handler microscaled_f2fp(Decoder& decoder);

// LDG.256 and STG.256.
Handler global_256_bits(Decoder& decoder, Intent intent);

}  // namespace smsim::exec
