#include "traces/format/accel_sim/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/iostreams/device/file.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cstring>
#include <fstream>

#include "traces/format/accel_sim/fields.h"
#include "traces/support/encoding.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::accel_sim {
namespace {

namespace io = boost::iostreams;

constexpr std::size_t kReadBytes = 128 << 10;

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return fmt::format("`{}{}`", shown, text.size() > kLongest ? "..." : "");
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char letter) { return letter == ' ' || letter == '\r' || letter == '\t'; };
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  return text;
}

void Fields::fail(const char* what) const {
  if (done()) throw InputError(fmt::format("the line ends where {} should be", what));
  throw InputError(fmt::format("{} is not {}", quote(rest().substr(0, rest().find_first_of(" \t"))), what));
}

TextFile::TextFile(const std::filesystem::path& path) {
  const File readable(path, "r");
  const std::string extension = lowercase(path.extension().string());
  if (extension != ".xz" && extension != ".gz") {
    auto plain = std::make_unique<std::filebuf>();
    plain->open(path, std::ios::in | std::ios::binary);
    source_ = std::move(plain);
    return;
  }
  auto chain = std::make_unique<io::filtering_istreambuf>();
  if (extension == ".xz") chain->push(io::lzma_decompressor(kReadBytes), kReadBytes);
  if (extension == ".gz") chain->push(io::gzip_decompressor(io::gzip::default_window_bits, kReadBytes), kReadBytes);
  chain->push(io::file_source(path.string(), std::ios::binary));
  source_ = std::move(chain);
}

bool TextFile::refill() {
  const std::size_t kept = unread_.size();
  if (kept > limit(Limit::kText)) throw InputError("a line is longer than " + limit_in_words(Limit::kText));
  if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(std::max(buffer_.size(), kept + kReadBytes));
  std::size_t got = 0;
  try {
    got = source_->sgetn(&buffer_[kept], kReadBytes);
  } catch (const std::ios::failure&) {
    throw InputError("the file is cut short or damaged after this line, or is not what its name says");
  }
  unread_ = {buffer_.data(), kept + got};
  if (line_ == 0) unread_ = as_utf8(unread_);
  return got != 0;
}

std::optional<std::string_view> TextFile::next() {
  while (true) {
    const std::size_t end = unread_.find('\n');
    if (end == std::string_view::npos && refill()) continue;
    if (unread_.empty()) return std::nullopt;
    const std::string_view line = trim(unread_.substr(0, end));
    unread_.remove_prefix(std::min(end, unread_.size() - 1) + 1);
    ++line_;
    if (!line.empty()) return line;
  }
}

}  // namespace smsim::accel_sim
