// What the opcodes that reach memory share.
#pragma once

#include "traces/exec/decoder.h"
#include "traces/exec/memory.h"

namespace smsim::exec {

// Uses up the modifiers for address width, caching, ordering and scope. True for an access that is strong.
inline bool decode_memory_order(Decoder& decoder) {
  decoder.accept({"E", "EF", "EN", "EL", "LU", "EU", "NA", "LTC64B", "LTC128B", "LTC256B", "CONSTANT", "WEAK",
                  "PRIVATE", "CTA", "SM", "VC", "GPU", "SYS"});
  return decoder.choice({"STRONG", "MMIO"}).has_value();
}

inline AddressOperand decode_address(Decoder& decoder, Window window) {
  return decoder.address(window == Window::kGlobal || window == Window::kGeneric);
}

// Says that the instruction reads what another thread may be about to write.
inline void mark_poll(Decoder& decoder, Window window) {
  Facts& facts = decoder.facts;
  facts.polls = window != Window::kLocal;
  facts.polled_spaces[static_cast<int>(Space::kGlobal)] = window == Window::kGlobal || window == Window::kGeneric;
  facts.polled_spaces[static_cast<int>(Space::kShared)] = window == Window::kShared || window == Window::kGeneric;
}

}  // namespace smsim::exec
