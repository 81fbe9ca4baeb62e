// A capture folder (docs/capture-format.md). Every failure is an InputError that names a file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "traces/capture/choice.h"
#include "traces/capture/record.h"
#include "traces/support/error.h"

namespace smsim::capture {

struct Manifest {
  std::vector<std::string> command;
  Choice choice;
  // Only once the program has ended, with all that was chosen written: its kernels, captured or not.
  std::optional<std::uint64_t> launches;
};

// What a launch needs of the folder is missing or corrupt.
struct Damage : InputError {
  Damage(const std::filesystem::path& path, std::string_view what);
};

// Several processes may write to one folder at a time. A file takes its name only once it is whole, and a launch's
// record is written after all that it names.
class Folder {
 public:
  static bool recognises(const std::filesystem::path& path);
  // `path` must be new or empty.
  static Folder create(const std::filesystem::path& path, const Manifest& manifest);

  explicit Folder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  void finish(std::uint64_t launches);
  // Empties a capture that has no launch, so that its folder serves another try. False if it has one.
  bool withdraw() const;

  // Both return the hash that names it.
  std::string store(std::string_view bytes);
  std::string store(const std::vector<Region>& regions);
  void add(const Record& launch) const;

  // In launch order.
  std::vector<Record> launches() const;
  // The same, but it refuses a choice that leaves none.
  std::vector<Record> choose(const Choice& choice) const;
  std::string load(const std::string& hash) const;
  // Ascending and disjoint. Refuses a launch that was not captured.
  std::vector<Region> regions(const Record& launch) const;
  // One chunk of `region`, which `hash` names.
  std::string chunk(const Region& region, std::size_t index, const std::string& hash) const;
  // All that `region` held before the launch.
  void fill(const Region& region, std::span<std::byte> bytes) const;

 private:
  std::filesystem::path blob_path(const std::string& hash) const;

  std::filesystem::path path_;
  Manifest manifest_;
  std::unordered_set<std::string> stored_;
};

}  // namespace smsim::capture
