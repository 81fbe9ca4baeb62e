#include "traces/format/from_code.h"

#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "traces/support/error.h"

namespace smsim {

int bytes_of_lane(const sass::Instruction& instruction) {
  static const std::map<std::string_view, int> kBytes{{"U8", 1},     {"S8", 1},     {"U16", 2},     {"S16", 2},
                                                      {"64", 8},     {"S64", 8},    {"U64", 8},     {"F64", 8},
                                                      {"F32x2", 8},  {"F16x4", 8},  {"BF16x4", 8},  {"128", 16},
                                                      {"F32x4", 16}, {"F16x8", 16}, {"BF16x8", 16}, {"256", 32}};
  for (const std::string& modifier : instruction.modifiers) {
    if (const auto bytes = kBytes.find(modifier); bytes != kBytes.end()) return bytes->second;
  }
  return 4;
}

notes::Mma wgmma_note(const sass::Instruction& instruction, bool a_in_registers) {
  using notes::Element;
  constexpr std::uint32_t kDepthBytes = 32;
  constexpr unsigned kLongestSide = 512;
  notes::Mma mma;
  for (const std::string& modifier : instruction.modifiers) {
    if (unsigned n = 0, k = 0; std::sscanf(modifier.c_str(), "64x%4ux%4u", &n, &k) == 2) mma = {64, n, k};
  }
  if (mma.n == 0 || mma.n > kLongestSide || mma.k > kLongestSide)
    throw InputError(fmt::format("`{}` names no shape such as 64x256x16", instruction.text));
  mma.a = instruction.has("TF32") ? Element::kTf32 : instruction.has("BF16") ? Element::kBf16 : Element::kF16;
  mma.d = instruction.has("F32") ? Element::kF32 : Element::kF16;
  if (instruction.opcode == "QGMMA") mma.a = Element::kE4m3;
  if (instruction.opcode == "IGMMA" || instruction.opcode == "BGMMA") {
    mma.a = instruction.opcode == "IGMMA" ? Element::kS8 : Element::kBit;
    mma.d = Element::kS32;
  }
  mma.b = mma.a;
  mma.sparse = instruction.has("SP");
  mma.a_bytes = a_in_registers ? 0 : mma.m * kDepthBytes;
  mma.b_bytes = mma.n * kDepthBytes * (mma.sparse ? 2 : 1);
  mma.accumulates = true;
  return mma;
}

}  // namespace smsim
