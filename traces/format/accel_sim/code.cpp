#include "traces/format/accel_sim/code.h"

#include <fmt/format.h>

#include <algorithm>

#include "traces/format/accel_sim/text_file.h"
#include "traces/format/from_code.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"
#include "traces/support/limits.h"

namespace smsim::accel_sim {
namespace {

constexpr std::size_t kFunctionAlignment = 8;  // instructions
constexpr int kMostSources = 8;

bool is_call(const TracedInstruction* each) { return each != nullptr && among(each->bare.opcode, {"CALL", "JCAL"}); }

// "R255" as the disassembler spells it.
std::string register_name(Fields& fields, int architecture, std::string& spelled) {
  const Fields before = fields;
  const std::string_view name = fields.word("a register");
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const std::string file(name.substr(0, digits));
  const int constant = file.ends_with('P') ? sass::kTruePredicate : file == "UR" && architecture < 100 ? 63 : 255;
  const std::string_view number = name.substr(digits);
  if (!among(file, {"R", "UR", "P", "UP"}) || number.size() > 3 || !Fields(number).at_number())
    before.fail("a register");
  const auto value = static_cast<int>(Fields(number).count("a register"));
  if (value > (file.ends_with('P') ? constant : sass::kZeroRegister)) before.fail("a register");
  spelled += fmt::format(" {}", name);
  if (value != constant && value != sass::kZeroRegister) return file + std::to_string(value);
  return file + (file.ends_with('P') ? "T" : "Z");
}

TracedInstruction parse(Fields& fields, int architecture) {
  TracedInstruction traced;
  const std::uint64_t destinations = fields.count("a count of destinations, 0 or 1", 1);
  traced.fields = std::to_string(destinations);
  if (destinations == 1) traced.destination = register_name(fields, architecture, traced.fields);
  const Fields before = fields;
  const std::string_view opcode = fields.word("an opcode");
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '.' || letter == '_'; };
  if (!std::ranges::all_of(opcode, fits)) before.fail("an opcode");
  traced.bare = sass::parse_instruction(opcode);
  traced.facts = facts_of(traced.bare);
  const std::uint64_t sources = fields.count("a count of sources", kMostSources);
  traced.fields += fmt::format(" {} {}", opcode, sources);
  while (traced.sources.size() < sources) traced.sources.push_back(register_name(fields, architecture, traced.fields));
  if (traced.facts.role == Role::kWgmma) {
    traced.commits = fields.count("a commit flag, 0 or 1", 1) == 1;
    traced.fields += traced.commits ? " 1" : " 0";
  }
  return traced;
}

std::string as_address(const std::string& base, bool wide) {
  if (!base.starts_with('R') && !base.starts_with("UR")) return base;
  return fmt::format("[{}{}]", base, wide && base.starts_with('R') ? ".64" : "");
}

// The operands as nvdisasm would list them, as far as a line tells. It names no predicate, so every comparison is taken
// to write P0, which every branch then reads.
std::vector<std::string> operands_of(const TracedInstruction& traced) {
  const sass::Instruction& bare = traced.bare;
  const std::string& opcode = bare.opcode;
  const std::string immediate = fmt::format("{:#x}", traced.immediate & 0xff);
  if (opcode == "DEPBAR") return {"SB0", immediate};
  if (opcode == "WARPGROUP" && bare.has("DEPBAR")) return {"gsb0", immediate};

  std::vector<std::string> operands = traced.sources;
  const bool after_predicate = !traced.destination && among(opcode, {"LOP3", "SHFL", "ATOM", "ATOMG", "MATCH"});
  const bool addressed = traced.facts.role == Role::kAccess || traced.facts.role == Role::kMbarrier;
  if (addressed) {
    const auto base = static_cast<std::size_t>(after_predicate && operands.size() > 2);
    if (operands.size() <= base) operands.emplace_back("RZ");
    operands[base] = as_address(operands[base], bare.has("E") && !traced.facts.copies);
    if (traced.facts.copies && operands.size() > 1) operands[1] = as_address(operands[1], true);
  }
  if (among(opcode, {"LDC", "ULDC", "LDCU"})) {
    const bool indexed = !operands.empty() && operands[0].starts_with('R');
    operands = {fmt::format("c[0x0][{}]", indexed ? operands[0] : "0x0")};
  }
  if (traced.commits) operands.emplace_back("gsb0");

  if (traced.destination) {
    operands.insert(operands.begin(), *traced.destination);
  } else if (among(opcode, {"ISETP", "FSETP", "DSETP", "HSETP2", "PSETP", "PLOP3", "LOP3", "FCHK", "R2P"}) ||
             bare.has("PHASECHK")) {
    operands.insert(operands.begin(), "P0");
  } else if (after_predicate && (!addressed || traced.sources.size() > 2)) {
    operands.insert(operands.begin(), "PT");
  } else if (!addressed && !operands.empty()) {
    operands.insert(operands.begin(), "URZ");
  }
  return operands;
}

// Only what stands for no register: the counter of a group of copies.
std::array<std::uint64_t, 2> encoding_of(const std::string& opcode) {
  const std::uint64_t write = opcode == "LDGDEPBAR" ? 0 : sass::kNoCounter;
  const std::uint64_t read = opcode == "UTMACMDFLUSH" ? 0 : sass::kNoCounter;
  constexpr std::uint64_t kOneCycleWithoutYield = 0x11;
  return {sass::kNoEncoding, (kOneCycleWithoutYield | write << 5 | read << 8) << 41};
}

sass::Instruction spell(const TracedInstruction& traced, const std::vector<std::string>& operands) {
  return sass::parse_instruction(fmt::format("{}{} {}", traced.facts.flow == Flow::kBranch ? "@P0 " : "",
                                             traced.bare.text, fmt::join(operands, ", ")),
                                 encoding_of(traced.bare.opcode));
}

// As the compiler does, flags the sources that the next instruction reads again in the same position.
void flag_reuse(const TracedInstruction& traced, const TracedInstruction& next, std::vector<std::string>& operands) {
  for (const TracedInstruction* each : {&traced, &next}) {
    const std::string& opcode = each->bare.opcode;
    if (!each->destination || each->facts.role != Role::kPlain || among(opcode, {"LDC", "MUFU", "SHFL"})) return;
  }
  for (std::size_t index = 0; index < std::min(traced.sources.size(), next.sources.size()); ++index) {
    const std::string& source = traced.sources[index];
    if (source == next.sources[index] && source != traced.destination && source.starts_with('R') && source != "RZ" &&
        index + 1 < operands.size() && operands[index + 1] == source)
      operands[index + 1] += ".reuse";
  }
}

}  // namespace

OpcodeFacts facts_of(const sass::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  OpcodeFacts facts;
  facts.bytes = bytes_of_lane(instruction);
  if (among(opcode, {"LDG", "STG", "ATOMG", "REDG", "LDGSTS"})) facts.space = Space::kGlobal;
  if (among(opcode, {"LDS", "STS", "ATOMS", "LDSM", "STSM"})) facts.space = Space::kShared;
  if (among(opcode, {"LDL", "STL"})) facts.space = Space::kLocal;
  if (facts.space || among(opcode, {"LD", "ST", "ATOM", "RED"})) facts.role = Role::kAccess;
  // These stay plain, since the tracer need not give their addresses.
  if (among(opcode, {"TEX", "TLD", "TLD4", "TXD", "SULD", "SUST", "SURED", "SUATOM"})) facts.space = Space::kGlobal;
  facts.copies = opcode == "LDGSTS";
  if (among(opcode, {"LDSM", "STSM"})) {
    // Eight lanes give the rows of each matrix.
    facts.bytes = 16;
    if (!instruction.has("4")) facts.addressing = instruction.has("2") ? 0xffff : 0xff;
  }
  if (opcode == "BAR") facts.role = Role::kBarrier;
  if (opcode == "NANOSLEEP") facts.role = Role::kSleep;
  if (opcode == "USETMAXREG") facts.role = Role::kRegisterLimit;
  if (among(opcode, {"SYNCS", "ARRIVES"})) facts.role = Role::kMbarrier;
  if (opcode.ends_with("GMMA")) facts.role = Role::kWgmma;
  if (among(opcode, {"UTMALDG", "UTMASTG", "UTMAPF", "UTMAREDG", "UBLKCP", "UBLKPF", "UBLKRED"}))
    facts.role = Role::kBulkCopy;
  if (among(opcode, {"BRA", "JMP", "EXIT"})) facts.flow = Flow::kBranch;
  if (among(opcode, {"BSYNC", "WARPSYNC", "BRX", "BRXU", "JMX", "JMXU", "CALL", "RET", "YIELD", "KILL", "SYNC", "BRK",
                     "CONT", "CAL", "JCAL"}))
    facts.flow = Flow::kOther;
  return facts;
}

ArrivalForm arrival_of(const sass::Instruction& instruction, std::uint32_t operand) {
  if (instruction.has("A1T0") || instruction.has("ARVCNT")) return {1, 0, 0};
  if (instruction.has("TRANSCNT")) return {0, 0, 1};
  if (instruction.has("A0T1")) return {0, 1, 0};
  if (instruction.has("A0TR")) return {0, operand, 0};
  if (instruction.has("A0TX")) return {0, 0, operand};
  if (instruction.has("ART0")) return {operand, 0, 0};
  return {1, operand, 0};
}

Code::Code(int architecture, const sass::Program* binary)
    : architecture_(architecture),
      bundle_(architecture >= 70   ? 0
              : architecture >= 50 ? 4
                                   : 8),
      binary_(binary) {}

std::size_t Code::bundled_slot(std::uint64_t pc) const {
  const std::size_t word = pc / 8;
  if (bundle_ == 0 || pc % 8 != 0 || word % bundle_ == 0)
    throw InputError(fmt::format("no instruction of sm_{} starts at pc {:#x}", architecture_, pc));
  return word - word / bundle_ - 1;
}

TracedInstruction* Code::at(std::size_t function, std::size_t slot) const {
  return slot < functions_[function].size() ? functions_[function][slot] : nullptr;
}

// For an instruction that no function has yet: the caller after a return, or else the same one if there is room.
std::size_t Code::function_for(std::size_t slot, const TracedInstruction* previous) const {
  for (std::size_t each = 0; previous != nullptr && previous->bare.opcode == "RET" && each < functions_.size();
       ++each) {
    if (at(each, slot) == nullptr && is_call(at(each, slot - 1))) return each;
  }
  const TracedInstruction* const other = at(function_, slot);
  if (other != nullptr && !calls_)
    throw InputError(fmt::format("this pc had another instruction, {}, at {}", quote(other->fields), other->place));
  return other == nullptr ? function_ : functions_.size();
}

bool Code::fits_binary(const TracedInstruction& instruction, std::size_t index) const {
  return index < binary_->code.size() && binary_->code[index].opcode == instruction.bare.opcode;
}

TracedInstruction& Code::find(std::size_t slot, Fields& fields, const TracedInstruction* previous) {
  TracedInstruction traced = parse(fields, architecture_);
  // Within a stretch of new code, the same line in another function is chance.
  const bool follows = !laid_out_ && at(function_, slot) == nullptr && at(function_, slot - 1) == previous;
  for (std::size_t each = 0; !follows && each < functions_.size(); ++each) {
    TracedInstruction* const known = at(each, slot);
    if (known == nullptr || known->fields != traced.fields) continue;
    function_ = each;
    return *known;
  }
  if (laid_out_) throw InputError("the file changed while it was being read");
  function_ = function_for(slot, previous);
  functions_.resize(std::max(functions_.size(), function_ + 1));
  Function& function = functions_[function_];
  if (slot >= function.size()) {
    if ((slots_ += slot + 1 - function.size()) > limit(Limit::kCode))
      throw InputError("this pc puts the code past " + limit_in_words(Limit::kCode));
    function.resize(slot + 1);
  }
  if (binary_ != nullptr && function_ == 0 && !fits_binary(traced, slot)) {
    throw InputError(fmt::format("the trace has {} where the cubin has {}, so it was made from other code",
                                 traced.bare.text, binary_->describe(slot)));
  }
  traced.index = static_cast<std::uint32_t>(slot);
  calls_ = calls_ || is_call(&traced);
  return *(function[slot] = &instructions_.emplace_back(std::move(traced)));
}

void Code::lay_out() {
  std::size_t start = 0;
  for (const Function& function : functions_) {
    const auto fits = [&](const TracedInstruction* each) {
      return each == nullptr || fits_binary(*each, start + each->index);
    };
    if (binary_ != nullptr) {
      for (start = 0; !std::ranges::all_of(function, fits); start += kFunctionAlignment) {
        if (start < binary_->code.size()) continue;
        throw InputError(fmt::format("{}: the cubin lacks the function that runs here", function.back()->place));
      }
    }
    for (TracedInstruction* each : function) {
      if (each != nullptr) each->index += start;
    }
    start += (function.size() + kFunctionAlignment - 1) / kFunctionAlignment * kFunctionAlignment;
  }
  laid_out_ = true;
}

std::vector<sass::Instruction> Code::program() const {
  std::vector<sass::Instruction> code;
  const sass::Instruction filler = sass::parse_instruction("NOP", encoding_of("NOP"));
  for (const Function& function : functions_) {
    for (std::size_t slot = 0; slot < function.size(); ++slot) {
      if (function[slot] == nullptr) continue;
      const TracedInstruction& traced = *function[slot];
      std::vector<std::string> operands = operands_of(traced);
      if (slot + 1 < function.size() && function[slot + 1] != nullptr)
        flag_reuse(traced, *function[slot + 1], operands);
      code.resize(traced.index, filler);
      code.push_back(spell(traced, operands));
    }
  }
  return code;
}

}  // namespace smsim::accel_sim
