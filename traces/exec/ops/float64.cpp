// Double-precision arithmetic and comparison.
#include <array>
#include <cmath>

#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

using Signs = std::array<Sign, 3>;

// Each gives the right number, or else some NaN.
double add(double a, double b, double /*c*/, Signs signs) { return signs[0].on_number(a) + signs[1].on_number(b); }
double multiply(double a, double b, double /*c*/, Signs signs) { return signs[0].on_number(a) * signs[1].on_number(b); }
double fused(double a, double b, double c, Signs signs) {
  return std::fma(signs[0].on_number(a), signs[1].on_number(b), signs[2].on_number(c));
}
double proper_nan(double a, double b, double c) { return with_nan_of(std::nan(""), b, c, a); }

template <auto kFunction>
void compute(Warp& warp, const Op& op, LaneMask lanes) {
  auto results = per_lane(on_operands<kFunction>(warp, op));
  for_each_bit(lanes & lanes_where([&](int lane) { return std::isnan(results[lane]); }),
               [&](int lane) { results[lane] = on_operands<proper_nan>(warp, op)(lane); });
  warp.write(op.out, lanes, per_lane([&](int lane) { return std::bit_cast<std::uint64_t>(results[lane]); }));
}

template <auto kFunction, int kInputs>
Handler arithmetic(Decoder& decoder) {
  Signs signs;
  decoder.output(2);
  for (int i = 0; i < kInputs; ++i) {
    signs[i] = Sign::decode(decoder);
    decoder.wide_input(Number::kFloat);
  }
  decoder.details(signs);
  return with_rounding(decoder, decode_rounding(decoder), vectorized<compute<kFunction>>());
}

double first(double a, double /*b*/) { return a; }
double second(double /*a*/, double b) { return b; }

void compare(Warp& warp, const Op& op, LaneMask lanes) {
  const auto comparison = op.details<Comparison>();
  const LaneMask holds =
      comparison.outcome(per_lane(on_operands<first>(warp, op)), per_lane(on_operands<second>(warp, op)));
  comparison.set_predicates(warp, op, lanes, holds);
}

template <bool kLeast>
bool first_wins(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  return (a == b ? std::signbit(a) : a < b) == kLeast;
}
bool both_nan(double a, double b) { return std::isnan(a) && std::isnan(b); }

// There is no double-precision minimum: code selects by these two predicates.
template <bool kLeast>
void choose_extreme(Warp& warp, const Op& op, LaneMask lanes) {
  const auto comparison = op.details<Comparison>();
  const LaneMask other = warp.test(op.conditions[0]);
  warp.decide(op.verdicts[0], lanes, comparison.combine(lanes_where(on_operands<first_wins<kLeast>>(warp, op)), other));
  warp.decide(op.verdicts[1], lanes, comparison.combine(lanes_where(on_operands<both_nan>(warp, op)), other));
}

Handler dsetp(Decoder& decoder) {
  decoder.verdict();
  decoder.optional_verdict();
  decoder.wide_input(Number::kFloat);
  decoder.wide_input(Number::kFloat);
  decoder.condition_or({});
  if (const auto extreme = decoder.choice({"MIN", "MAX"})) {
    decoder.details(Comparison{.logic = Comparison::decode_logic(decoder)});
    return *extreme == 0 ? choose_extreme<true> : choose_extreme<false>;
  }
  decoder.details(Comparison::decode(decoder, true));
  return vectorized<compare>();
}

constexpr std::array kOpcodes{
    Opcode{"DADD", arithmetic<add, 2>},
    Opcode{"DFMA", arithmetic<fused, 3>},
    Opcode{"DMUL", arithmetic<multiply, 2>},
    Opcode{"DSETP", dsetp},
};

}  // namespace

Family float64_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
