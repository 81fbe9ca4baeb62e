#include "traces/format/accel_sim/operands.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "traces/format/async_notes.h"
#include "traces/format/from_code.h"
#include "traces/support/error.h"

namespace smsim::accel_sim {
namespace {

constexpr std::uint32_t kBarriers = 16;
constexpr std::int64_t kLongestNearStride = StreamWriter::kNearby / kLanes;

template <class Words>
void add_note(const Words& words, Operands& operands) {
  notes::encode(words, operands.notes.emplace_back(Note{Words::kKind, {}}).words);
}

void read_addresses(LaneMask mask, Fields& fields, Operands& operands) {
  const std::uint64_t mode = fields.count("an address mode, 0 to 2", 2);
  operands.addressed = true;
  if (mode == 0) return for_each_bit(mask, [&](int lane) { operands.addresses[lane] = fields.hex("an address"); });
  std::uint64_t address = fields.hex("an address");
  const int first = std::countr_zero(mask) % kLanes;
  operands.addresses[first] = address;
  if (mode == 2) {
    return for_each_bit(mask & (mask - 1),
                        [&](int lane) { operands.addresses[lane] = address += fields.integer("an address's delta"); });
  }
  const auto stride = static_cast<std::int64_t>(fields.integer("a stride"));
  const LaneMask run = mask >> first;
  if ((run & (run + 1)) != 0) throw InputError("a base and a stride need a mask whose lanes are all side by side");
  operands.stride = static_cast<std::int32_t>(stride);
  operands.linear = stride > -kLongestNearStride && stride < kLongestNearStride;
  if (operands.linear) return;
  for_each_bit(mask & (mask - 1), [&](int lane) { operands.addresses[lane] = address += stride; });
}

std::uint64_t address_of(const Operands& operands, LaneMask mask, int lane) {
  if (!operands.linear) return operands.addresses[lane];
  const int first = std::countr_zero(mask);
  return operands.addresses[first] + std::int64_t{operands.stride} * (lane - first);
}

void write_linear(Space space, int bytes, LaneMask lanes, std::uint64_t base, int stride, StreamWriter& stream) {
  const int first = std::countr_zero(lanes);
  StreamWriter::Offsets offsets;
  for (int lane = 0; lane < kLanes; ++lane)
    offsets[lane] = stride * (lane - first) & -static_cast<std::int32_t>((lanes & kLaneBits[lane]) != 0);
  stream.access(space, bytes, lanes, base, offsets);
}

notes::Mma wgmma_of(const TracedInstruction& traced) {
  const auto vectors = std::ranges::count_if(traced.sources, [](const std::string& name) { return name[0] == 'R'; });
  if (traced.destination == "RZ") return {};
  return wgmma_note(traced.bare, vectors > (traced.bare.has("SP") ? 2 : 1));
}

// Gathers pieces that touch into rows, and rows of one size and spacing into runs.
std::vector<notes::Rows> rows_of(const std::vector<std::uint64_t>& addresses, std::uint32_t width) {
  std::vector<notes::Rows> runs;
  for (std::size_t first = 0, end = 0; first < addresses.size(); first = end) {
    for (end = first + 1; end < addresses.size() && addresses[end] == addresses[end - 1] + width;) ++end;
    const notes::Rows row{addresses[first], static_cast<std::uint32_t>((end - first) * width), 0, 1};
    if (!runs.empty() && runs.back().bytes == row.bytes) {
      notes::Rows& run = runs.back();
      if (run.count == 1) run.stride = row.address - run.address;
      if (row.address == run.address + run.stride * run.count) {
        ++run.count;
        continue;
      }
    }
    runs.push_back(row);
  }
  return runs;
}

}  // namespace

// Forks of the tracer append fields of their own, which are passed over.
struct OperandReader::Tail {
  Tail(const TracedInstruction& traced, Fields& fields) {
    for (; immediate_count < 2 && fields.at_number(); ++immediate_count)
      immediates[immediate_count] = fields.integer("an immediate");
    if (!fields.take("Val")) return;
    for (std::size_t group = traced.sources.size() + static_cast<int>(traced.destination.has_value()); group != 0;
         --group) {
      PerLane<std::uint32_t>& lanes = values.emplace_back();
      const bool uniform = fields.take("1");
      if (!uniform && !fields.take("32")) fields.fail("a count of values, 1 or 32");
      for (int lane = 0; lane < kLanes; ++lane)
        lanes[lane] = uniform && lane != 0 ? lanes[0] : static_cast<std::uint32_t>(fields.hex("a register's value"));
    }
  }

  std::array<std::uint64_t, 2> immediates{};
  int immediate_count = 0;
  std::vector<PerLane<std::uint32_t>> values;  // of the destination, then of the sources
};

void OperandReader::begin_warp(std::uint32_t rank) {
  constexpr std::uint32_t kGranule = 8;
  rank_ = rank;
  registers_ = (header_->kernel.registers + kGranule - 1) / kGranule * kGranule;
  polling_ = false;
}

std::uint32_t OperandReader::own(std::uint64_t address) const {
  return static_cast<std::uint32_t>(rank_ * kBlockWindowBytes + address % kBlockWindowBytes);
}

// Of a generic address, or one within shared memory.
std::uint32_t OperandReader::in_cluster(std::uint64_t address) const {
  return (address >= header_->shared_window ? address - header_->shared_window : address) %
         (kMostClusterBlocks * kBlockWindowBytes);
}

void OperandReader::read(TracedInstruction& traced, LaneMask mask, Fields& fields, Operands& operands) {
  const Role role = traced.facts.role;
  operands.addressed = operands.linear = false;
  operands.notes.clear();
  const auto width = static_cast<std::uint32_t>(fields.count("a width in bytes", 1 << 20));
  if (role == Role::kBulkCopy) return read_bulk_copy(traced, width, fields, operands);
  if (width != 0) read_addresses(mask, fields, operands);
  if (role == Role::kAccess && width == 0 && mask != 0) throw InputError("a load or a store has no addresses");
  if (operands.addressed && mask != 0 && operands.addresses[std::countr_zero(mask)] > INT64_MAX)
    throw InputError("no GPU has so high an address");
  if (role <= Role::kAccess && !traced.fresh) return;

  const Tail tail(traced, fields);
  if (traced.fresh) traced.immediate = tail.immediates[0];
  if (mask == 0) return;
  if (role == Role::kBarrier) read_barrier(traced, mask, tail, operands);
  if (role == Role::kMbarrier) read_mbarrier(traced, mask, tail, operands);
  if (role == Role::kWgmma) add_note(wgmma_of(traced), operands);
  if (role == Role::kSleep) {
    const std::uint64_t ns = tail.values.empty() ? tail.immediates[0] : tail.values[0][std::countr_zero(mask)];
    operands.notes.push_back({NoteKind::kSleep, {ns}});
  }
  if (role == Role::kRegisterLimit && tail.immediates[0] != 0) {
    const auto limit = static_cast<std::uint32_t>(std::min<std::uint64_t>(tail.immediates[0], 256));
    add_note(notes::RegisterLimit{limit, std::exchange(registers_, limit)}, operands);
  }
}

void OperandReader::read_barrier(const TracedInstruction& traced, LaneMask mask, const Tail& tail, Operands& operands) {
  auto [id, threads] = tail.immediates;
  // An older tracer keeps no immediate, or only the last.
  bool known =
      !traced.destination && traced.sources.empty() && id < kBarriers && !(traced.bare.has("ARV") && threads == 0);
  if (traced.destination && !tail.values.empty()) {
    threads = tail.values.size() > 1 ? tail.values[1][std::countr_zero(mask)] : id;
    id = tail.values[0][std::countr_zero(mask)];
    known = true;
  }
  if (binary_ != nullptr && traced.index < binary_->code.size() && binary_->code[traced.index].opcode == "BAR") {
    const auto& real = binary_->code[traced.index].operands;
    const auto is = [&](std::size_t index, sass::OperandKind kind) {
      return index < real.size() && real[index].kind == kind;
    };
    if (is(0, sass::OperandKind::kInteger) && !is(1, sass::OperandKind::kRegister)) {
      id = real[0].value;
      threads = is(1, sass::OperandKind::kInteger) ? real[1].value : 0;
      known = true;
    }
  }
  if (!known) id = threads = 0;
  if (id >= kBarriers || threads > kMostThreads)
    throw InputError(fmt::format("no block has a barrier {} for {} threads", id, threads));
  guessed_barriers_ = guessed_barriers_ || !known;
  barriers_ = std::max(barriers_, static_cast<std::uint32_t>(id) + 1);
  operands.notes.push_back({NoteKind::kBarrier, {id, threads}});
}

void OperandReader::read_mbarrier(const TracedInstruction& traced, LaneMask mask, const Tail& tail,
                                  Operands& operands) const {
  const sass::Instruction& bare = traced.bare;
  if (bare.has("CCTL")) return;
  const bool valued = bare.opcode == "SYNCS";
  if (!operands.addressed || (valued && (tail.values.empty() || traced.sources.size() < 2)))
    throw InputError("an mbarrier needs its address and register values, which the tracer gives from version 6");
  // A test that is not being repeated may fail, and the warp then goes on.
  if (bare.has("PHASECHK") && !bare.has("TRYWAIT") && !polling_) return;
  std::map<std::uint32_t, notes::MbarrierArrival> barriers;
  for_each_bit(mask, [&](int lane) {
    const std::uint64_t address = address_of(operands, mask, lane);
    const std::uint32_t barrier = bare.has("RED") ? in_cluster(address) : own(address);
    const std::uint32_t operand = valued ? tail.values[traced.destination ? 2 : 1][lane] : 0;
    const auto [entry, first] = barriers.try_emplace(barrier, notes::MbarrierArrival{barrier});
    if (first && bare.has("EXCH")) add_note(notes::MbarrierInit{barrier, negate_count(operand >> 1)}, operands);
    if (first && bare.has("PHASECHK"))
      add_note(notes::MbarrierWait{barrier, notes::MbarrierWait::kByParity | ~operand >> 31}, operands);
    const ArrivalForm form = arrival_of(bare, operand);
    entry->second.arrivals += form.arrivals;
    entry->second.expected_bytes += form.expected_bytes;
    entry->second.completed_bytes += form.completed_bytes;
    entry->second.dropped += bare.has("OPTOUT") ? form.arrivals : 0;
  });
  if (!operands.notes.empty()) return;
  for (const auto& [barrier, arrival] : barriers) add_note(arrival, operands);
}

void OperandReader::read_bulk_copy(const TracedInstruction& traced, std::uint32_t width, Fields& fields,
                                   Operands& operands) const {
  using notes::Route;
  const sass::Instruction& bare = traced.bare;
  notes::Copy copy;
  const std::uint64_t barrier = fields.hex("an mbarrier's address");
  if (fields.count("a multicast flag, 0 or 1", 1) == 1) copy.multicast = fields.hex("a mask of blocks", 0xffff);
  copy.bytes = fields.count("a count of bytes", kMostSharedBytes);
  fields.count("a count of bytes out of bounds");
  const bool deltas = fields.take("4");
  if (!deltas && !fields.take("3")) fields.fail("a TMA address mode, 3 or 4");
  std::uint64_t address = deltas ? fields.hex("an address") : 0;
  std::vector<std::uint64_t> addresses;
  for (std::uint64_t left = fields.count("a count of addresses", kMostSharedBytes / std::max(width, 1U)); left != 0;
       --left) {
    if (!deltas) address = fields.hex("an address");
    if (deltas && !addresses.empty()) address += fields.integer("an address's delta");
    addresses.push_back(address);
  }
  copy.reduces = bare.opcode.find("RED") != std::string::npos;
  if (bare.opcode.ends_with("PF")) {
    copy.route = Route::kGlobalToL2;
  } else if (bare.text.find(".S.S") != std::string::npos) {
    copy.route = Route::kSharedToShared;
  } else if (bare.opcode == "UTMASTG" || copy.reduces || bare.text.find(".G.S") != std::string::npos) {
    copy.route = Route::kSharedToGlobal;
  }
  copy.barrier = copy.route == Route::kSharedToShared ? in_cluster(barrier) : own(barrier);
  copy.destination = copy.barrier / kBlockWindowBytes * kBlockWindowBytes;
  copy.rows = rows_of(addresses, width);
  copy.row_bytes = copy.rows.empty() ? 0 : copy.rows[0].bytes;
  add_note(copy, operands);
}

void OperandReader::note_stack(std::uint64_t offset) {
  lowest_local_ = std::min(lowest_local_, offset);
  highest_local_ = std::max(highest_local_, offset);
}

std::uint32_t OperandReader::stack_bytes() const {
  constexpr std::uint64_t kWidest = 16;
  return highest_local_ < lowest_local_ ? 0 : (highest_local_ / kWidest - lowest_local_ / kWidest + 1) * kWidest;
}

void OperandReader::write(const TracedInstruction& traced, LaneMask mask, const Operands& operands,
                          StreamWriter& stream) {
  for (const Note& note : operands.notes) stream.note(note.kind, note.words);
  const OpcodeFacts& facts = traced.facts;
  const LaneMask lanes = mask & facts.addressing;
  if (facts.role > Role::kAccess || !operands.addressed || lanes == 0) return;
  if (!facts.space) return write_generic(facts.bytes, lanes, operands, stream);

  // Shared and local addresses are offsets in some traces, and generic in others.
  const Space space = *facts.space;
  const auto within = [&](std::uint64_t address) -> std::uint64_t {
    return space == Space::kGlobal ? address : space == Space::kShared ? own(address) : address % kBlockWindowBytes;
  };
  const std::uint64_t base = within(operands.addresses[std::countr_zero(lanes)]);
  if (space == Space::kLocal) note_stack(base);
  if (operands.linear) {
    write_linear(space, facts.bytes, lanes, base, operands.stride, stream);
  } else {
    PerLane<std::uint64_t> addresses;
    std::ranges::transform(operands.addresses, addresses.begin(), within);
    stream.access(space, facts.bytes, lanes, addresses);
  }
  // The trace drops where a copy lands, so it is taken to have no bank conflict.
  if (facts.copies) write_linear(Space::kShared, facts.bytes, lanes, own(0), facts.bytes, stream);
}

void OperandReader::write_generic(int bytes, LaneMask lanes, const Operands& operands, StreamWriter& stream) {
  const bool clusters = header_->kernel.program.architecture >= 90;
  std::array<LaneMask, kSpaces> lanes_in{};
  PerLane<std::uint64_t> addresses{};
  for_each_bit(lanes, [&](int lane) {
    std::uint64_t& address = addresses[lane] = address_of(operands, lanes, lane);
    const auto enter = [&](std::uint64_t window, std::uint64_t blocks) {
      const bool inside = window != 0 && address - window < blocks * kBlockWindowBytes;
      if (inside) address -= window;
      return inside;
    };
    Space space = Space::kGlobal;
    if (enter(header_->local_window, 1)) {
      space = Space::kLocal;
      note_stack(address);
    } else if (enter(header_->shared_window, clusters ? kMostClusterBlocks : 1)) {
      space = Space::kShared;
    }
    lanes_in[static_cast<int>(space)] |= 1U << lane;
  });
  for (int space = 0; space < kSpaces; ++space)
    stream.access(static_cast<Space>(space), bytes, lanes_in[space], addresses);
}

}  // namespace smsim::accel_sim
