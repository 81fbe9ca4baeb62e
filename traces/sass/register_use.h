#pragma once

#include <cstdint>
#include <vector>

#include "traces/sass/instruction.h"

namespace smsim::sass {

// Consecutive vector registers that one operand names.
struct RegisterSpan {
  std::uint8_t first = 0;
  std::uint8_t count = 1;
  std::uint8_t position = 0;  // of a source: 0, 1 or 2 for the encoding's operands a, b and c
  bool reuse = false;
  bool address = false;

  bool overlaps(const RegisterSpan& other) const {
    return first < other.first + other.count && other.first < first + count;
  }
  bool operator==(const RegisterSpan&) const = default;
};

// The vector registers that an instruction reads and writes. RZ is none.
struct RegisterUse {
  std::vector<RegisterSpan> sources;
  std::vector<RegisterSpan> results;
};

RegisterUse register_use(const Instruction& instruction);

// Rows, columns and depth of a matrix multiply-add: 16, 8, 16 for HMMA.16816. Zeros for any other instruction.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
  int input_bits = 0;
  int accumulator_bits = 0;
  bool sparse = false;
};

MatrixShape matrix_shape(const Instruction& instruction);

}  // namespace smsim::sass
