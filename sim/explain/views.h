// The forms of explained results (docs/explaining.md). Every kernel that ran has an explanation.
#pragma once

#include <string>
#include <vector>

#include "sim/simulate.h"

namespace smsim::explain {

struct TextOptions {
  std::size_t listed = 0;         // instructions at most: those with the most cycles
  bool brief = false;             // no access view and no listing, so that the advice stays on the screen
  std::vector<std::uint32_t> at;  // if any, only these instructions, in full
};

// Throws InputError for an instruction that a kernel does not have.
std::string explanation_text(const Results& results, const TextOptions& options);
std::string explanation_json(const Results& results);
std::string explanation_page(const Results& results);
// Chrome's Trace Event Format, which Perfetto opens.
std::string timeline_json(const Results& results);

}  // namespace smsim::explain
