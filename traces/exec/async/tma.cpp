// TMA's tensor and bulk copies. Each happens whole when it is issued; its note tells the timing model what moved.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "traces/exec/async/mbarrier.h"
#include "traces/exec/async/swizzle.h"
#include "traces/exec/async/tensor_map.h"
#include "traces/exec/async/units.h"
#include "traces/exec/floats.h"
#include "traces/exec/memory.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

using notes::Copy;
using notes::Route;

constexpr Word kChunk = 16;
constexpr Word kBoxAlignment = 128;

// Op::in has the rows of the arguments in brackets, then that of the last uniform register.
struct Form {
  enum class Mode : std::uint8_t { kIm2col, kWide, kWide128, kFourRows, kTiled };

  Route route = Route::kGlobalToShared;
  std::uint8_t rank = 0;
  Mode mode = Mode::kTiled;  // kFourRows is gather4 or scatter4
  bool masked = false;
  bool multicast = false;
  bool pair = false;
  std::optional<Reduction> reduction;

  bool im2col() const { return mode < Mode::kFourRows; }
};

void require_aligned(std::uint64_t address, Word alignment, std::string_view what) {
  if (address % alignment == 0) return;
  throw Fault(fmt::format("{} at {:#x} is not aligned to {} bytes", what, address, alignment));
}

// Calls `fill` with the address in each block that receives a copy, and credits that block's barrier.
template <class Fill>
void deliver(Warp& warp, const Form& form, Copy& copy, Fill fill) {
  // cuDNN gives a block that has no share of a tile an empty mask. In a note, that would mean no multicast.
  if (form.multicast && copy.multicast == 0) copy.route = Route::kGlobalToL2;
  const auto to = [&](Word rank) {
    fill(at_rank(copy.destination, rank));
    signal_mbarrier(warp, {.barrier = copy.barrier_of(rank), .completed_bytes = copy.bytes});
  };
  if (form.multicast) return for_each_rank(warp, copy.multicast, to);
  to(copy.destination / kWindowBytes);
}

// `mask` has a bit for each byte of a chunk.
void write_masked(std::byte* target, const std::byte* values, Word size, Word mask) {
  for (Word byte = 0; byte < size; ++byte) {
    if ((mask >> byte % kChunk & 1) != 0) target[byte] = values[byte];
  }
}

void copy_bulk(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  const auto form = op.details<Form>();
  const Word last = warp.scalar(op.in[2]);
  Copy copy{.route = form.route, .reduces = form.reduction.has_value(), .rows = {}};
  copy.row_bytes = copy.bytes = (last & 0xffff) * kChunk;
  const bool from_shared = form.route == Route::kSharedToGlobal || form.route == Route::kSharedToShared;
  const bool to_shared = form.route == Route::kGlobalToShared || form.route == Route::kSharedToShared;
  std::byte* global = nullptr;
  if (form.route != Route::kSharedToShared) {
    const std::uint64_t address = wide_scalar(warp, op.in[from_shared ? 0 : 1]);
    require_aligned(address, kChunk, "a bulk copy's global data");
    if (copy.bytes != 0) copy.rows.push_back({address, copy.bytes, 0, 1});
    if (copy.bytes != 0 && form.route != Route::kGlobalToL2)
      global = warp.device->global.at(address, copy.bytes, from_shared);
  }
  if (from_shared) copy.source = at_rank(warp.scalar(op.in[1]), warp.block->rank);
  require_aligned(copy.source, kChunk, "a bulk copy's shared source");
  const std::byte* const source = from_shared ? shared_bytes_at(warp, copy.source, copy.bytes) : global;
  if (to_shared) {
    copy.destination = warp.scalar(op.in[0]);
    copy.barrier = warp.scalar(op.in[0] + 1);
    copy.multicast = form.multicast ? last >> 16 : 0;
    require_aligned(copy.destination, kChunk, "a bulk copy's shared destination");
    deliver(warp, form, copy, [&](Word address) {
      if (copy.bytes != 0)
        write_or_reduce(form.reduction, shared_bytes_at(warp, address, copy.bytes), source, copy.bytes);
    });
  } else if (global != nullptr && form.masked) {
    write_masked(global, source, copy.bytes, last >> 16);
  } else if (global != nullptr) {
    write_or_reduce(form.reduction, global, source, copy.bytes);
  }
  warp.changed_something();
  record(warp, copy);
}

// A box in shared memory. Each row takes the swizzle's whole width.
class SharedBox {
 public:
  SharedBox(Warp& warp, const TensorMap& map, Word address, std::size_t rows)
      : address_(address),
        swizzle_(map.swizzle_bytes),
        atom_(map.atom_bytes),
        pitch_(map.interleave_bytes != 0 ? map.row_bytes() : std::max(map.shared_row_bytes(), swizzle_)) {
    require_aligned(address, kBoxAlignment, "a box in shared memory");
    const std::uint64_t size = (rows * pitch_ + kBoxAlignment - 1) / kBoxAlignment * kBoxAlignment;
    bytes_ = shared_bytes_at(warp, address, size);
  }

  std::byte* chunk(std::size_t row, Word byte) const {
    return bytes_ + (swizzled(address_ + static_cast<Word>(row) * pitch_ + byte, swizzle_, atom_) - address_);
  }

 private:
  Word address_;
  Word swizzle_;
  Word atom_;
  Word pitch_;
  std::byte* bytes_;
};

using RowWords = std::array<Word, 256 * sizeof(double) / sizeof(Word)>;

Word rounded_to_tf32(Word bits) {
  return (bits & ~kSignBit) > kInfinity ? 0x7fff'e000 : (bits + 0xfff + (bits >> 13 & 1)) & 0xffff'e000;
}

void load_box(Warp& warp, const TensorMap& map, std::span<const BoxRow> rows, Word address) {
  constexpr Word kNanFill = 0x7ff7'7ff7;
  const SharedBox box(warp, map, address, rows.size());
  const Word size = map.row_bytes();
  RowWords words;
  auto* const staged = reinterpret_cast<std::byte*>(words.data());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const BoxRow& row = rows[i];
    const std::byte* source = row.bytes != 0 ? warp.device->global.at(row.address, row.bytes, false) : staged;
    if (row.bytes != size || map.rounds_to_tf32) {
      std::fill_n(words.begin(), size / sizeof(Word), map.fills_nan ? kNanFill : 0);
      std::memmove(staged + row.skipped, source, row.bytes);
      const auto inside = std::span(words).subspan(row.skipped / sizeof(Word), row.bytes / sizeof(Word));
      if (map.rounds_to_tf32) std::ranges::transform(inside, inside.begin(), rounded_to_tf32);
      source = staged;
    }
    if (map.chunk_bytes == kChunk) {
      for (Word byte = 0; byte < size; byte += kChunk) std::memcpy(box.chunk(i, byte), source + byte, kChunk);
    } else {
      for (Word byte = 0; byte < map.shared_row_bytes(); byte += kChunk, source += map.chunk_bytes)
        std::memcpy(box.chunk(i, byte), source, map.chunk_bytes);
    }
  }
}

Reduction typed(Reduction reduction, const TensorMap& map) {
  using enum Reduction::Type;
  constexpr std::array kTypes{kUnsigned, kUnsigned, kUnsigned, kSigned, kUnsigned, kSigned,
                              kF16,      kF32,      kF32,      kF64,    kBf16};
  reduction.type = kTypes[static_cast<int>(map.type)];
  reduction.bytes = static_cast<std::uint8_t>(map.element_bytes);
  reduction.flushes = map.type == TensorMap::Type::kF32Ftz;
  const auto last =
      reduction.type == kF16 || reduction.type == kBf16 ? Reduction::Operation::kMax : Reduction::Operation::kAdd;
  if (map.type <= TensorMap::Type::kU16 || (reduction.type >= kF32 && reduction.operation > last)) {
    throw Fault("this reduction does not exist for the tensor map's element type");
  }
  return reduction;
}

// PTX's b6p2x16, which is what a store makes of a map of b6x16_p32: each of a chunk's bytes gives its low 6 bits.
void pack_sixes(const std::byte* chunk, std::byte* target) {
  for (std::size_t quad = 0; quad < kChunk / 4; ++quad) {
    Word bits = 0;
    for (std::size_t i = 0; i < 4; ++i) bits |= (std::to_integer<Word>(chunk[4 * quad + i]) & 0x3f) << 6 * i;
    std::memcpy(target + 3 * quad, &bits, 3);
  }
}

void store_box(Warp& warp, const TensorMap& map, std::span<const BoxRow> rows, Word address,
               std::optional<Reduction> reduction) {
  const SharedBox box(warp, map, address, rows.size());
  if (map.packed_bits == 4 && map.chunk_bytes != kChunk) throw Fault("a map of b4x16_p64 can only be loaded from");
  if (reduction) reduction = typed(*reduction, map);
  RowWords words;
  auto* const staged = reinterpret_cast<std::byte*>(words.data());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const BoxRow& row = rows[i];
    if (row.bytes == 0) continue;
    for (Word chunk = 0; chunk * map.chunk_bytes < map.row_bytes(); ++chunk) {
      std::byte* const target = staged + std::size_t{chunk} * map.chunk_bytes;
      if (map.packed_bits == 6) pack_sixes(box.chunk(i, chunk * kChunk), target);
      if (map.packed_bits != 6) std::memcpy(target, box.chunk(i, chunk * kChunk), kChunk);
    }
    // The hardware writes whole chunks, even past the end of the tensor's row. Past a buffer's end nothing can tell.
    const GlobalMemory& global = warp.device->global;
    const Word whole = (row.bytes + kChunk - 1) / kChunk * kChunk;
    const Word size = global.near(row.address).holds(row.address, whole) ? whole : row.bytes;
    write_or_reduce(reduction, global.at(row.address, size, true), staged, size);
  }
}

std::vector<notes::Rows> runs_of(std::span<const BoxRow> rows) {
  std::vector<notes::Rows> runs;
  for (const BoxRow& row : rows) {
    if (!runs.empty() && runs.back().bytes == row.bytes) {
      notes::Rows& run = runs.back();
      if (run.count == 1) run.stride = row.address - run.address;
      if (row.address == run.address + run.count * run.stride) {
        ++run.count;
        continue;
      }
    }
    runs.push_back({row.address, row.bytes, 0, 1});
  }
  return runs;
}

// Arguments before the coordinates: the shared address, and a load's barrier.
int leading_arguments(Route route) {
  return route == Route::kGlobalToShared ? 2 : route == Route::kSharedToGlobal ? 1 : 0;
}

// `last` packs wHalo below wOffset.
void wide_pixels(const TensorMap& map, const TensorMap::Coordinates& origin, Word last, bool fixed,
                 std::vector<BoxRow>& rows) {
  constexpr int kHaloBits = 11;
  const Word halo = last % (1U << kHaloBits);
  if (map.swizzle_bytes == 0 || map.interleave_bytes != 0) throw Fault("im2col::w needs a swizzle, and no interleave");
  if (fixed && halo != 0) throw Fault("smsim does not know where im2col::w::128 puts a halo");
  map.wide_pixels(origin, fixed ? 128 : map.pixel_count + halo, last >> kHaloBits, rows);
}

std::vector<BoxRow> rows_of(const Warp& warp, const Op& op, const Form& form, const TensorMap& map) {
  if (map.rank != form.rank || map.im2col != form.im2col()) {
    throw Fault(fmt::format("the tensor map is {} and of rank {}", map.im2col ? "for im2col" : "tiled", map.rank));
  }
  const auto coordinate = [&](int i) {
    return static_cast<std::int32_t>(warp.scalar(op.in[0] + leading_arguments(form.route) + i));
  };
  TensorMap::Coordinates origin{};
  for (int i = 0; i < map.rank; ++i) origin[i] = coordinate(i);
  if (map.packed_bits != 0) origin[0] = origin[0] * map.packed_bits / 8;
  if (origin[0] * static_cast<std::int64_t>(map.strides[0]) % kChunk != 0) {
    throw Fault(
        fmt::format("the box starts at element {} of its row, which is not aligned to 16 bytes", coordinate(0)));
  }
  if (form.route == Route::kSharedToGlobal && std::ranges::min(origin) < 0) {
    throw Fault(fmt::format("a box that is stored has the negative coordinate {}", std::ranges::min(origin)));
  }
  std::vector<BoxRow> rows;
  const Word last = warp.scalar(op.in[2]) & 0xffff;
  if (form.mode == Form::Mode::kFourRows) {
    if (map.box[1] != 1) throw Fault(fmt::format("gather4 and scatter4 need a box of one row, not {}", map.box[1]));
    for (int i = 1; i <= 4; ++i) rows.push_back(map.row_at({origin[0], coordinate(i)}));
  } else if (form.mode == Form::Mode::kIm2col) {
    map.pixels(origin, last, rows);
  } else if (form.im2col()) {
    wide_pixels(map, origin, last, form.mode == Form::Mode::kWide128, rows);
  } else {
    map.tile(origin, rows);
  }
  return rows;
}

void copy_tensor(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  const auto form = op.details<Form>();
  const std::uint64_t map_address = wide_scalar(warp, op.in[1]);
  require_aligned(map_address, TensorMap::kBytes, "the tensor map");
  const TensorMap map(warp.device->global.at(map_address, TensorMap::kBytes, false));
  const std::vector<BoxRow> rows = rows_of(warp, op, form, map);
  Copy copy{.route = form.route,
            .reduces = form.reduction.has_value(),
            .tensor_map = map_address,
            .pair = form.pair,
            .bytes = static_cast<Word>(rows.size()) * map.row_bytes(),
            .row_bytes = map.row_bytes(),
            .swizzle_bytes = map.swizzle_bytes,
            .im2col = form.im2col(),
            .rows = runs_of(rows)};
  if (form.route == Route::kGlobalToShared) {
    copy.destination = warp.scalar(op.in[0]);
    copy.barrier = warp.scalar(op.in[0] + 1);
    if (form.multicast) copy.multicast = warp.scalar(op.in[2]) >> 16;
    deliver(warp, form, copy, [&](Word address) { load_box(warp, map, rows, address); });
  } else if (form.route == Route::kSharedToGlobal) {
    copy.source = at_rank(warp.scalar(op.in[0]), warp.block->rank);
    store_box(warp, map, rows, copy.source, form.reduction);
  }
  warp.changed_something();
  record(warp, copy);
}

void finish_copy(Decoder& decoder, const Form& form, bool has_last_register) {
  if (has_last_register)
    decoder.op.in[2] = decoder.read_rows(decoder.take(sass::OperandKind::kUniformRegister).reg, true, 1);
  if (decoder.operands_left() != 0) named_operand(decoder, "desc");  // a hint for L2's replacement
  decoder.facts.acts = true;
  decoder.details(form);
}

template <Route kRoute, bool kReduces = false>
Handler tensor_copy(Decoder& decoder) {
  Form form{.route = kRoute, .reduction = {}};
  if (kRoute == Route::kGlobalToL2) decoder.required_choice({"L2"});
  form.rank = static_cast<std::uint8_t>(decoder.required_choice({"1D", "2D", "3D", "4D", "5D"}) + 1);
  const auto mode = decoder.choice({"IM2COL", "W", "W128", kRoute == Route::kSharedToGlobal ? "SCATTER4" : "GATHER4"});
  if (mode) form.mode = static_cast<Form::Mode>(*mode);
  const bool four_rows = form.mode == Form::Mode::kFourRows;
  if (four_rows && form.rank != 2) throw Unsupported("only a tensor of rank 2 has rows to gather or scatter");
  form.multicast = kRoute == Route::kGlobalToShared && decoder.flag("MULTICAST");
  form.pair = kRoute == Route::kGlobalToShared && decoder.flag("2CTA");
  if (kReduces) form.reduction = {decode_operation(decoder)};
  decoder.op.in[0] = uniform_arguments(decoder, leading_arguments(kRoute) + (four_rows ? 5 : form.rank));
  decoder.op.in[1] = uniform_arguments(decoder, 2);
  finish_copy(decoder, form, form.multicast || (form.im2col() && kRoute != Route::kSharedToGlobal));
  return copy_tensor;
}

// The destination's space comes first.
template <bool kReduces>
Handler bulk_copy(Decoder& decoder) {
  const bool to_shared = decoder.required_choice({"G", "S"}) == 1;
  const bool from_shared = decoder.required_choice({"G", "S"}) == 1;
  if (!from_shared && !to_shared) throw Unsupported("there is no copy from global to global memory");
  Form form;
  form.route = !to_shared ? Route::kSharedToGlobal : from_shared ? Route::kSharedToShared : Route::kGlobalToShared;
  form.multicast = to_shared && decoder.flag("MULTICAST");
  form.masked = !to_shared && !kReduces && decoder.flag("DST_G_BYTE_MASK");
  if (kReduces) form.reduction = decode_reduction(decoder);
  decoder.op.in[0] = uniform_arguments(decoder, 2);
  decoder.op.in[1] = uniform_arguments(decoder, from_shared ? 1 : 2);
  finish_copy(decoder, form, true);
  return copy_bulk;
}

Handler ublkpf(Decoder& decoder) {
  decoder.required_choice({"L2"});
  decoder.op.in[1] = uniform_arguments(decoder, 2);
  finish_copy(decoder, {.route = Route::kGlobalToL2, .reduction = {}}, true);
  return copy_bulk;
}

// A map is read afresh by each copy, and a copy is done once it is issued.
void no_effect(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {}

Handler utmacctl(Decoder& decoder) {
  if (decoder.required_choice({"PF", "IV", "IVALL"}) != 2) uniform_arguments(decoder, 2);
  return no_effect;
}

constexpr std::array kOpcodes{
    Opcode{"UBLKCP", bulk_copy<false>, Datapath::kUniform},
    Opcode{"UBLKPF", ublkpf, Datapath::kUniform},
    Opcode{"UBLKRED", bulk_copy<true>, Datapath::kUniform},
    Opcode{"UTMACCTL", utmacctl, Datapath::kUniform},
    Opcode{"UTMACMDFLUSH", [](Decoder& /*decoder*/) -> Handler { return no_effect; }, Datapath::kUniform},
    Opcode{"UTMALDG", tensor_copy<Route::kGlobalToShared>, Datapath::kUniform},
    Opcode{"UTMAPF", tensor_copy<Route::kGlobalToL2>, Datapath::kUniform},
    Opcode{"UTMAREDG", tensor_copy<Route::kSharedToGlobal, true>, Datapath::kUniform},
    Opcode{"UTMASTG", tensor_copy<Route::kSharedToGlobal>, Datapath::kUniform},
};

}  // namespace

Family tma_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
