#include "traces/format/accel_sim/kernel_file.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "traces/format/accel_sim/spool.h"
#include "traces/format/bytes.h"
#include "traces/support/compression.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::accel_sim {
namespace {

constexpr int kNewestVersion = 6;
constexpr std::size_t kUngroupedBudget = 64 << 20;

// "key = value"; the key is empty in any other line.
std::pair<std::string, std::string_view> split_setting(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return {};
  return {lowercase(trim(line.substr(0, equals))), trim(line.substr(equals + 1))};
}

std::uint32_t number_of(std::string_view text, const char* what, std::uint32_t most = UINT32_MAX) {
  Fields fields(text);
  const auto number = static_cast<std::uint32_t>(fields.count(what, most));
  if (!fields.done()) fields.fail("expected here");
  return number;
}

Dim3 take_triple(Fields& fields) {
  const auto next = [&] { return static_cast<std::uint32_t>(fields.count("a coordinate")); };
  return {next(), next(), next()};
}

// "(1,2,3)" or "1,2,3".
Dim3 triple_of(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char letter) { return letter == '(' || letter == ',' || letter == ')'; }, ' ');
  Fields fields(spaced);
  const Dim3 triple = take_triple(fields);
  if (!fields.done()) fields.fail("expected after three coordinates");
  return triple;
}

Dim3 shape_of(std::string_view text, Dim3 largest, std::uint64_t most) {
  const Dim3 shape = triple_of(text);
  if (shape.x > largest.x || shape.y > largest.y || shape.z > largest.z || shape.count() == 0 || shape.count() > most)
    throw InputError(fmt::format("the shape {} is empty, or past the limit of {} in all", quote(text), most));
  return shape;
}

// Other keys say nothing of timing.
void set_key(const std::string& key, std::string_view value, Header& header) {
  constexpr std::uint64_t kMostBlocks = 1 << 30;
  Kernel& kernel = header.kernel;
  if (key == "-kernel name") kernel.program.name = value;
  if (key == "-grid dim") kernel.grid = shape_of(value, kLargestGrid, kMostBlocks);
  if (key == "-block dim") kernel.block = shape_of(value, kLargestBlock, kMostThreads);
  if (key == "-shmem") kernel.static_shared = number_of(value, "a size of shared memory", kMostSharedBytes);
  if (key == "-nregs") kernel.registers = number_of(value, "a count of registers", sass::kZeroRegister);
  if (key == "-binary version")
    kernel.program.architecture = static_cast<int>(number_of(value, "an architecture such as 80", 999));
  if (key == "-shmem base_addr") header.shared_window = Fields(value).hex("an address");
  if (key == "-local mem base_addr") header.local_window = Fields(value).hex("an address");
  if (key == "-enable lineinfo") header.line_numbers = number_of(value, "0 or 1", 1) == 1;
  if (key == "-accelsim tracer version") {
    header.version = static_cast<int>(
        number_of(value.substr(0, value.find('.')), "a tracer version that smsim reads (1.2 to 6)", kNewestVersion));
  }
}

// How many fields stand before the pc. The tracer's settings decide, and the header does not give them.
int fields_before_pc(Fields fields) {
  constexpr int kMost = 16;
  std::size_t previous = 0;
  for (int index = -1; index < kMost; ++index) {
    const std::size_t size = fields.word("a mask of eight digits").size();
    if (size == 8 && previous >= 4) return index;
    previous = size;
  }
  throw InputError("this is not an instruction line");
}

// Takes the fixed-size numbers of a .tracez in turn.
class Cursor {
 public:
  Cursor(const File& file, std::uint64_t offset) : file_(&file), size_(file.size()), offset_(offset) {}

  std::string bytes(std::uint64_t count) {
    if (offset_ > size_ || count > size_ - offset_) throw InputError("the file is cut short, or its index is damaged");
    std::string taken(count, '\0');
    file_->read_at(std::exchange(offset_, offset_ + count), taken.data(), count);
    return taken;
  }
  template <class Number = std::uint32_t>
  Number number() {
    Number value{};
    bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  void skip(std::uint64_t count) { offset_ += count; }

 private:
  const File* file_;
  std::uint64_t size_;
  std::uint64_t offset_;
};

// A .tracez's frames, which may share a dictionary.
class Unpacker {
 public:
  explicit Unpacker(const std::string& dictionary) : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (ZSTD_isError(ZSTD_DCtx_loadDictionary(context_.get(), dictionary.data(), dictionary.size())) != 0)
      throw InputError("its zstd dictionary is damaged");
  }

  std::string unpack(const std::string& frame) {
    const std::optional<std::size_t> size = unpacked_size(frame, "the zstd frame after this line");
    std::string text(size.value_or(0), '\0');
    const std::size_t got = ZSTD_decompressDCtx(context_.get(), text.data(), text.size(), frame.data(), frame.size());
    if (got != size) throw InputError("the zstd frame after this line is damaged");
    return text;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_;
};

// The lines of an ungrouped file, sorted by block and warp.
class Sorter {
 public:
  using Key = std::array<std::uint32_t, 4>;  // z, y, x, warp
  struct Warp {
    BlockPlace block;
    ByteWriter newest;  // pairs of a line's number and its text
    std::vector<Spool::Extent> older;
    bool in_copy = false;
  };

  void add(Warp& warp, std::uint64_t number, std::string_view text) {
    if (warp.newest.size() == 0) filling_.push_back(&warp);
    warp.newest.number(number);
    warp.newest.text(text);
    if ((held_ += text.size()) > kUngroupedBudget) spill();
  }
  void spill() {
    for (Warp* warp : std::exchange(filling_, {})) warp->older.push_back(spool_.put(compress(warp->newest.take())));
    held_ = 0;
  }
  std::string unpack(Spool::Extent extent) const { return decompress(spool_.get(extent), "a warp").value_or(""); }

  std::map<Key, Warp> warps;

 private:
  Spool spool_;
  std::vector<Warp*> filling_;
  std::size_t held_ = 0;
};

bool is_container(const std::filesystem::path& path) { return lowercase(path.extension().string()) == ".tracez"; }

}  // namespace

template <class Read>
void KernelFile::blaming(Read read) const {
  try {
    read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}; if the file is damaged, copy or trace it again", place(), error.what()));
  }
}

KernelFile::KernelFile(std::filesystem::path path) : path_(std::move(path)), text_(path_) {
  blaming([&] { read_header(); });
}

std::string KernelFile::place() const {
  if (!part_.empty()) return fmt::format("{}, {}, line {}", path_.string(), part_, line_);
  return fmt::format("{}:{}", path_.string(), line_ != 0 ? line_ : std::max<std::uint64_t>(text_.line(), 1));
}

void KernelFile::read_header() {
  std::set<std::string> keys;
  for (pending_ = text_.next(); pending_ && pending_->starts_with('-'); pending_ = text_.next()) {
    const auto [key, value] = split_setting(*pending_);
    set_key(key, value, header_);
    keys.insert(key);
  }
  for (const char* key : {"-kernel name", "-grid dim", "-block dim", "-nregs", "-binary version"}) {
    if (!keys.contains(key)) throw InputError(fmt::format("an Accel-Sim trace's header ends here, with no `{}`", key));
  }
}

void KernelFile::read(Listener& listener) {
  blaming([&] {
    if (is_container(path_)) {
      read_container(listener);
    } else {
      if (pending_ && pending_->starts_with('#') && *pending_ != "#BEGIN_TB") pending_ = text_.next();
      pending_&& Fields(*pending_).at_number() ? read_ungrouped(listener) : read_grouped(listener);
    }
    line_ = 0;
    part_.clear();
    listener.end_kernel();
  });
}

std::string_view KernelFile::need_line(const char* what) {
  const auto line = text_.next();
  if (!line) throw InputError(fmt::format("the file is cut short: it ends before {}", what));
  return *line;
}

void KernelFile::pass_instruction(Fields fields, bool has_ids, Listener& listener) const {
  for (int id = 0; has_ids && id < 4; ++id) fields.count("a block's or warp's number");
  if (header_.line_numbers) fields.count("a source line's number");
  listener.instruction(fields);
}

void KernelFile::read_grouped(Listener& listener) {
  for (; pending_; pending_ = text_.next()) {
    if (*pending_ != "#BEGIN_TB") throw InputError(fmt::format("{} stands where #BEGIN_TB should", quote(*pending_)));
    read_grouped_block(listener);
  }
}

void KernelFile::read_grouped_block(Listener& listener) {
  std::string_view line;
  std::string key;
  std::string_view value;
  const auto advance = [&] { std::tie(key, value) = split_setting(line = need_line("#END_TB")); };
  const auto expect = [&](const char* wanted) {
    if (key != wanted) throw InputError(fmt::format("{} stands where `{} =` should", quote(line), wanted));
  };
  advance();
  expect("thread block");
  BlockPlace block{triple_of(value)};
  const std::uint64_t opening = text_.line();
  for (advance(); key.starts_with("cluster "); advance()) {
    if (key == "cluster cta") block.in_cluster = triple_of(value);
    if (key == "cluster rank") block.rank = number_of(value, "a rank");
  }
  line_ = opening;
  listener.begin_block(block);
  line_ = 0;
  for (; line != "#END_TB"; advance()) {
    if (key.empty()) throw InputError("the warp has more lines than its `insts` says, or #END_TB is missing");
    expect("warp");
    listener.begin_warp(number_of(value, "a warp's number"));
    advance();
    expect("insts");
    for (std::uint32_t left = number_of(value, "a count of instructions"); left != 0; --left) {
      line = need_line("the warp has as many lines as its `insts` says");
      if (line[0] == '#' || line[0] == 'w')
        throw InputError(fmt::format("the warp has {} fewer lines than its `insts` says", left));
      pass_instruction(Fields(line), header_.version < 3, listener);
    }
    listener.end_warp();
  }
  listener.end_block();
}

void KernelFile::read_ungrouped(Listener& listener) {
  constexpr int kSmFields = 2;
  constexpr int kClusterFields = 7;
  const int further = fields_before_pc(Fields(pending_.value_or(""))) - 4 - static_cast<int>(header_.line_numbers);
  if (further != 0 && further != kSmFields && further != kClusterFields)
    throw InputError("neither #BEGIN_TB nor a block's and a warp's numbers come before this instruction");
  Sorter sorter;
  for (; pending_; pending_ = text_.next()) {
    Fields fields(*pending_);
    const Dim3 block = take_triple(fields);
    Sorter::Warp& warp =
        sorter.warps[{block.z, block.y, block.x, static_cast<std::uint32_t>(fields.count("a warp's number"))}];
    warp.block.in_grid = block;
    for (int each = 0; each < (further == kClusterFields ? 3 : further); ++each) fields.count("a number");
    if (further == kClusterFields) {
      warp.block.in_cluster = take_triple(fields);
      warp.block.rank = static_cast<std::uint32_t>(fields.count("a rank"));
    }
    // A copy has two lines, and the second holds the global address.
    if (fields.rest().find(" LDGSTS") != std::string_view::npos &&
        fields.rest().find("ARRIVES") == std::string_view::npos) {
      warp.in_copy = !warp.in_copy;
      if (warp.in_copy) continue;
    }
    sorter.add(warp, text_.line(), fields.rest());
  }
  sorter.spill();

  std::optional<Dim3> open;
  for (const auto& [key, warp] : sorter.warps) {
    bool begun = false;
    bool exited = false;
    for (const Spool::Extent extent : warp.older) {
      const std::string lines = sorter.unpack(extent);
      for (ByteReader in(lines, "a temporary file"); !in.done();) {
        if (open && *open != warp.block.in_grid) listener.end_block();
        line_ = in.number();
        if (std::exchange(open, warp.block.in_grid) != warp.block.in_grid) listener.begin_block(warp.block);
        if (!std::exchange(begun, true)) listener.begin_warp(key[3]);
        const std::string_view text = in.text();
        exited = text.find(" EXIT") != std::string_view::npos;
        pass_instruction(Fields(text), false, listener);
      }
    }
    if (!exited) throw InputError("the file is cut short: this is its warp's last line, and not an EXIT");
    listener.end_warp();
  }
  listener.end_block();
}

void KernelFile::read_container(Listener& listener) {
  constexpr std::uint64_t kLongestHeader = 1 << 20;
  const File file(path_, "r");
  const std::size_t header_bytes = Cursor(file, 0).bytes(std::min(file.size(), kLongestHeader)).find('\0');
  if (header_bytes == std::string::npos) throw InputError("no zero byte ends the header, so this is no .tracez");
  Cursor start(file, header_bytes + 1);
  const std::uint32_t dictionary_bytes = start.number();
  start.skip(sizeof(std::uint32_t));
  Unpacker unpacker(start.bytes(dictionary_bytes));

  Cursor index(file, Cursor(file, file.size() - sizeof(std::uint64_t)).number<std::uint64_t>());
  for (std::uint32_t blocks = index.number(); blocks != 0; --blocks) {
    const auto words = index.number<std::array<std::uint32_t, 11>>();
    listener.begin_block({{words[0], words[1], words[2]}, {words[6], words[7], words[8]}, words[9]});
    for (std::uint32_t warp = 0; warp < words[10]; ++warp) {
      part_ = fmt::format("block ({}, {}, {}), warp {}", words[0], words[1], words[2], warp);
      line_ = 0;
      const auto [lines, chunks] = index.number<std::array<std::uint32_t, 2>>();
      Cursor record(file, index.number<std::uint64_t>());
      index.skip(sizeof(std::uint32_t) * chunks);
      if (record.number() != lines || record.number() != chunks) throw InputError("the index is damaged");
      listener.begin_warp(warp);
      for (std::uint32_t chunk = 0; chunk < chunks; ++chunk) {
        const std::string text = unpacker.unpack(record.bytes(record.number()));
        for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
          end = std::min(text.find('\n', at), text.size());
          ++line_;
          pass_instruction(Fields(trim(std::string_view(text).substr(at, end - at))), header_.version < 3, listener);
        }
      }
      if (line_ != lines) throw InputError(fmt::format("the warp ends here, and the index gives it {} lines", lines));
      listener.end_warp();
    }
    listener.end_block();
  }
}

}  // namespace smsim::accel_sim
