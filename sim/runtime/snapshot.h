// Memory as a capture's regions: as a launch finds it, and then as it leaves it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/capture/record.h"
#include "traces/support/files.h"

namespace smsim::runtime {

class Snapshot {
 public:
  // `hash` names a chunk, and may store it too.
  explicit Snapshot(std::function<std::string(std::string_view)> hash) : hash_(std::move(hash)) {}

  // `bytes` must last until note_writes(). Without them, the region has no chunks.
  void add(capture::Region region, std::span<const std::byte> bytes) {
    const std::string_view contents = contents_.emplace_back(bytes_of(bytes));
    for (std::size_t offset = 0; offset < contents.size(); offset += capture::kChunkBytes)
      region.before.push_back(hash_(contents.substr(offset, capture::kChunkBytes)));
    regions_.push_back(std::move(region));
  }

  void note_writes() {
    for (std::size_t index = 0; index < regions_.size(); ++index) {
      capture::Region& region = regions_[index];
      for (std::size_t chunk = 0; chunk < region.before.size(); ++chunk) {
        std::string hash = hash_(contents_[index].substr(chunk * capture::kChunkBytes, capture::kChunkBytes));
        if (hash != region.before[chunk]) region.written[chunk] = std::move(hash);
      }
    }
  }

  const std::vector<capture::Region>& regions() const { return regions_; }

 private:
  std::function<std::string(std::string_view)> hash_;
  std::vector<capture::Region> regions_;
  std::vector<std::string_view> contents_;  // of each
};

}  // namespace smsim::runtime
