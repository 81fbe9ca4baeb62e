// What a stream would say of an instruction, as far as its text tells. For traces that no execution made.
#pragma once

#include "traces/format/async_notes.h"
#include "traces/sass/instruction.h"

namespace smsim {

// Of a load, a store or an atomic.
int bytes_of_lane(const sass::Instruction& instruction);
// Throws InputError where it names no shape.
notes::Mma wgmma_note(const sass::Instruction& instruction, bool a_in_registers);

}  // namespace smsim
