// Turns a pure function of one lane's values into a handler.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "traces/exec/decoder.h"
#include "traces/exec/floats.h"
#include "traces/exec/warp.h"

namespace smsim::exec {
namespace each_lane_detail {

template <class T>
inline constexpr int kRows = std::is_class_v<T> || std::is_same_v<T, bool> ? 0 : sizeof(T) / sizeof(Word);

// What a parameter of type T reads: a bool Op::conditions[0], a struct Op::details, and a number Op::in from `first`.
template <class T>
auto reader(const Warp& warp, const Op& op, int first) {
  if constexpr (std::is_same_v<T, bool>) {
    return [holds = warp.test(op.conditions[0])](int lane) { return has_lane(holds, lane); };
  } else if constexpr (kRows<T> == 0) {
    return [details = op.details<T>()](int) { return details; };
  } else if constexpr (kRows<T> == 1) {
    return [&row = warp[op.in[first]]](int lane) { return std::bit_cast<T>(row[lane]); };
  } else {
    return [&low = warp[op.in[first]], &high = warp[op.in[first + 1]]](int lane) {
      return std::bit_cast<T>(join(low[lane], high[lane]));
    };
  }
}

template <class... Parameters>
constexpr int rows_before(std::size_t position) {
  int rows = 0;
  std::size_t i = 0;
  ((rows += i++ < position ? kRows<Parameters> : 0), ...);
  return rows;
}

template <auto kFunction, class... Readers>
auto applied_to(Readers... read) {
  return [=](int lane) { return kFunction(read(lane)...); };
}

template <auto kFunction, class... Parameters, std::size_t... kPositions>
auto bind_each(const Warp& warp, const Op& op, std::index_sequence<kPositions...> /*positions*/) {
  return applied_to<kFunction>(reader<Parameters>(warp, op, rows_before<Parameters...>(kPositions))...);
}

template <auto kFunction, class Result, class... Parameters>
auto bind(Result (* /*function*/)(Parameters...), const Warp& warp, const Op& op) {
  return bind_each<kFunction, Parameters...>(warp, op, std::index_sequence_for<Parameters...>());
}

}  // namespace each_lane_detail

// `kFunction` with its parameters read from the instruction's operands, as a function of the lane.
template <auto kFunction>
auto on_operands(const Warp& warp, const Op& op) {
  return each_lane_detail::bind<kFunction>(kFunction, warp, op);
}

template <auto kFunction>
void compute_lanes(Warp& warp, const Op& op, LaneMask lanes) {
  const auto result = on_operands<kFunction>(warp, op);
  using Bits = std::conditional_t<sizeof(result(0)) == sizeof(Word), Word, std::uint64_t>;
  warp.write(op.out, lanes, per_lane([&](int lane) { return std::bit_cast<Bits>(result(lane)); }));
}

// The result, of one register or two, goes to Op::out.
template <auto kFunction>
Handler each_lane() {
  return vectorized<compute_lanes<kFunction>>();
}

// The same for a function that is too slow or too branchy to run on idle lanes.
template <auto kFunction>
void each_active_lane(Warp& warp, const Op& op, LaneMask lanes) {
  const auto result = on_operands<kFunction>(warp, op);
  using Bits = std::conditional_t<sizeof(result(0)) == sizeof(Word), Word, std::uint64_t>;
  PerLane<Bits> results{};
  for_each_bit(lanes, [&](int lane) { results[lane] = std::bit_cast<Bits>(result(lane)); });
  warp.write(op.out, lanes, results);
}

// A function of three inputs, bit by bit: the immediate of LOP3 and PLOP3.
class TruthTable {
 public:
  TruthTable() = default;
  explicit TruthTable(std::int64_t bits) : bits_(static_cast<Word>(bits)) {}

  Word operator()(Word a, Word b, Word c) const {
    const auto pick = [](Word which, Word if_clear, Word if_set) { return if_clear ^ (which & (if_clear ^ if_set)); };
    const auto by_c = [&](int row) { return pick(c, -(bits_ >> row & 1), -(bits_ >> (row + 1) & 1)); };
    return pick(a, pick(b, by_c(0), by_c(2)), pick(b, by_c(4), by_c(6)));
  }

 private:
  Word bits_ = 0;
};

// .RN (the default), .RM, .RP or .RZ.
Rounding decode_rounding(Decoder& decoder);

// Runs `handler` under the host's rounding mode of that name. The handler's own details may take up 8 bytes.
Handler with_rounding(Decoder& decoder, Rounding rounding, Handler handler);

// The minus sign and bars of an operand that leaves a NaN's sign alone: a double, or what becomes one.
struct Sign {
  static Sign decode(Decoder& decoder) { return {decoder.take_negation(), decoder.take_magnitude()}; }

  double on_number(double value) const {
    const std::uint64_t bits = std::bit_cast<std::uint64_t>(value) & ~(std::uint64_t{absolute} << 63);
    return std::bit_cast<double>(bits ^ std::uint64_t{negate} << 63);
  }
  double operator()(double value) const { return std::isnan(value) ? value : on_number(value); }

  std::uint8_t negate = 0;
  std::uint8_t absolute = 0;
};

// The floating-point minimum or maximum, in which -0 is less than +0.
struct Extremum {
  static Extremum decode(Decoder& decoder) {
    return {decoder.flag("FTZ"), decoder.flag("NAN") ? ~Word{0} : 0, decoder.flag("XORSIGN") ? kSignBit : 0};
  }

  float operator()(float a, float b, bool least) const {
    const auto rank = [](Word bits) { return static_cast<std::int32_t>(bits ^ (-(bits >> 31) >> 1)); };
    const Word x = as_word(a);
    const Word y = as_word(b);
    const Word x_nan = -static_cast<Word>(std::isnan(a));
    const Word y_nan = -static_cast<Word>(std::isnan(b));
    const Word first =
        (-static_cast<Word>((rank(x & ~sign_product) < rank(y & ~sign_product)) == least) | y_nan) & ~x_nan;
    const Word chosen = (((x & first) | (y & ~first)) & ~sign_product) | ((x ^ y) & sign_product);
    return as_float(((x_nan & y_nan) | ((x_nan | y_nan) & nan_wins)) != 0 ? kCanonicalNan : chosen);
  }

  bool flush = false;     // .FTZ
  Word nan_wins = 0;      // all ones with .NAN
  Word sign_product = 0;  // the sign bit with .XORSIGN, which compares magnitudes
};

// The relations that a comparison accepts, a bit each, and how its outcome meets a further predicate.
struct Comparison {
  static constexpr std::uint8_t kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8;
  enum class Logic : std::uint8_t { kAnd, kOr, kXor };

  static Comparison decode(Decoder& decoder, bool floating);
  static Logic decode_logic(Decoder& decoder) {
    return static_cast<Logic>(decoder.choice({"AND", "OR", "XOR"}).value_or(0));
  }

  LaneMask outcome(LaneMask less, LaneMask equal, LaneMask greater) const {
    const auto accepted = [this](std::uint8_t relation, LaneMask lanes) {
      return (relations & relation) != 0 ? lanes : 0;
    };
    return accepted(kLess, less) | accepted(kEqual, equal) | accepted(kGreater, greater) |
           accepted(kUnordered, ~(less | equal | greater));
  }
  template <class Real>
  LaneMask outcome(const PerLane<Real>& a, const PerLane<Real>& b) const {
    return outcome(lanes_where([&](int lane) { return a[lane] < b[lane]; }),
                   lanes_where([&](int lane) { return a[lane] == b[lane]; }),
                   lanes_where([&](int lane) { return a[lane] > b[lane]; }));
  }
  LaneMask combine(LaneMask holds, LaneMask other) const {
    return logic == Logic::kAnd ? holds & other : logic == Logic::kOr ? holds | other : holds ^ other;
  }
  // What every xSETP does: the outcome and its opposite, each combined with Op::conditions[0].
  void set_predicates(Warp& warp, const Op& op, LaneMask lanes, LaneMask holds) const {
    const LaneMask other = warp.test(op.conditions[0]);
    warp.decide(op.verdicts[0], lanes, combine(holds, other));
    warp.decide(op.verdicts[1], lanes, combine(~holds, other));
  }

  std::uint8_t relations = 0;
  Logic logic = Logic::kAnd;
  bool flush = false;  // .FTZ
};

}  // namespace smsim::exec
