// How much smsim takes before it refuses an input (docs/limits.md). The user's choices are kept in SMSIM_LIMITS, so
// they reach the programs that smsim starts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace smsim {

enum class Limit : std::uint8_t { kInstructions, kMemory, kLocalMemory, kFile, kText, kCode, kExtends, kPoints };

// Sizes are in bytes.
std::uint64_t limit(Limit which);
// Ends a refusal: "the limit of 16 MiB, which --limit text_mib=N raises".
std::string limit_in_words(Limit which);

// "points=1e6,text_mib=64". Throws InputError.
void set_limits(std::string_view settings);
std::string limits_as_set();

}  // namespace smsim
