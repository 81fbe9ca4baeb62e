#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace smsim {

// One zstd frame, with its size and checksum.
std::string compress(std::string_view bytes);
// Nothing where `frame` is damaged or holds more than `most_bytes`.
std::optional<std::string> decompress(std::string_view frame, std::size_t most_bytes = std::size_t{1} << 30);

}  // namespace smsim
