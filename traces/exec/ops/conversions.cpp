// Conversions between integers and floating-point formats.
#include <array>
#include <cmath>
#include <limits>

#include "traces/exec/ops/blackwell.h"
#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

using Wide = std::uint64_t;

enum class Real : std::uint8_t { kF16, kBf16, kF32, kF64 };

struct Conversion {
  Real from = Real::kF32;
  Real to = Real::kF32;
  std::uint8_t bits = 32;  // of the integer side
  bool is_signed = true;
  std::uint8_t shift = 0;  // of a source that is part of a register
  Rounding rounding = Rounding::kNearest;
  bool flush = false;
  bool nan_to_zero = false;
};

std::optional<Real> decode_real(Decoder& decoder) {
  const auto real = decoder.choice({"F16", "BF16", "F32", "F64"});
  return real ? std::optional(static_cast<Real>(*real)) : std::nullopt;
}

void decode_integer(Decoder& decoder, Conversion& conversion) {
  const int type = decoder.choice({"U8", "S8", "U16", "S16", "U32", "S32", "U64", "S64"}).value_or(5);
  conversion.bits = static_cast<std::uint8_t>(8 << type / 2);
  conversion.is_signed = type % 2 == 1;
}

Rounding decode_integer_rounding(Decoder& decoder) {
  return static_cast<Rounding>(decoder.choice({"ROUND", "FLOOR", "CEIL", "TRUNC"}).value_or(0));
}

// Every source is read as 64 bits, so that one function serves all widths.
void source(Decoder& decoder, Conversion& conversion, bool wide, Number number) {
  constexpr std::array<std::uint8_t, 8> kShifts{0, 8, 16, 24, 0, 16, 0, 16};
  conversion.shift = kShifts[decoder.suffix({"B0", "B1", "B2", "B3", "H0", "H1", "H0_H0", "H1_H1"}).value_or(0)];
  if (wide && number == Number::kInteger && decoder.next_is(sass::OperandKind::kInteger)) {
    decoder.implied_input();
    return decoder.input();  // like a double's, the immediate is the high word
  }
  if (wide) return decoder.wide_input(number);
  decoder.input(number);
  decoder.implied_input();
}

void real_source(Decoder& decoder, Conversion& conversion) {
  constexpr std::array kNumbers{Number::kHalves, Number::kBfloats, Number::kFloat, Number::kFloat};
  conversion.flush = decoder.flag("FTZ");
  source(decoder, conversion, conversion.from == Real::kF64, kNumbers[static_cast<int>(conversion.from)]);
  decoder.details(conversion);
}

double read_real(Wide bits, Conversion conversion) {
  const Word part = low_word(bits) >> conversion.shift & 0xffff;
  switch (conversion.from) {
    case Real::kF16:
      return Half::to(part);
    case Real::kBf16:
      return Bfloat::to(part);
    case Real::kF32:
      return flushed_if(conversion.flush, as_float(low_word(bits)));
    default:
      return std::bit_cast<double>(bits);
  }
}

Word write_real(double value, Conversion conversion) {
  const SmallFloat& format = conversion.to == Real::kF32 ? kF32 : conversion.to == Real::kF16 ? kF16 : kBf16;
  if (std::isnan(value) && conversion.from == Real::kF64) {
    const auto payload = static_cast<Word>(std::bit_cast<Wide>(value) << 12 >> (64 - format.fraction_bits));
    return (std::signbit(value) ? format.sign() : 0) | (format.largest() + 1) | payload |
           1U << (format.fraction_bits - 1);
  }
  const Word bits = format.encode(value, conversion.rounding);
  return conversion.to == Real::kF32 ? as_word(flushed_if(conversion.flush, as_float(bits))) : bits;
}

struct Resizing {
  Conversion conversion;
  Sign sign;
};

double real_to_double(Wide bits, Resizing resizing) { return resizing.sign(read_real(bits, resizing.conversion)); }
Word real_to_real(Wide bits, Resizing resizing) {
  return write_real(real_to_double(bits, resizing), resizing.conversion);
}
double widen(float value) { return value; }
float narrow(double value) { return static_cast<float>(value); }

Handler f2f(Decoder& decoder) {
  Conversion conversion;
  conversion.to = decode_real(decoder).value_or(Real::kF32);
  conversion.from = decode_real(decoder).value_or(Real::kF32);
  conversion.rounding = decode_rounding(decoder);
  decoder.output(conversion.to == Real::kF64 ? 2 : 1);
  const Sign sign = Sign::decode(decoder);
  real_source(decoder, conversion);
  decoder.details(Resizing{conversion, sign});
  const bool plain = !conversion.flush && sign.negate == 0 && sign.absolute == 0;
  if (plain && conversion.from == Real::kF32 && conversion.to == Real::kF64) return each_lane<widen>();
  if (plain && conversion.from == Real::kF64 && conversion.to == Real::kF32) {
    return with_rounding(decoder, conversion.rounding, each_lane<narrow>());
  }
  return conversion.to == Real::kF64 ? each_active_lane<real_to_double> : each_active_lane<real_to_real>;
}

// The handler for a rounding mode that is a template argument, so that its loop has no branch.
template <template <Rounding> class Form>
Handler by_rounding(Rounding rounding) {
  return std::array{each_lane<Form<Rounding::kNearest>::compute>(), each_lane<Form<Rounding::kDown>::compute>(),
                    each_lane<Form<Rounding::kUp>::compute>(),
                    each_lane<Form<Rounding::kZero>::compute>()}[static_cast<int>(rounding)];
}

template <Rounding kRounding>
struct RoundFloat {
  static float compute(float value, Conversion conversion) {
    return canonical(round_to_integer(flushed_if(conversion.flush, value), kRounding));
  }
};
double round_double(double value, Resizing resizing) {
  return with_nan_of(round_to_integer(resizing.sign.on_number(value), resizing.conversion.rounding), value);
}
Word round_half(Wide bits, Conversion conversion) {
  return write_real(round_to_integer(read_real(bits, conversion), conversion.rounding), conversion);
}

Handler frnd(Decoder& decoder) {
  Conversion conversion;
  conversion.to = conversion.from = decode_real(decoder).value_or(Real::kF32);
  conversion.rounding = decode_integer_rounding(decoder);
  decoder.output(conversion.to == Real::kF64 ? 2 : 1);
  const Sign sign = conversion.to == Real::kF64 ? Sign::decode(decoder) : Sign{};
  real_source(decoder, conversion);
  if (conversion.to == Real::kF32) return by_rounding<RoundFloat>(conversion.rounding);
  if (conversion.to != Real::kF64) return each_active_lane<round_half>;
  decoder.details(Resizing{conversion, sign});
  return each_lane<round_double>();
}

// What does not fit becomes the nearest integer that does.
Wide real_to_wide(Wide bits, Conversion conversion) {
  const double value = round_to_integer(read_real(bits, conversion), conversion.rounding);
  const Wide top = Wide{1} << (conversion.bits - 1);
  const Wide most = conversion.is_signed ? top - 1 : 2 * top - 1;
  const double least = conversion.is_signed ? -static_cast<double>(top) : 0;
  if (std::isnan(value)) return conversion.nan_to_zero ? 0 : conversion.is_signed ? -top : top;
  if (value >= static_cast<double>(most)) return most;
  return value > 0 ? static_cast<Wide>(value) : static_cast<Wide>(static_cast<std::int64_t>(std::max(value, least)));
}
Word real_to_word(Wide bits, Conversion conversion) { return low_word(real_to_wide(bits, conversion)); }

// The usual case, without branches.
template <Rounding kRounding>
struct FloatToWord {
  static Word compute(float real, Conversion conversion) {
    const float value = round_to_integer(flushed_if(conversion.flush, real), kRounding);
    const float least = conversion.is_signed ? -0x1p31F : 0;
    const float beyond = conversion.is_signed ? 0x1p31F : 0x1p32F;
    const float inside = value > least && value < beyond ? value : least;
    const auto fitted = static_cast<Word>(static_cast<std::int32_t>(inside >= 0x1p31F ? inside - 0x1p32F : inside));
    return std::isnan(value) ? 0 : value >= beyond ? fitted - 1 : fitted;
  }
};

Handler f2i(Decoder& decoder) {
  Conversion conversion;
  decode_integer(decoder, conversion);
  conversion.from = decode_real(decoder).value_or(Real::kF32);
  conversion.rounding = decode_integer_rounding(decoder);
  conversion.nan_to_zero = decoder.flag("NTZ");
  decoder.output(conversion.bits == 64 ? 2 : 1);
  real_source(decoder, conversion);
  if (conversion.bits == 32 && conversion.from == Real::kF32 && conversion.nan_to_zero) {
    return by_rounding<FloatToWord>(conversion.rounding);
  }
  return conversion.bits == 64 ? each_active_lane<real_to_wide> : each_active_lane<real_to_word>;
}

// A double holds every integer of up to 32 bits, so only the last step rounds.
double part_to_double(Word word, Conversion conversion) {
  const Word sign = Word{1} << (conversion.bits - 1);
  const Word part = word >> conversion.shift & (2 * sign - 1);
  const Word bias = conversion.is_signed ? sign : 0;
  const double value = static_cast<double>(static_cast<std::int32_t>((part ^ bias) ^ kSignBit)) + (0x1p31 - bias);
  return part == 0 ? 0 : value;
}
float part_to_float(Word word, Conversion conversion) { return static_cast<float>(part_to_double(word, conversion)); }
float int_to_float(std::int32_t value) { return static_cast<float>(value); }

// Clang converts an unsigned number by a subtraction, which makes -0 of 0 when rounding down.
template <class Result>
Result wide_to(Wide value, Conversion conversion) {
  const auto as_signed = static_cast<std::int64_t>(value);
  return conversion.is_signed || as_signed >= 0 ? static_cast<Result>(as_signed) : static_cast<Result>(value);
}

Word integer_to_half(Wide value, Conversion conversion) {
  if (conversion.bits != 64) return write_real(part_to_double(low_word(value), conversion), conversion);
  const Wide sticky = (value & 0xffff) != 0 ? 0x8000 : 0;  // all that matters of the bits that a double would lose
  const bool large = std::abs(wide_to<double>(value, conversion)) >= 0x1p52;
  return write_real(wide_to<double>(large ? (value & ~Wide{0xffff}) | sticky : value, conversion), conversion);
}

Handler i2f(Decoder& decoder) {
  Conversion conversion;
  conversion.to = decode_real(decoder).value_or(Real::kF32);
  decode_integer(decoder, conversion);
  conversion.rounding = decode_rounding(decoder);
  const bool to_double = conversion.to == Real::kF64;
  decoder.output(to_double ? 2 : 1);
  source(decoder, conversion, conversion.bits == 64, Number::kInteger);
  decoder.details(conversion);
  if (!to_double && conversion.to != Real::kF32) return each_active_lane<integer_to_half>;
  Handler handler = to_double ? each_lane<part_to_double>() : each_lane<part_to_float>();
  if (conversion.bits == 64) handler = to_double ? each_active_lane<wide_to<double>> : each_active_lane<wide_to<float>>;
  if (conversion.bits == 32 && conversion.is_signed && !to_double) handler = each_lane<int_to_float>();
  return with_rounding(decoder, conversion.rounding, handler);
}

// F2FP converts two numbers at once, to or from a pair in one register.
struct Packing {
  std::uint8_t from = 0;  // into kPackedFormats
  std::uint8_t to = 0;
  std::uint8_t pair_shift = 0;    // of a source that is a pair of bytes
  std::uint8_t merged_shift = 0;  // of the half of the last operand that is kept
  Rounding rounding = Rounding::kNearest;
  bool relu = false;
  bool finite = false;
};
constexpr std::array kPackedFormats{kF16, kBf16, kE4m3, kE5m2, kTf32, kF32};

int width(const SmallFloat& format) { return 1 + format.exponent_bits + format.fraction_bits; }

Word encode(double value, Packing packing) {
  return kPackedFormats[packing.to].encode(packing.relu && value <= 0 ? 0 : value, packing.rounding, packing.finite);
}

Word pack(double high, double low, Word merged, Packing packing) {
  const int bits = width(kPackedFormats[packing.to]);
  return ((merged >> packing.merged_shift) << bits | encode(high, packing)) << bits | encode(low, packing);
}

Word pack_floats(float a, float b, Word merged, Packing packing) { return pack(a, b, merged, packing); }
Word repack(Word pair, Word merged, Packing packing) {
  const SmallFloat& format = kPackedFormats[packing.from];
  pair >>= packing.pair_shift;
  return pack(format.decode(pair >> width(format)), format.decode(pair), merged, packing);
}
Word to_tf32(float value, Packing packing) { return encode(value, packing) << 13; }
Word merge_float(float value, Word merged, Packing packing) {
  return merged >> packing.merged_shift << 16 | encode(value, packing);
}
template <class Format>
Word pack_nearest(float a, float b) {
  return Format::from(a) << 16 | Format::from(b);
}

// The disassembler spells an immediate of F2FP or F2IP as one float, whatever its bits hold.
void packed_input(Decoder& decoder, Number number) {
  decoder.input(decoder.next_is(sass::OperandKind::kFloat) ? Number::kFloat : number);
}

Handler f2fp(Decoder& decoder) {
  if (const Handler microscaled = microscaled_f2fp(decoder)) return microscaled;
  enum Form : std::uint8_t { kPackAb, kPackAbMergeC, kPackB, kMergeC, kUnpackB, kUnpackBMergeC };
  const Decoder::Names formats{"F16", "BF16", "E4M3", "E5M2", "TF32", "F32"};
  Packing packing;
  packing.to = static_cast<std::uint8_t>(decoder.choice(formats).value_or(0));
  packing.from = static_cast<std::uint8_t>(decoder.choice(formats).value_or(5));
  packing.rounding = decode_rounding(decoder);
  packing.relu = decoder.flag("RELU");
  packing.finite = decoder.flag("SATFINITE");
  const int form =
      decoder.required_choice({"PACK_AB", "PACK_AB_MERGE_C", "PACK_B", "MERGE_C", "UNPACK_B", "UNPACK_B_MERGE_C"});
  const bool fits_half = width(kPackedFormats[packing.to]) <= 16 || (packing.to == 4 && form == kPackB);
  if (!fits_half || (form >= kUnpackB ? packing.from >= 4 : packing.from != 5))
    throw Unsupported("its types do not go with its form");
  const auto half = [&] { return static_cast<std::uint8_t>(16 * decoder.suffix({"H0", "H1"}).value_or(0)); };
  decoder.output();
  if (form <= kPackAbMergeC) decoder.input(Number::kFloat);
  packing.pair_shift = half();
  packed_input(decoder, form >= kUnpackB ? Number::kHalves : Number::kFloat);
  if (form % 2 == 1) {
    packing.merged_shift = half();
    packed_input(decoder, Number::kInteger);
  }
  decoder.details(packing);
  if (form >= kUnpackB) return each_active_lane<repack>;
  if (form >= kPackB) return packing.to == 4 ? each_active_lane<to_tf32> : each_active_lane<merge_float>;
  if (packing.to > 1 || packing.relu || packing.finite || packing.rounding != Rounding::kNearest) {
    return each_active_lane<pack_floats>;
  }
  return packing.to == 0 ? each_lane<pack_nearest<Half>>() : each_lane<pack_nearest<Bfloat>>();
}

struct BytePacking {
  Conversion conversion;
  bool relu = false;
};

Word pack_bytes(float a, float b, Word merged, BytePacking packing) {
  const auto byte = [&](float value) {
    return real_to_word(as_word(packing.relu && value < 0 ? 0 : value), packing.conversion) & 0xff;
  };
  return merged >> packing.conversion.shift << 16 | byte(a) << 8 | byte(b);
}

Handler f2ip(Decoder& decoder) {
  Conversion conversion;
  decode_integer(decoder, conversion);
  if (conversion.bits != 8) throw Unsupported("it needs .U8 or .S8");
  decoder.accept({"F32"});
  conversion.rounding = decode_integer_rounding(decoder);
  conversion.nan_to_zero = decoder.flag("NTZ");
  decoder.output();
  decoder.inputs(2, Number::kFloat);
  conversion.shift = static_cast<std::uint8_t>(16 * decoder.suffix({"H0", "H1"}).value_or(0));
  packed_input(decoder, Number::kInteger);
  decoder.details(BytePacking{conversion, decoder.flag("RELU")});
  return each_active_lane<pack_bytes>;
}

constexpr std::array kOpcodes{
    Opcode{"F2F", f2f},
    Opcode{"F2FP", f2fp},
    Opcode{"F2I", f2i},
    Opcode{"F2IP", f2ip},
    Opcode{"FRND", frnd},
    Opcode{"I2F", i2f},
    Opcode{"I2FP", i2f},
    Opcode{"UF2F", f2f, Datapath::kUniform},
    Opcode{"UF2FP", f2fp, Datapath::kUniform},
    Opcode{"UF2I", f2i, Datapath::kUniform},
    Opcode{"UF2IP", f2ip, Datapath::kUniform},
    Opcode{"UFRND", frnd, Datapath::kUniform},
    Opcode{"UI2F", i2f, Datapath::kUniform},
    Opcode{"UI2FP", i2f, Datapath::kUniform},

};

}  // namespace

Family conversion_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
