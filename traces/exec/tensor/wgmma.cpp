// Hopper's wgmma. Each warp of the four computes its 16 rows as it issues the instruction.
#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>

#include "traces/exec/async/units.h"
#include "traces/exec/ops/families.h"
#include "traces/exec/tensor/fragments.h"
#include "traces/exec/tensor/shared_matrix.h"

namespace smsim::exec {
namespace {

using Kind = sass::OperandKind;

constexpr int kGroupWarps = 4;
constexpr int kRows = 64;
constexpr Word kDepthBytes = 32;
constexpr int kRegistersOfA = 4;

// Op::in has A's registers, C and the sparsity, then the descriptors.
struct Product {
  Arithmetic arithmetic;  // its input is A's
  Element b = Element::kF16;
  std::uint8_t panels = 1;  // of B
  std::uint8_t selector = 0;
  bool sparse = false;
  bool a_in_registers = false;
  bool negates_a = false;
  bool negates_b = false;
  bool transposes_a = false;
  bool transposes_b = false;

  Word b_bytes() const { return sparse ? 2 * kDepthBytes : kDepthBytes; }
  Word depth() const { return b_bytes() * 8 / bits_of(b); }
};
constexpr int kDescriptors = 5;

// How many of one kind of instruction each of a block's warps has issued.
struct Issued {
  std::array<std::uint64_t, kMostThreads / kLanes> by_warp{};
};
struct IssuedProducts : Issued {};
struct IssuedArrivals : Issued {};

void read_a(const Warp& warp, const Op& op, const Product& product, int half, Panel& a) {
  const Element element = product.arithmetic.input;
  if (product.a_in_registers) {
    read_panel(warp, op.in[0] + half, 2, kRegistersOfA / 2, element, product.negates_a, a);
  } else {
    const auto matrix =
        SharedMatrix::of_wgmma(warp.block->shared, wide_scalar(warp, op.in[kDescriptors]), product.transposes_a);
    Codes codes;
    const int depth =
        matrix.read((warp.number % kGroupWarps * 2 + half) * kPanel, kDepthBytes, bits_of(element), codes);
    a.decode(element, codes, depth, product.negates_a);
  }
  if (product.sparse) a.spread(read_nibbles(warp[op.in[2]], product.selector, element, kRegistersOfA, half), element);
}

// Every warp that shares a tile of B reads the same panels.
const Panel& read_b(const SharedMatrix& matrix, const Product& product, int panel, Panel& own) {
  static thread_local PanelCache<509> cache;
  const auto decode = [&](Panel& b) {
    Codes codes;
    b.decode(product.b, codes, matrix.read(panel * kPanel, product.b_bytes(), bits_of(product.b), codes),
             product.negates_b);
  };
  if (product.sparse) {
    decode(own);
    return own;
  }
  const PanelSource source{matrix.raw(panel * kPanel),
                           panel_format(product.b, product.negates_b, int{product.transposes_b})};
  return cache.get(matrix.place_of(panel * kPanel), source, decode);
}

void multiply(Warp& warp, const Op& op, LaneMask lanes) {
  const auto product = op.details<Product>();
  const Arithmetic& arithmetic = product.arithmetic;
  if (static_cast<std::size_t>(warp.number | (kGroupWarps - 1)) >= warp.block->warps.size()) {
    throw Fault("wgmma needs a whole warpgroup of four warps");
  }
  const bool accumulates = op.in[1] != kZeroRow && warp.test(op.conditions[0]) != 0;
  const int step = tile_registers(arithmetic.accumulator);
  std::array<Panel, 2> a;
  for (int half = 0; half < 2; ++half) read_a(warp, op, product, half, a[half]);
  const auto matrix =
      SharedMatrix::of_wgmma(warp.block->shared, wide_scalar(warp, op.in[kDescriptors] + 2), product.transposes_b);
  Panel own;
  for (int panel = 0; panel < product.panels; ++panel) {
    const Panel& b = read_b(matrix, product, panel, own);
    for (int half = 0; half < 2; ++half) {
      const int offset = (2 * panel + half) * step;
      Tile d = read_tile(warp, accumulates ? op.in[1] + offset : kZeroRow, arithmetic.accumulator);
      multiply_add(arithmetic, a[half], b, d);
      write_tile(warp, op.out + offset, lanes, arithmetic.accumulator, d);
    }
  }
  ++warp.block->attachments.get<IssuedProducts>().by_warp[warp.number];
  const Word columns = product.panels * kPanel;
  const Word a_swizzle =
      product.a_in_registers
          ? 0
          : SharedMatrix::of_wgmma({}, wide_scalar(warp, op.in[kDescriptors]), false).swizzle_bytes();
  record(warp, notes::Mma{.m = kRows,
                          .n = columns,
                          .k = product.depth(),
                          .a = arithmetic.input,
                          .b = product.b,
                          .d = arithmetic.accumulator,
                          .sparse = product.sparse,
                          .a_bytes = product.a_in_registers ? 0 : kRows * kDepthBytes,
                          .b_bytes = columns * product.b_bytes(),
                          .accumulates = accumulates,
                          .a_swizzle = a_swizzle,
                          .b_swizzle = matrix.swizzle_bytes()});
}

void require_hopper(const Decoder& decoder) {
  if (decoder.architecture() == 90) return;
  throw Unsupported(
      fmt::format("wgmma exists only on Hopper (sm_90a), and this is sm_{} code", decoder.architecture()));
}

// The product into RZ that ptxas issues for a commit that follows no other.
void only_order(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {}

Handler lower(Decoder& decoder, Element a, Element b, Element d) {
  require_hopper(decoder);
  Product product{Arithmetic::of(decoder.architecture(), a, d, true), b};
  product.arithmetic.saturates = d == Element::kS32 && a != Element::kBit && decoder.flag("SAT");
  product.sparse = a != Element::kBit && decoder.flag("SP");
  while (!decoder.flag(fmt::format("{}x{}x{}", kRows, product.panels * kPanel, product.depth()))) {
    if (++product.panels > 256 / kPanel) throw Unsupported("wgmma has no such shape for this type");
  }
  const int accumulators = 2 * product.panels * tile_registers(d);
  const bool discards = decoder.next_is_zero();
  decoder.output(discards ? 1 : accumulators);
  product.a_in_registers = decoder.next_is(Kind::kRegister);
  if (product.a_in_registers) {
    product.negates_a = decoder.take_negation();
    decoder.vector_input(kRegistersOfA);
  } else {
    product.negates_a = decoder.suffix({"negA"}).has_value();
    product.transposes_a = bits_of(a) == 16 && decoder.suffix({"tnspA"});
    decoder.implied_input();
  }
  product.negates_b = decoder.suffix({"negB"}).has_value();
  product.transposes_b = bits_of(b) == 16 && decoder.suffix({"tnspB"});
  decoder.op.in[kDescriptors] = decoder.read_rows(named_operand(decoder, "gdesc").uniform, true, 4);
  decoder.vector_input(decoder.next_is_zero() ? 1 : accumulators);
  decoder.condition_or({});
  if (product.sparse) decoder.vector_input(1);
  if (product.sparse && decoder.next_is(Kind::kInteger))
    product.selector = static_cast<std::uint8_t>(decoder.integer() & 1);
  if (decoder.operands_left() != 0 && decoder.take(Kind::kName).name != "gsb0") throw Unsupported("unknown scoreboard");
  decoder.facts.acts = true;
  decoder.details(product);
  return discards ? only_order : vectorized<multiply>();
}

Element float_accumulator(Decoder& decoder) {
  return decoder.required_choice({"F32", "F16"}) == 0 ? Element::kF32 : Element::kF16;
}

Handler hgmma(Decoder& decoder) {
  const Element d = float_accumulator(decoder);
  const auto format = d == Element::kF16 ? std::nullopt : decoder.choice({"BF16", "TF32"});
  const Element input = !format ? Element::kF16 : *format == 0 ? Element::kBf16 : Element::kTf32;
  return lower(decoder, input, input, d);
}

Handler qgmma(Decoder& decoder) {
  const Element d = float_accumulator(decoder);
  const auto type = [&] { return decoder.required_choice({"E4M3", "E5M2"}) == 0 ? Element::kE4m3 : Element::kE5m2; };
  const Element a = type();
  return lower(decoder, a, type(), d);
}

Handler igmma(Decoder& decoder) {
  const auto type = [&] { return decoder.required_choice({"U8", "S8"}) == 0 ? Element::kU8 : Element::kS8; };
  const Element a = type();
  return lower(decoder, a, type(), Element::kS32);
}

Handler bgmma(Decoder& decoder) {
  decoder.required_choice({"AND"});
  decoder.required_choice({"POPC"});
  return lower(decoder, Element::kBit, Element::kBit, Element::kS32);
}

void await_group(Warp& warp, const Issued& issued, const char* awaited) {
  const auto caught_up = [&issued, number = warp.number] {
    const auto group = std::span(issued.by_warp).subspan(number / kGroupWarps * std::size_t{kGroupWarps}, kGroupWarps);
    return std::ranges::min(group) >= issued.by_warp[number];
  };
  if (!caught_up()) warp.wait_until(awaited, caught_up);
}

// The hardware runs the four warps' shares together, so kernels let one thread free the operands for all.
void await_products(Warp& warp, const Op& /*op*/, LaneMask /*lanes*/) {
  await_group(warp, warp.block->attachments.get<IssuedProducts>(), "the rest of its warpgroup to issue the same wgmma");
}

// WARPGROUP.ARRIVE and WARPGROUP.WAIT are the two halves of a barrier among the four warps. cuBLAS puts them around the
// stores to shared memory that one warp then hands to TMA.
void arrive(Warp& warp, const Op& /*op*/, LaneMask /*lanes*/) {
  ++warp.block->attachments.get<IssuedArrivals>().by_warp[warp.number];
}

void await_arrivals(Warp& warp, const Op& /*op*/, LaneMask /*lanes*/) {
  await_group(warp, warp.block->attachments.get<IssuedArrivals>(), "the rest of its warpgroup to arrive");
}

Handler warpgroup(Decoder& decoder) {
  require_hopper(decoder);
  const int kind = decoder.required_choice({"ARRIVE", "WAIT", "DEPBAR"});
  if (kind == 2) {
    decoder.required_choice({"LE"});
    decoder.take(Kind::kName);
    decoder.integer();
  }
  return std::array{arrive, await_arrivals, await_products}[kind];
}

constexpr std::array kOpcodes{
    Opcode{"BGMMA", bgmma}, Opcode{"HGMMA", hgmma},         Opcode{"IGMMA", igmma},
    Opcode{"QGMMA", qgmma}, Opcode{"WARPGROUP", warpgroup},
};

}  // namespace

Family wgmma_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
