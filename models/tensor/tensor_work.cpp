#include "models/tensor/tensor_work.h"

#include <algorithm>
#include <cmath>

#include "traces/format/async_notes.h"

namespace smsim {
namespace {

using notes::Element;

// Narrow floats take a byte each, but in the block-scaled FP4 kinds, whose depth is twice as great.
int bits_of(const notes::Mma& mma) {
  switch (mma.a) {
    case Element::kF16:
    case Element::kBf16:
      return 16;
    case Element::kTf32:
    case Element::kF32:
    case Element::kS32:
      return 32;
    case Element::kBit:
      return 1;
    case Element::kE2m1:
      return mma.block_scaled && mma.k >= (mma.sparse ? 128U : 64U) ? 4 : 8;
    default:
      return 8;
  }
}

int divide_up(double amount, double rate) { return static_cast<int>(std::min(std::ceil(amount / rate), 1e8)); }

}  // namespace

TensorWork tensor_work(const notes::Mma& mma, int rows, int fp16_rate, int bank_bytes) {
  const double products = static_cast<double>(rows) * mma.n * mma.k / (mma.sparse ? 2 : 1);
  return {divide_up(products * bits_of(mma) / 16, fp16_rate), divide_up(mma.a_bytes, bank_bytes),
          divide_up(mma.b_bytes, bank_bytes), mma.d == Element::kF16};
}

}  // namespace smsim
