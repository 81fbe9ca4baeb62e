#pragma once

namespace smsim {

namespace notes {
struct Mma;
}

// What one wgmma or tcgen05.mma asks of one SM. It follows from the array's rate and the operands' bytes.
struct TensorWork {
  int array_cycles = 0;
  int a_wavefronts = 0;  // of shared memory
  int b_wavefronts = 0;
  bool half_accumulator = false;
};

// `rows` of the array are busy, however few the product has. A wavefront is `bank_bytes`.
TensorWork tensor_work(const notes::Mma& mma, int rows, int fp16_rate, int bank_bytes);

}  // namespace smsim
