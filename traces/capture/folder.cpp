#include "traces/capture/folder.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "traces/capture/record_json.h"
#include "traces/support/cache.h"
#include "traces/support/compression.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::capture {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifestFile = "capture.json";
constexpr std::size_t kHashDigits = 32;
constexpr std::size_t kListedLaunches = 20;

}  // namespace

Damage::Damage(const fs::path& path, std::string_view what)
    : InputError(fmt::format("{} is damaged: {}; copy the capture again, or make it again", path.string(), what)) {}

bool Folder::recognises(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path / kManifestFile, absent);
}

Folder Folder::create(const fs::path& path, const Manifest& manifest) {
  make_folder(path);
  if (!fs::is_empty(path)) throw InputError(fmt::format("{} is not empty; name a new folder", path.string()));
  write_file(path / kManifestFile, to_json(manifest));
  return Folder(path);
}

Folder::Folder(fs::path path)
    : path_(std::move(path)),
      manifest_(parse_manifest(read_file(path_ / kManifestFile, Limit::kText), path_ / kManifestFile)) {}

void Folder::finish(std::uint64_t launches) {
  manifest_.launches = launches;
  write_file(path_ / kManifestFile, to_json(manifest_));
}

bool Folder::withdraw() const {
  if (fs::exists(path_ / "launches")) return false;
  fs::remove_all(path_ / "blobs");
  fs::remove(path_ / kManifestFile);
  return true;
}

fs::path Folder::blob_path(const std::string& hash) const {
  if (hash.size() != kHashDigits || hash.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Damage(path_, fmt::format("`{}` is no hash", hash));
  return path_ / "blobs" / hash.substr(0, 1) / (hash + ".zst");
}

std::string Folder::store(std::string_view bytes) {
  std::string hash = content_hash(bytes);
  if (stored_.contains(hash)) return hash;
  if (const fs::path path = blob_path(hash); !fs::exists(path)) {
    // Not compress(): a program may launch kernels as it exits, when that function's thread-local state is gone.
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT));
    make_folder(path.parent_path());
    write_file(path, frame);
  }
  stored_.insert(hash);
  return hash;
}

std::string Folder::store(const std::vector<Region>& regions) { return store(to_json(regions)); }

void Folder::add(const Record& launch) const {
  make_folder(path_ / "launches");
  write_file(path_ / "launches" / fmt::format("{:06}.json", launch.index), to_json(launch));
}

std::vector<Record> Folder::launches() const {
  std::vector<Record> all;
  if (!fs::exists(path_ / "launches")) return all;
  for (const fs::path& file : fs::directory_iterator(path_ / "launches")) {
    if (file.extension() == ".json" && !file.filename().string().starts_with('.'))
      all.push_back(parse_record(read_file(file, Limit::kText), file));
  }
  std::ranges::sort(all, {}, &Record::index);
  if (const auto twice = std::ranges::adjacent_find(all, {}, &Record::index); twice != all.end())
    throw Damage(path_, fmt::format("it has launch {} twice", twice->index));
  return all;
}

std::vector<Record> Folder::choose(const Choice& choice) const {
  const std::vector<Record> all = launches();
  if (all.empty()) throw InputError(fmt::format("{} holds no launch", path_.string()));
  const Choice& made = manifest_.choice;
  if (!made.kernel && !made.range && !made.first && all.size() < manifest_.launches) {
    warn(fmt::format("{} holds only {} of the program's {} launches; if they were not removed, copy it again",
                     path_.string(), all.size(), *manifest_.launches));
  }
  std::vector<Record> chosen;
  Chooser chooser(choice);
  std::vector<HostCopy> copied;  // since the chosen launch before
  for (const Record& launch : all) {
    copied.insert(copied.end(), launch.copied.begin(), launch.copied.end());
    if (chooser.takes(launch)) chosen.emplace_back(launch).copied = std::exchange(copied, {});
  }
  if (!chosen.empty()) return chosen;
  std::string message =
      fmt::format("{}{}matches none of the {} in {}:", choice.kernel ? fmt::format("--kernel {} ", *choice.kernel) : "",
                  choice.range ? fmt::format("--range {} ", *choice.range) : "", all.size(), path_.string());
  for (const Record& launch : std::span(all).first(std::min(all.size(), kListedLaunches))) {
    message += fmt::format("\n  {} {:.100}", launch.index, demangle(launch.kernel));
    if (!launch.ranges.empty()) message += fmt::format(", in {}", range_path(launch.ranges));
  }
  throw InputError(message);
}

std::string Folder::load(const std::string& hash) const {
  const fs::path path = blob_path(hash);
  if (!fs::exists(path)) throw Damage(path_, fmt::format("it lacks {}", path.string()));
  std::optional<std::string> bytes = decompress(read_file(path), path.native());
  if (!bytes || content_hash(*bytes) != hash) throw Damage(path, "it fails its checksum");
  return std::move(*bytes);
}

std::vector<Region> Folder::regions(const Record& launch) const {
  if (!launch.missing.empty()) throw InputError("it was not captured: " + launch.missing);
  return parse_regions(load(launch.memory), blob_path(launch.memory));
}

std::string Folder::chunk(const Region& region, std::size_t index, const std::string& hash) const {
  std::string bytes = load(hash);
  if (bytes.size() != std::min(kChunkBytes, region.bytes - index * kChunkBytes))
    throw Damage(path_, fmt::format("a chunk of {} has the wrong size", region.name()));
  return bytes;
}

void Folder::fill(const Region& region, std::span<std::byte> bytes) const {
  std::string last;
  for (std::size_t index = 0; index < region.before.size(); ++index) {
    const bool again =
        index > 0 && index + 1 < region.before.size() && region.before[index] == region.before[index - 1];
    if (!again) last = chunk(region, index, region.before[index]);
    std::memcpy(&bytes[index * kChunkBytes], last.data(), last.size());
  }
}

}  // namespace smsim::capture
