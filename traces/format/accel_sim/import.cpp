#include "traces/format/accel_sim/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "traces/format/accel_sim/operands.h"
#include "traces/format/accel_sim/spool.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::accel_sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = 4 << 10;
constexpr std::size_t kLongestRun = 1024;

bool names_kernel_file(const fs::path& path) {
  fs::path name = lowercase(path.filename().string());
  if (name.extension() == ".xz" || name.extension() == ".gz") name = name.stem();
  return among(name.extension().string(), {".traceg", ".trace", ".tracez"});
}

HostCopy parse_copy(std::string line) {
  constexpr std::uint64_t kAddressLimit = std::uint64_t{1} << 62;
  std::ranges::replace(line, ',', ' ');
  Fields fields(line);
  fields.word("MemcpyHtoD");
  const HostCopy copy{fields.hex("an address", kAddressLimit), fields.count("a count of bytes", kAddressLimit)};
  if (!fields.done()) fields.fail("expected after the count of bytes");
  return copy;
}

// Lists often keep their names when the files are compressed.
fs::path find_listed(const fs::path& path) {
  for (const char* ending : {"", ".xz", ".gz"}) {
    if (fs::exists(path.string() + ending)) return path.string() + ending;
  }
  throw InputError(fmt::format("there is no file {}", path.string()));
}

class Importer final : public Listener {
 public:
  Importer(const KernelFile& file, Code& code, TraceWriter& writer)
      : file_(&file),
        code_(&code),
        writer_(&writer),
        kernel_(file.header().kernel),
        reader_(file.header(), code.binary()),
        pieces_(kernel_.warps_per_block()) {}

  void begin_block(const BlockPlace& place) override;
  void begin_warp(std::uint32_t warp) override;
  void instruction(Fields fields) override;
  void end_warp() override;
  void end_block() override;
  void end_kernel() override;

  Imported finish();

 private:
  // A line of the straight run that is being read.
  struct Line {
    const TracedInstruction* traced;
    LaneMask mask;
    bool has_operands;
  };

  void end_run();
  void keep(const Piece& piece) { pieces_[warp_].push_back(spool_.put(bytes_of(piece))); }

  const KernelFile* file_;
  Code* code_;
  TraceWriter* writer_;
  Kernel kernel_;
  OperandReader reader_;
  Imported result_;
  std::vector<bool> blocks_seen_;
  Dim3 cluster_;

  BlockPlace place_;
  std::uint64_t block_ = 0;
  Spool spool_;
  std::vector<std::vector<Spool::Extent>> pieces_;  // by warp

  std::uint32_t warp_ = 0;
  StreamWriter stream_;
  LaneMask lanes_ = 0;     // that the warp has
  LaneMask live_ = 0;      // those that have not exited
  LaneMask active_ = 0;    // in the last run
  LaneMask expected_ = 0;  // in this one, by what ended the last; 0 if that does not tell
  Line previous_{};
  std::vector<Line> run_;
  std::vector<Operands> operands_{kLongestRun};
  std::size_t operand_count_ = 0;
};

void Importer::begin_block(const BlockPlace& place) {
  const Dim3 grid = kernel_.grid;
  const auto [x, y, z] = place.in_grid;
  if (x >= grid.x || y >= grid.y || z >= grid.z)
    throw InputError(fmt::format("block ({}, {}, {}) is outside the grid", x, y, z));
  place_ = place;
  block_ = (std::uint64_t{z} * grid.y + y) * grid.x + x;
  blocks_seen_.resize(std::max<std::size_t>(blocks_seen_.size(), block_ + 1));
  if (blocks_seen_[block_]) throw InputError(fmt::format("block ({}, {}, {}) comes a second time", x, y, z));
  blocks_seen_[block_] = true;
  const Dim3 own = place.in_cluster;
  if (std::max({own.x, own.y, own.z, place.rank}) >= kMostClusterBlocks)
    throw InputError(fmt::format("a cluster has at most {} blocks", kMostClusterBlocks));
  cluster_ = {std::max(cluster_.x, own.x + 1), std::max(cluster_.y, own.y + 1), std::max(cluster_.z, own.z + 1)};
}

void Importer::begin_warp(std::uint32_t warp) {
  if (warp >= pieces_.size()) throw InputError(fmt::format("a block of this kernel has no warp {}", warp));
  if (!pieces_[warp].empty()) throw InputError(fmt::format("warp {} comes a second time in its block", warp));
  warp_ = warp;
  const std::uint64_t threads = std::min<std::uint64_t>(kernel_.block.count() - std::uint64_t{warp} * kLanes, kLanes);
  lanes_ = live_ = active_ = expected_ = kAllLanes >> (kLanes - threads);
  previous_ = {};
  reader_.begin_warp(place_.rank);
}

void Importer::instruction(Fields fields) {
  const std::uint64_t pc = fields.hex("a pc", UINT32_MAX);
  const auto mask = fields.take("ffffffff") ? kAllLanes : static_cast<LaneMask>(fields.hex("a mask", kAllLanes));
  if (fields.rest().starts_with("0 REPLAY_")) return reader_.set_polling(fields.take("0 REPLAY_START"));
  if ((mask & ~lanes_) != 0) throw InputError("the mask names threads that the block does not have");
  TracedInstruction& traced = code_->take(pc, fields, previous_.traced);

  const TracedInstruction* const last = previous_.traced;
  if (traced.facts.copies && &traced == last && mask == previous_.mask && file_->header().line_numbers) {
    // Grouping should keep only the second of a copy's two lines, but line numbers hide the opcode from it.
    operand_count_ -= static_cast<int>(previous_.has_operands);
    run_.pop_back();
  } else if (last != nullptr) {
    const bool jumped = traced.index != last->index + 1;
    if (jumped || last->facts.flow != Flow::kStraight || run_.size() == kLongestRun) {
      end_run();
      const bool exited = last->bare.opcode == "EXIT";
      if (exited) live_ &= ~previous_.mask;
      expected_ = jumped || last->facts.flow == Flow::kOther ? 0 : active_;
      if (last->facts.flow == Flow::kBranch)
        expected_ = !jumped ? active_ & ~previous_.mask : exited ? 0 : previous_.mask;
    }
  }

  bool has_operands = false;
  if (traced.fresh || traced.facts.role != Role::kPlain || !fields.take("0")) {
    reader_.read(traced, mask, fields, operands_[operand_count_]);
    has_operands = (traced.facts.role != Role::kPlain || traced.facts.space) && mask != 0;
    operand_count_ += static_cast<int>(has_operands);
    if (std::exchange(traced.fresh, false)) traced.place = file_->place();
  }
  run_.push_back(previous_ = {&traced, mask, has_operands});
}

// A mask has only the lanes whose guard held. The active ones are those that the last branch sent here, or else all
// that any line of the run names.
void Importer::end_run() {
  LaneMask named = 0;
  for (const Line& line : run_) named |= line.mask;
  live_ |= named;
  active_ = expected_ != 0 && (named & ~expected_) == 0 ? expected_ : named != 0 ? named : live_;
  if (active_ == 0) active_ = lanes_;
  const Operands* operands = operands_.data();
  for (const Line& line : run_) {
    stream_.begin(line.traced->index, active_);
    stream_.guard(line.mask);
    if (line.has_operands) reader_.write(*line.traced, line.mask, *operands++, stream_);
    stream_.finish();
  }
  run_.clear();
  operand_count_ = 0;
  if (stream_.bytes() >= kPieceBytes) keep(stream_.take_piece());
}

void Importer::end_warp() {
  if (run_.empty()) return;
  end_run();
  keep(stream_.take_last_piece());
}

// Each frame takes an even share of every warp, so that replay holds little of a block at a time.
void Importer::end_block() {
  std::size_t frames = 1;
  for (warp_ = 0; warp_ < pieces_.size(); ++warp_) {
    frames = std::max(frames, pieces_[warp_].size());
    if (!pieces_[warp_].empty()) continue;
    keep(stream_.take_last_piece());
    if (result_.incomplete) continue;
    result_.incomplete =
        fmt::format("{}: the block has no instruction for warp {} of its {}", file_->place(), warp_, pieces_.size());
  }
  for (std::size_t index = 0; index < frames && code_->settled(); ++index) {
    Frame frame{block_, index + 1 == frames, {}};
    for (const auto& pieces : pieces_) {
      const auto given_before = [&](std::size_t each) { return (each * pieces.size() + frames - 1) / frames; };
      const std::size_t next = given_before(index);
      frame.warps.push_back(given_before(index + 1) == next ? Piece{} : spool_.get<Piece>(pieces[next]));
    }
    writer_->add(frame);
  }
  for (auto& pieces : pieces_) pieces.clear();
  spool_.clear();
}

void Importer::end_kernel() {
  const Dim3 grid = kernel_.grid;
  const auto blocks = static_cast<std::uint64_t>(std::count(blocks_seen_.begin(), blocks_seen_.end(), true));
  if (blocks != grid.count())
    throw InputError(fmt::format("the file is cut short: it has {} of the grid's {} blocks", blocks, grid.count()));
  if (code_->instructions().empty()) throw InputError("the file holds no instruction");
  if (cluster_.count() > kMostClusterBlocks || grid.x % cluster_.x + grid.y % cluster_.y + grid.z % cluster_.z != 0)
    throw InputError("the blocks' places in their clusters do not fit the grid");
}

Imported Importer::finish() {
  if (code_->binary() != nullptr) {
    kernel_.program = *code_->binary();
  } else {
    kernel_.program.code = code_->program();
  }
  if (cluster_.count() > 1) kernel_.cluster = cluster_;
  kernel_.barriers = reader_.barriers();
  kernel_.stack_bytes = reader_.stack_bytes();
  writer_->end_kernel(kernel_, 0);
  if (reader_.guessed_barriers()) {
    warn(
        fmt::format("{}: the trace does not say which threads some barriers are for, so each waits for its whole block",
                    kernel_.program.name));
  }
  std::set<std::string_view> seen;
  for (const TracedInstruction& traced : code_->instructions()) {
    if (seen.insert(traced.bare.text).second) result_.forms.push_back({traced.bare, traced.place});
    if (!among(traced.bare.opcode, {"STAS", "REDAS"}) || result_.incomplete) continue;
    result_.incomplete = traced.place + ": the format does not say which mbarrier a remote store completes";
  }
  return result_;
}

}  // namespace

bool recognises(const fs::path& path) {
  const fs::path name = lowercase(path.filename().string());
  if (fs::is_directory(path)) return fs::exists(path / "kernelslist.g");
  return names_kernel_file(path) || name.extension() == ".g" ||
         (name.string().starts_with("kernelslist") && !name.has_extension());
}

std::vector<ListedKernel> list_kernels(const fs::path& path) {
  if (fs::is_directory(path)) return list_kernels(path / "kernelslist.g");
  std::vector<ListedKernel> kernels;
  if (names_kernel_file(path)) {
    kernels.push_back({path, "", {}});
  } else {
    std::vector<HostCopy> copies;
    std::set<std::string> passed_over;
    TextFile list(path);
    const auto place = [&] { return fmt::format("{}:{}", path.string(), list.line()); };
    try {
      while (const auto line = list.next()) {
        const std::string command = lowercase(trim(line->substr(0, line->find(','))));
        if (command == "memcpyhtod") {
          copies.push_back(parse_copy(std::string(*line)));
        } else if (command.starts_with("kernel") || names_kernel_file(*line)) {
          kernels.push_back({find_listed(path.parent_path() / *line), "", std::exchange(copies, {})});
        } else if (passed_over.size() < 10 && passed_over.insert(command).second) {
          warn(fmt::format("{}: {} is neither a kernel nor a MemcpyHtoD, and is passed over", place(), quote(*line)));
        }
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", place(), error.what()));
    }
    if (kernels.empty()) throw InputError(fmt::format("{} lists no kernel", path.string()));
  }
  for (ListedKernel& kernel : kernels) kernel.name = KernelFile(kernel.path).header().kernel.program.name;
  return kernels;
}

Imported import_kernel(const fs::path& path, const sass::Program* binary, TraceWriter& writer) {
  std::optional<KernelFile> file(path);
  const int architecture = file->header().kernel.program.architecture;
  if (binary != nullptr && binary->architecture != architecture) {
    throw InputError(fmt::format("{} was traced on sm_{}, and the cubin is for sm_{}", path.string(), architecture,
                                 binary->architecture));
  }
  Code code(architecture, binary);
  while (true) {
    Importer importer(*file, code, writer);
    file->read(importer);
    if (code.settled()) return importer.finish();
    code.lay_out();
    writer.drop_kernel();
    file.emplace(path);
  }
}

}  // namespace smsim::accel_sim
