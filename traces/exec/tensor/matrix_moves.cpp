// ldmatrix, stmatrix and movmatrix, which move mma.sync's 8x8 fragments.
#include <array>
#include <cstring>

#include "traces/exec/ops/access.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/tensor/fragments.h"

namespace smsim::exec {
namespace {

// Two 16-bit elements a lane: row lane / 4, columns 2 (lane % 4) and the next.
Words transposed(const Words& tile) {
  const auto elements = std::bit_cast<std::array<std::uint16_t, 64>>(tile);
  std::array<std::uint16_t, 64> result;
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) result[column * 8 + row] = elements[row * 8 + column];
  }
  return std::bit_cast<Words>(result);
}

void move_transposed(Warp& warp, const Op& op, LaneMask lanes) {
  warp.write(op.out, lanes, transposed(warp[op.in[0]]));
}

Handler movm(Decoder& decoder) {
  decoder.required_choice({"16"});
  decoder.required_choice({"MT88"});
  decoder.output();
  decoder.input();
  return vectorized<move_transposed>();
}

// Each of the first 8, 16 or 32 lanes gives the address of one 16-byte row.
struct Tiles {
  static constexpr int kRowBytes = 16;

  AddressOperand address;
  std::uint8_t count = 1;
  bool transposes = false;

  void find(Warp& warp, Intent intent, Located& located) const {
    locate(warp, Window::kShared, address, kRowBytes, kAllLanes >> (kLanes - 8 * count), intent, located);
  }
};

void load_tiles(Warp& warp, const Op& op, LaneMask lanes) {
  const auto tiles = op.details<Tiles>();
  Located located;
  tiles.find(warp, Intent::kRead, located);
  for (int i = 0; i < tiles.count; ++i) {
    Words tile;
    for (std::size_t row = 0; row < 8; ++row)
      std::memcpy(&tile[kQuad * row], located.bytes[8 * i + row], Tiles::kRowBytes);
    warp.write(op.out + i, lanes, tiles.transposes ? transposed(tile) : tile);
  }
}

void store_tiles(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  const auto tiles = op.details<Tiles>();
  Located located;
  tiles.find(warp, Intent::kWrite, located);
  for (int i = 0; i < tiles.count; ++i) {
    const Words tile = tiles.transposes ? transposed(warp[op.in[0] + i]) : warp[op.in[0] + i];
    for (std::size_t row = 0; row < 8; ++row)
      std::memcpy(located.bytes[8 * i + row], &tile[kQuad * row], Tiles::kRowBytes);
  }
  warp.changed_something();
}

template <bool kStores>
Handler tile_transfer(Decoder& decoder) {
  Tiles tiles;
  decoder.required_choice({"16"});
  tiles.transposes = decoder.required_choice({"M88", "MT88"}) == 1;
  tiles.count = static_cast<std::uint8_t>(1 << decoder.choice({"1", "2", "4"}).value_or(0));
  if (!kStores) decoder.output(tiles.count);
  tiles.address = decoder.address(false);
  if (kStores) decoder.vector_input(tiles.count);
  decoder.facts.acts = kStores;
  decoder.details(tiles);
  return kStores ? vectorized<store_tiles>() : vectorized<load_tiles>();
}

constexpr std::array kOpcodes{
    Opcode{"LDSM", tile_transfer<false>},
    Opcode{"MOVM", movm},
    Opcode{"STSM", tile_transfer<true>},
};

}  // namespace

Family matrix_move_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
