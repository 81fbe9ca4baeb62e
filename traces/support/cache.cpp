#include "traces/support/cache.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdlib>
#include <fstream>

#include "traces/support/compression.h"
#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

fs::path path_of(const std::string& entry) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool chosen = cache != nullptr && *cache == '/';
  if (!chosen && home == nullptr) throw InputError("there is no cache folder");
  return (chosen ? fs::path(cache) : fs::path(home) / ".cache") / "smsim" / (entry + ".zst");
}

}  // namespace

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

const std::string& program_hash() {
  static const std::string kHash = content_hash(read_file("/proc/self/exe"));
  return kHash;
}

std::optional<std::string> read_cache(const std::string& entry) {
  try {
    std::ifstream file(path_of(entry), std::ios::binary);  // no input, as any run may replace it
    return decompress(read_all(file, entry), entry);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void write_cache(const std::string& entry, std::string_view bytes) {
  try {
    const fs::path path = path_of(entry);
    make_folder(path.parent_path());
    write_file(path, compress(bytes));
  } catch (const std::runtime_error&) {
    // The answer is worked out again next time.
  }
}

}  // namespace smsim
