#include "traces/exec/ops/each_lane.h"

#include <array>
#include <cfenv>

namespace smsim::exec {
namespace {

struct Directed {
  std::array<std::byte, 8> own_details{};
  Handler handler = nullptr;
  int mode = 0;
};

// The call through a pointer keeps the compiler from moving arithmetic across the change of mode.
void run_directed(Warp& warp, const Op& op, LaneMask lanes) {
  const auto directed = op.details<Directed>();
  std::fesetround(directed.mode);
  directed.handler(warp, op, lanes);
  std::fesetround(FE_TONEAREST);
}

}  // namespace

Rounding decode_rounding(Decoder& decoder) {
  return static_cast<Rounding>(decoder.choice({"RN", "RM", "RP", "RZ"}).value_or(0));
}

Handler with_rounding(Decoder& decoder, Rounding rounding, Handler handler) {
  if (rounding == Rounding::kNearest) return handler;
  constexpr std::array kModes{FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  decoder.details(Directed{decoder.op.details<Directed>().own_details, handler, kModes[static_cast<int>(rounding)]});
  return run_directed;
}

Comparison Comparison::decode(Decoder& decoder, bool floating) {
  Comparison comparison;
  const int relations = floating ? decoder.required_choice({"F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN",
                                                            "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"})
                                 : decoder.required_choice({"F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"});
  comparison.relations = static_cast<std::uint8_t>(relations);
  comparison.logic = decode_logic(decoder);
  comparison.flush = floating && decoder.flag("FTZ");
  return comparison;
}

}  // namespace smsim::exec
