// The native trace file, .smt (docs/trace-format.md). Everything here throws InputError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "traces/format/bytes.h"
#include "traces/format/trace.h"
#include "traces/support/files.h"
#include "traces/support/host_copy.h"

namespace smsim {

inline constexpr std::string_view kTraceSignature = "\x89SMT\r\n\x1a";  // then a byte: the version
inline constexpr char kTraceVersion = 2;

class TraceWriter {
 public:
  explicit TraceWriter(const std::filesystem::path& path);

  // For each kernel: all its frames, then end_kernel.
  void add(const Frame& frame);
  void end_kernel(const Kernel& kernel, std::uint64_t resident_blocks, std::span<const HostCopy> copies_before = {});
  // Forgets the frames since the last kernel.
  void drop_kernel();
  // The file takes its name only here. Returns its size.
  std::uint64_t commit();

 private:
  void append(std::string_view bytes);
  void end_chunk();

  OutputFile file_;
  std::uint64_t size_ = 0;
  ByteWriter chunk_;
  ByteWriter chunk_frames_;
  std::uint64_t last_block_ = 0;
  ByteWriter index_;
  ByteWriter directory_;
};

class TraceFile {
 public:
  // Whether the file starts as a trace does.
  static bool recognises(const std::filesystem::path& path);

  explicit TraceFile(const std::filesystem::path& path);

  // Of its kernels, in launch order.
  const std::vector<std::string>& names() const { return names_; }
  std::span<const HostCopy> copies_before(std::size_t kernel) const { return copies_.at(kernel); }
  // The trace reads from this object. It keeps up to `cache_bytes` of what it has unpacked and not yet given.
  std::unique_ptr<Trace> open(std::size_t kernel, std::size_t cache_bytes = std::size_t{128} << 20) const;
  // Of all its frames, unpacked.
  std::uint64_t stream_bytes(std::size_t kernel) const;

 private:
  class Replay;
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  std::string unpack(Extent extent) const;

  File file_;
  std::string name_;
  std::uint64_t size_;
  std::vector<std::string> names_;
  std::vector<Extent> heads_;
  std::vector<std::vector<HostCopy>> copies_;
};

}  // namespace smsim
