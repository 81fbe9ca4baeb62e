// One tcgen05.mma: what its opcode and its instruction descriptor say, and where its rows lie in TMEM.
#pragma once

#include <cstdint>

#include "traces/exec/tensor/arithmetic.h"

namespace smsim::exec {

struct Tcgen05Form {
  enum class Kind : std::uint8_t { kHalves, kNarrowFloats, kBytes, kPackedFours };  // UTC H, Q, I and O MMA

  Kind kind = Kind::kHalves;
  bool pair = false;
  bool weight_stationary = false;
  bool a_in_tmem = false;
  bool shifts_a = false;
  std::uint8_t scales = 0;  // of each row and column; 0 unless block-scaled
  notes::Collector collector = notes::Collector::kDiscard;
  std::uint8_t buffer = 0;
  std::uint8_t accumulator_shift = 0;  // D is first scaled by 2 to the minus this
};

struct Tcgen05Product : Tcgen05Form {
  static constexpr Word kDepthBytes = 32;

  struct Input {
    Element element = Element::kF16;
    bool negated = false;
    bool transposed = false;
    Word first_scale = 0;  // a byte of the scale factors' word
  };

  // Throws Fault if the descriptor asks for what the hardware cannot do.
  Tcgen05Product(const Tcgen05Form& form, Word descriptor);

  Word rows() const { return pair ? m / 2 : m; }                           // of one block
  Word b_bytes() const { return sparse ? 2 * kDepthBytes : kDepthBytes; }  // of one column
  int element_bits() const { return kind == Kind::kPackedFours ? 4 : bits_of(a.element); }
  Word depth() const { return b_bytes() * 8 / element_bits(); }
  // With under 128 rows, either the columns are folded into so many parts that take the lanes in turn, or else the rows
  // take 16 lanes of each 32.
  Word folds() const { return weight_stationary || (pair && !sparse) ? 128 / rows() : 1; }
  Word lane_of(Word row, Word fold) const {
    return rows() * folds() == 128 ? fold * rows() + row : row / 16 * 32 + row % 16;
  }

  Word m = 0;
  Word n = 0;
  Input a;
  Input b;
  bool sparse = false;
  Word selector = 0;            // a column of the sparsity
  bool exponent_scales = true;  // UE8M0, not UE4M3
  Arithmetic arithmetic;
};

}  // namespace smsim::exec
