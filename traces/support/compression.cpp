#include "traces/support/compression.h"

#include <fmt/core.h>
#include <zstd.h>

#include <memory>
#include <stdexcept>

#include "traces/support/error.h"
#include "traces/support/limits.h"

namespace smsim {

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::size_t> unpacked_size(std::string_view frame, std::string_view file) {
  constexpr std::size_t kShortestBlock = 4;                                // a header, and a byte to repeat
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());  // its error values are huge
  if (size > frame.size() / kShortestBlock * ZSTD_BLOCKSIZE_MAX) return std::nullopt;
  if (size > limit(Limit::kFile))
    throw InputError(fmt::format("{} unpacks to more than {}", file, limit_in_words(Limit::kFile)));
  return size;
}

std::optional<std::string> decompress(std::string_view frame, std::string_view file) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::optional<std::size_t> size = unpacked_size(frame, file);
  if (!size) return std::nullopt;
  std::string bytes(*size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), *size, frame.data(), frame.size()) != size) return std::nullopt;
  return bytes;
}

}  // namespace smsim
