#include <array>

#include "traces/format/kernel_record.h"
#include "traces/format/stream_records.h"
#include "traces/format/trace_file.h"
#include "traces/support/compression.h"

namespace smsim {
namespace {

// Blocks resemble each other, so many are compressed together; replay keeps a chunk or two in the host's cache.
constexpr std::size_t kChunkBytes = 256 << 10;

}  // namespace

TraceWriter::TraceWriter(const std::filesystem::path& path) : file_(path) {
  append(std::string(kTraceSignature) + kTraceVersion);
}

void TraceWriter::append(std::string_view bytes) {
  file_.append(bytes);
  size_ += bytes.size();
}

void TraceWriter::add(const Frame& frame) {
  const std::size_t start = chunk_.size();
  chunk_.frame(frame);
  chunk_frames_.number(stream::zigzag(frame.block - std::exchange(last_block_, frame.block)));
  chunk_frames_.number(chunk_.size() - start);
  if (chunk_.size() >= kChunkBytes) end_chunk();
}

void TraceWriter::end_chunk() {
  if (chunk_.size() == 0) return;
  const std::string packed = compress(chunk_.take());
  index_.number(size_);
  index_.number(packed.size());
  index_.text(chunk_frames_.take());
  append(packed);
}

void TraceWriter::drop_kernel() {
  chunk_ = chunk_frames_ = index_ = {};
  last_block_ = 0;
}

void TraceWriter::end_kernel(const Kernel& kernel, std::uint64_t resident_blocks,
                             std::span<const HostCopy> copies_before) {
  end_chunk();
  last_block_ = 0;
  ByteWriter head;
  write_kernel(kernel, head);
  head.number(resident_blocks);
  head.text(index_.take());
  if (kernel.carve_out || kernel.first_launch) head.number(kernel.carve_out.value_or(kNoCarveOut));
  if (kernel.first_launch) head.number(1);
  const std::string packed = compress(head.take());
  directory_.text(kernel.program.name);
  directory_.number(size_);
  directory_.number(packed.size());
  directory_.number(copies_before.size());
  for (const HostCopy& copy : copies_before) {
    directory_.number(copy.address);
    directory_.number(copy.bytes);
  }
  append(packed);
}

std::uint64_t TraceWriter::commit() {
  const std::array directory_offset{size_};
  append(compress(directory_.take()));
  append(bytes_of(directory_offset));
  file_.commit();
  return size_;
}

}  // namespace smsim
