// Logic on predicates, and moving them to and from registers.
#include <array>

#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

struct PredicateLogic {
  std::array<TruthTable, 2> tables;
  std::array<bool, 3> is_sign{};  // the source is a register's sign bit
};

void predicate_logic(Warp& warp, const Op& op, LaneMask lanes) {
  const auto logic = op.details<PredicateLogic>();
  std::array<LaneMask, 3> sources{};
  for (int i = 0; i < 3; ++i) {
    const Words& row = warp[op.in[i]];
    sources[i] =
        logic.is_sign[i] ? lanes_where([&](int lane) { return row[lane] >> 31 != 0; }) : warp.test(op.conditions[i]);
  }
  for (int i = 0; i < 2; ++i) warp.decide(op.verdicts[i], lanes, logic.tables[i](sources[0], sources[1], sources[2]));
}

Handler plop3(Decoder& decoder) {
  PredicateLogic logic;
  decoder.accept({"LUT"});
  decoder.verdict();
  decoder.verdict();
  for (bool& is_sign : logic.is_sign) {
    is_sign = decoder.suffix({"SIGN"}).has_value();
    if (is_sign) {
      decoder.implied_condition({});
      decoder.input();
    } else {
      decoder.condition();
      decoder.implied_input();
    }
  }
  for (TruthTable& table : logic.tables) table = TruthTable(decoder.integer());
  decoder.details(logic);
  return vectorized<predicate_logic>();
}

// Which predicates PR or UPR names, and the byte of the register that holds them.
struct PredicateByte {
  std::uint8_t first = 0;
  std::uint8_t shift = 0;
};

PredicateByte predicate_file(Decoder& decoder, Facts::Registers& use) {
  const std::string name = decoder.take(sass::OperandKind::kName).name;
  if (name != "PR" && name != "UPR") throw Unsupported("unknown predicate file " + name);
  const std::uint8_t first = name == "PR" ? 0 : kFirstUniformPredicate;
  for (int i = 0; i < kTrue; ++i) use.set(Facts::kFirstPredicate + first + i);
  return {first, static_cast<std::uint8_t>(8 * decoder.choice({"B0", "B1", "B2", "B3"}).value_or(0))};
}

void pack_predicates(Warp& warp, const Op& op, LaneMask lanes) {
  const auto byte = op.details<PredicateByte>();
  const Words &rest = warp[op.in[0]], &chosen = warp[op.in[1]];
  Words packed{};
  for (int i = 0; i < kTrue; ++i) {
    const LaneMask holds = warp.predicates[byte.first + i];
    packed = per_lane([&](int lane) { return packed[lane] | (has_lane(holds, lane) ? Word{1} << i : 0); });
  }
  warp.write(op.out, lanes, per_lane([&](int lane) {
               const Word mask = (chosen[lane] & 0xff) << byte.shift;
               return (rest[lane] & ~mask) | (packed[lane] << byte.shift & mask);
             }));
}

Handler p2r(Decoder& decoder) {
  decoder.output();
  decoder.details(predicate_file(decoder, decoder.facts.reads));
  if (decoder.operands_left() == 0) {
    decoder.implied_input();
    decoder.implied_input(0xff);
  } else {
    decoder.inputs(2);
  }
  return vectorized<pack_predicates>();
}

void unpack_predicates(Warp& warp, const Op& op, LaneMask lanes) {
  const auto byte = op.details<PredicateByte>();
  const Words &packed = warp[op.in[0]], &chosen = warp[op.in[1]];
  for (int i = 0; i < kTrue; ++i) {
    const Word bit = Word{1} << i;
    warp.decide(byte.first + i, lanes & lanes_where([&](int lane) { return (chosen[lane] & bit) != 0; }),
                lanes_where([&](int lane) { return (packed[lane] >> byte.shift & bit) != 0; }));
  }
}

Handler r2p(Decoder& decoder) {
  PredicateByte byte = predicate_file(decoder, decoder.facts.writes);
  if (const auto position = decoder.suffix({"B0", "B1", "B2", "B3"}))
    byte.shift = static_cast<std::uint8_t>(8 * *position);
  decoder.details(byte);
  decoder.input();
  if (decoder.operands_left() == 0) {
    decoder.implied_input(0xff);
  } else {
    decoder.input();
  }
  return vectorized<unpack_predicates>();
}

constexpr std::array kOpcodes{
    Opcode{"P2R", p2r},
    Opcode{"PLOP3", plop3},
    Opcode{"R2P", r2p},
    Opcode{"UP2UR", p2r, Datapath::kUniform},
    Opcode{"UPLOP3", plop3, Datapath::kUniform},
    Opcode{"UR2UP", r2p, Datapath::kUniform},
};

}  // namespace

Family predicate_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
