#include "traces/exec/tensor/tcgen05_product.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <optional>

namespace smsim::exec {
namespace {

using Kind = Tcgen05Form::Kind;

std::optional<Element> element_of(Kind kind, Word code) {
  using enum Element;
  using Row = std::array<std::optional<Element>, 8>;
  constexpr std::array<Row, 4> kByKind{Row{kF16, kBf16, kTf32}, Row{kE4m3, kE5m2, std::nullopt, kE2m3, kE3m2, kE2m1},
                                       Row{kU8, kS8}, Row{std::nullopt, kE2m1}};
  return kByKind[static_cast<int>(kind)][code];
}

bool shape_exists(const Tcgen05Product& product) {
  const Word m = product.m;
  const Word n = product.n;
  if (n == 0 || n > 256) return false;
  if (product.weight_stationary)
    return (m == 32 || m == 64 || m == 128) && n >= 64 && std::has_single_bit(n) && (n < 256 || !product.sparse);
  const bool coarse = (product.kind == Kind::kBytes && (product.pair || n > 32)) ||
                      (product.b.transposed && product.element_bits() == 8);
  if (n % ((product.pair ? 16 : 8) << static_cast<int>(coarse)) != 0) return false;
  if (!product.pair) return m == 128 || (m == 64 && !product.shifts_a);
  return m == 256 || (m == 128 && (product.scales == 0 || !product.sparse));
}

}  // namespace

Tcgen05Product::Tcgen05Product(const Tcgen05Form& form, Word descriptor) : Tcgen05Form(form) {
  const auto field = [descriptor](int first, int bits) { return descriptor >> first & ((1U << bits) - 1); };
  const auto require = [descriptor](bool holds, std::string_view what) {
    if (!holds) throw Fault(fmt::format("instruction descriptor {:#010x} asks for {}", descriptor, what));
  };
  const auto input = [&](int which) {
    const std::optional<Element> element = element_of(kind, field(7 + 3 * which, 3));
    require(element.has_value(), "an input type that this kind of MMA lacks");
    const Input operand{element.value_or(Element::kF16), field(13 + which, 1) != 0, field(15 + which, 1) != 0,
                        scales != 0 ? field(which == 0 ? 29 : 4, 2) : 0};
    require(!operand.transposed || operand.element < Element::kE2m3 || operand.element > Element::kE2m1,
            "a transpose of 4- or 6-bit elements");
    require(!operand.negated || kind != Kind::kBytes, "negated integers");
    require(scales == 0 || operand.first_scale % scales == 0, "scale factors that are not aligned in their word");
    return operand;
  };
  a = input(0);
  b = input(1);
  require(kind != Kind::kHalves || a.element == b.element, "inputs of two types");
  require(!a.transposed || !a_in_tmem, "a transpose of an A in TMEM");
  sparse = field(2, 1) != 0;
  selector = field(0, 2);
  require(!sparse || selector == 0 || kind == Kind::kHalves || scales != 0, "a sparsity selector with 8-bit inputs");
  n = field(17, 6) * 8;
  m = scales != 0 ? field(27, 2) * 128 : field(24, 5) * 16;
  if (!shape_exists(*this)) require(false, fmt::format("M = {} and N = {}, a shape that this MMA lacks", m, n));
  require(kind != Kind::kPackedFours || field(31, 1) == 0, "K = 96, which sm_100 lacks");
  exponent_scales = field(23, 1) != 0;
  require(scales == 0 || scales == 4 || exponent_scales, "UE4M3 scale factors, which need blocks of 16");
  const Word result = scales != 0 ? 1 : field(4, 2);
  require(kind == Kind::kBytes ? result == 2
                               : result == 1 || (result == 0 && (a.element == Element::kF16 || kind != Kind::kHalves)),
          "an accumulator type that these inputs lack");
  arithmetic = Arithmetic::of(100, a.element, std::array{Element::kF16, Element::kF32, Element::kS32}[result], true);
  arithmetic.saturates = kind == Kind::kBytes && field(3, 1) != 0;
  if (kind == Kind::kPackedFours) arithmetic.fraction_bits = 35;
}

}  // namespace smsim::exec
