// The state that instructions act on: a warp, its block, its cluster and the device.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>
#include <unordered_map>
#include <vector>

#include "traces/exec/barriers.h"
#include "traces/exec/clock.h"
#include "traces/exec/executor.h"
#include "traces/exec/op.h"
#include "traces/exec/paths.h"
#include "traces/exec/spaces.h"
#include "traces/exec/vector.h"
#include "traces/format/stream_writer.h"

namespace smsim::exec {

// State that only one family of opcodes knows of. It is made on first use and ends with its owner.
class Attachments {
 public:
  template <class State>
  State& get() {
    std::shared_ptr<void>& state = states_[typeid(State)];
    if (!state) state = std::make_shared<State>();
    return *static_cast<State*>(state.get());
  }
  void clear() { states_.clear(); }

 private:
  std::map<std::type_index, std::shared_ptr<void>> states_;
};

// How many signals (NoteKind) each word has had.
using SignalCounts = std::unordered_map<std::uint64_t, std::uint64_t>;

struct Device {
  Device(Launch& launch_in, const ExecutorOptions& options_in);

  bool has_waits() const {
    return awaited[static_cast<int>(Space::kGlobal)] || awaited[static_cast<int>(Space::kShared)];
  }

  Launch& launch;
  ExecutorOptions options;
  ConstantBanks constants;
  GlobalMemory global;
  SignalCounts signals;
  std::array<bool, kSpaces> awaited{};  // some wait polls this space, so writes to it are signals
  std::size_t stack_bytes = 0;          // over all threads
  std::optional<std::string> departure;
  Attachments attachments;
};

struct Block;

struct alignas(64) RegisterRow {
  Words lanes;
};

struct Warp {
  const Words& operator[](Row row) const { return rows[row].lanes; }
  // The value of a row whose lanes are equal.
  Word scalar(Row row) const { return rows[row].lanes[0]; }
  LaneMask test(Predicate predicate) const {
    return predicates[predicate.index] ^ -static_cast<LaneMask>(predicate.invert);
  }

  void write(int row, LaneMask lanes, const Words& values) {
    // A plain copy would move half a vector at a time, and the next instruction's whole loads would stall on that.
    using Chunk [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = Word;
    auto* const target = reinterpret_cast<Chunk*>(rows[row].lanes.data());
    const auto* const source = reinterpret_cast<const Chunk*>(values.data());
    const auto* const bits = reinterpret_cast<const Chunk*>(kLaneBits.data());
    constexpr int kChunks = sizeof(Words) / sizeof(Chunk);
    if (lanes == kAllLanes) {
      for (int i = 0; i < kChunks; ++i) target[i] = source[i];
    } else {
      for (int i = 0; i < kChunks; ++i) target[i] = (bits[i] & lanes) == 0 ? target[i] : source[i];
    }
  }
  void write(int row, LaneMask lanes, const PerLane<std::uint64_t>& values) {
    write(row, lanes, per_lane([&](int lane) { return low_word(values[lane]); }));
    write(row + 1, lanes, per_lane([&](int lane) { return high_word(values[lane]); }));
  }
  void write_scalar(int row, Word value) {
    write(row, kAllLanes, per_lane([&](int) { return value; }));
  }
  void decide(int predicate, LaneMask lanes, LaneMask holds) {
    predicates[predicate] = (predicates[predicate] & ~lanes) | (holds & lanes);
  }

  // The warp's next instruction runs only once `condition` holds. It is asked once a round, until it first does.
  // `what` completes "waits for ..." in a deadlock's message, and must outlive the wait.
  void wait_until(std::string_view what, std::function<bool()> condition) {
    awaited = what;
    resumes = std::move(condition);
    budget = 0;
  }
  // Ends the warp's turn, and soon its cluster's, so that others get their share of whatever it contends for.
  void give_way();
  // Call when an instruction changes what other lanes can see: that pass of a wait is kept, and is no deadlock.
  void changed_something() { ++changes; }

  Paths paths;
  std::int64_t budget = 0;  // instructions left in this turn
  std::uint64_t changes = 0;
  std::uint32_t index = 0;  // of the instruction that is running, or ran last
  std::array<LaneMask, kSinkPredicate + 1> predicates{};
  std::vector<RegisterRow> rows;
  StreamWriter stream;
  Clock clock;
  Stack stack;
  Device* device = nullptr;
  Block* block = nullptr;
  int number = 0;  // in its block
  std::string_view awaited;
  std::function<bool()> resumes;
  Attachments attachments;

  // The pass of a wait that is under way, if `lanes` is not empty.
  struct Pass {
    std::uint32_t head = 0;
    LaneMask lanes = 0;
    std::uint64_t changes = 0;
    std::uint64_t cycle = 0;
    StreamWriter::Mark mark;
    bool yields = false;  // it ran a YIELD or slept
  } pass;
  // The last one, for a deadlock's message.
  struct Poll {
    std::uint32_t index = 0;
    std::uint64_t address = 0;
  } poll;
};

struct Cluster;

struct Block {
  std::uint64_t index = 0;  // in the grid, x fastest
  Dim3 id;
  std::uint32_t rank = 0;  // in its cluster
  std::uint32_t sm = 0;
  std::uint32_t first_warp_slot = 0;
  Cluster* cluster = nullptr;
  std::vector<Warp> warps;
  std::vector<std::byte> shared;
  BlockBarriers barriers;
  SignalCounts signals;
  bool finished = false;  // its last frame is given
  Attachments attachments;
};

// Blocks that start, take turns and end together. Without a cluster shape, it is one block.
struct Cluster {
  std::vector<Block> blocks;  // by rank
  bool gives_way = false;
  Attachments attachments;
};

inline void Warp::give_way() {
  budget = 0;
  block->cluster->gives_way = true;
}

}  // namespace smsim::exec
