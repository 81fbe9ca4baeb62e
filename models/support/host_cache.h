// The host's cache has lost an SM's state by its next turn. Asking for it all at once is far quicker than missing on it
// line by line.
#pragma once

#include <cstddef>
#include <ranges>

namespace smsim {

[[gnu::always_inline]] inline void prefetch_bytes(const void* first, std::size_t bytes) {
  constexpr std::size_t kHostLine = 64;
#pragma GCC unroll 4
  for (std::size_t offset = 0; first != nullptr && offset < bytes; offset += kHostLine)
    __builtin_prefetch(static_cast<const char*>(first) + offset, 0, 2);
  asm volatile("");  // or the compiler drops a function that does nothing else
}

[[gnu::always_inline]] inline void prefetch_all(const std::ranges::contiguous_range auto&... ranges) {
  (prefetch_bytes(ranges.data(), ranges.size() * sizeof *ranges.data()), ...);
}

}  // namespace smsim
