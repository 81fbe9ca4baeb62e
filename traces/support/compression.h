#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace smsim {

// One zstd frame, with its size and checksum.
std::string compress(std::string_view bytes);
// What `frame` says that it holds. Nothing where that cannot be true. Throws InputError, naming `file`, past the limit.
std::optional<std::size_t> unpacked_size(std::string_view frame, std::string_view file);
// Nothing where `frame` is damaged.
std::optional<std::string> decompress(std::string_view frame, std::string_view file);

}  // namespace smsim
