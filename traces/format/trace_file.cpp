#include "traces/format/trace_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "traces/format/kernel_record.h"
#include "traces/format/stream_records.h"
#include "traces/support/compression.h"
#include "traces/support/error.h"

namespace smsim {

class TraceFile::Replay final : public Trace {
 public:
  Replay(const TraceFile& file, Extent head, std::size_t cache_bytes) : file_(file), cache_bytes_(cache_bytes) {
    const std::string bytes = file.unpack(head);
    ByteReader in(bytes, file.name_);
    kernel_ = read_kernel(in);
    resident_blocks_ = in.number();
    read_index(ByteReader(in.text(), file.name_));
    if (const auto percent = in.done() ? kNoCarveOut : in.word(kNoCarveOut); percent != kNoCarveOut)
      kernel_.carve_out = percent;
    kernel_.first_launch = !in.done() && in.word(1) != 0;
  }

  const Kernel& kernel() const override { return kernel_; }
  std::uint64_t resident_blocks() const override { return resident_blocks_; }
  std::uint64_t stream_bytes() const { return stream_bytes_; }

  Frame next_frame(std::uint64_t block) override {
    const std::size_t next = next_entry_.at(block)++;
    if (next >= entries_.size() || entries_[next].block != block) trace_is_damaged(file_.name_, "a block has no end");
    const Entry& entry = entries_[next];
    Chunk& chunk = load(entry.chunk);
    if (entry.offset >= chunk.bytes.size()) trace_is_damaged(file_.name_, "its index points at nothing");
    Frame frame = ByteReader(std::string_view(chunk.bytes).substr(entry.offset), file_.name_).frame(block);
    if (--chunk.frames_left == 0) drop(chunk);
    return frame;
  }

 private:
  struct Chunk {
    Extent extent;
    std::size_t frames_left = 0;
    std::string bytes;  // empty unless unpacked
  };
  struct Entry {
    std::uint64_t block;
    std::uint32_t chunk;
    std::uint32_t offset;
  };

  void read_index(ByteReader index) {
    std::uint64_t block = 0;
    while (!index.done()) {
      Chunk chunk{{index.number(), index.number()}, 0, {}};
      std::uint32_t offset = 0;
      for (ByteReader frames(index.text(), file_.name_); !frames.done(); ++chunk.frames_left) {
        block += stream::unzigzag(frames.number());
        entries_.push_back({block, static_cast<std::uint32_t>(chunks_.size()), offset});
        offset += frames.word();
      }
      stream_bytes_ += offset;
      chunks_.push_back(std::move(chunk));
    }
    std::ranges::stable_sort(entries_, {}, &Entry::block);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].block == next_entry_.size()) next_entry_.push_back(i);
    }
    index.check(next_entry_.size() == kernel_.grid.count(), "its blocks are not those of its grid");
  }

  Chunk& load(std::uint32_t index) {
    Chunk& chunk = chunks_[index];
    if (!chunk.bytes.empty()) return chunk;
    for (; !unpacked_.empty() && (cached_ > cache_bytes_ || unpacked_.front()->bytes.empty()); unpacked_.pop_front()) {
      drop(*unpacked_.front());
    }
    chunk.bytes = file_.unpack(chunk.extent);
    cached_ += chunk.bytes.size();
    unpacked_.push_back(&chunk);
    return chunk;
  }

  void drop(Chunk& chunk) { cached_ -= std::exchange(chunk.bytes, {}).size(); }

  const TraceFile& file_;
  std::size_t cache_bytes_;
  Kernel kernel_;
  std::uint64_t resident_blocks_ = 0;
  std::uint64_t stream_bytes_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<Entry> entries_;           // by block, then in order
  std::vector<std::size_t> next_entry_;  // of each block
  std::deque<Chunk*> unpacked_;          // oldest first
  std::size_t cached_ = 0;
};

bool TraceFile::recognises(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const File file(path, "r");
  std::string start(std::min(file.size(), kTraceSignature.size()), '\0');
  file.read_at(0, start.data(), start.size());
  return start == kTraceSignature;
}

TraceFile::TraceFile(const std::filesystem::path& path) : file_(path, "r"), name_(path), size_(file_.size()) {
  if (!recognises(path)) throw InputError(fmt::format("{} is not a trace; `smsim trace` makes one", name_));
  unsigned char version = 0;
  file_.read_at(kTraceSignature.size(), &version, 1);
  if (version < 1 || version > kTraceVersion) {
    throw InputError(fmt::format("{} is a trace of version {}; this smsim reads up to version {}", name_, version,
                                 int{kTraceVersion}));
  }
  std::uint64_t offset = 0;
  const std::uint64_t end = size_ - sizeof offset;
  file_.read_at(end, &offset, sizeof offset);
  const std::string directory = unpack({offset, end - offset});
  for (ByteReader in(directory, name_); !in.done();) {
    names_.emplace_back(in.text());
    heads_.push_back({in.number(), in.number()});
    std::vector<HostCopy>& copies = copies_.emplace_back(version == 1 ? 0 : in.count());
    for (HostCopy& copy : copies) copy = {in.number(INT64_MAX / 2 + 1), in.number(INT64_MAX / 2 + 1)};
  }
}

std::unique_ptr<Trace> TraceFile::open(std::size_t kernel, std::size_t cache_bytes) const {
  return std::make_unique<Replay>(*this, heads_.at(kernel), cache_bytes);
}

std::uint64_t TraceFile::stream_bytes(std::size_t kernel) const {
  return Replay(*this, heads_.at(kernel), 0).stream_bytes();
}

std::string TraceFile::unpack(Extent extent) const {
  if (extent.offset > size_ || extent.size > size_ - extent.offset) trace_is_damaged(name_, "it is cut short");
  std::string packed(extent.size, '\0');
  file_.read_at(extent.offset, packed.data(), packed.size());
  auto bytes = decompress(packed, name_);
  if (!bytes) trace_is_damaged(name_, fmt::format("the part at byte {} fails its checksum", extent.offset));
  return std::move(*bytes);
}

}  // namespace smsim
