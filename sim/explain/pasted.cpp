#include "sim/explain/pasted.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <regex>
#include <sstream>

#include "sim/explain/code.h"
#include "traces/sass/generations.h"
#include "traces/sass/register_use.h"
#include "traces/support/encoding.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

constexpr std::size_t kLongestLine = 2000;           // std::regex recurses for each character
constexpr std::uint64_t kLastKeptAddress = 1 << 20;  // a profiler's are absolute
constexpr std::uint64_t kPlainControl = std::uint64_t{0x11 | 7 << 5 | 7 << 8} << 41;

struct PastedLine {
  int number = 0;
  std::optional<std::uint64_t> address;
  std::string text;
  std::string label;  // that it branches to
  std::vector<std::uint64_t> words;
  std::optional<sass::Control> control;
};

struct PastedFunction {
  std::string name;
  int architecture = 0;
  std::vector<PastedLine> lines{};
  std::map<std::string, std::size_t> labels{};
};

// "stall=4 yield=1 write=0 read=none wait=0,2".
sass::Control control_of(const std::smatch& fields) {
  const auto counter = [&](int field) {
    return static_cast<std::uint8_t>(fields[field] == "none" ? sass::kNoCounter : fields[field].first[0] - '0');
  };
  sass::Control control{static_cast<std::uint8_t>(std::stoi(fields[2])), fields[3] == "1", counter(4), counter(5)};
  for (const char digit : fields[6].str()) control.wait_mask |= digit >= '0' && digit <= '5' ? 1 << (digit - '0') : 0;
  for (const char source : fields[7].str()) control.reuse |= source >= 'a' && source <= 'd' ? 1 << (source - 'a') : 0;
  return control;
}

// The timing model reads the operands' flags, and an edited line's text still has the old ones.
void apply_reuse(sass::Instruction& instruction) {
  const auto is_kept = [&](const sass::RegisterSpan& source) {
    return source.reuse && (instruction.control.reuse >> source.position & 1) != 0;
  };
  for (sass::Operand& operand : instruction.operands) operand.reuse = false;
  for (std::size_t index = 0; index < instruction.operands.size(); ++index) {
    const auto before = std::ranges::count_if(sass::register_use(instruction).sources, is_kept);
    sass::Operand& operand = instruction.operands[index];
    operand.reuse = operand.kind == sass::OperandKind::kRegister;
    operand.reuse = std::ranges::count_if(sass::register_use(instruction).sources, is_kept) > before;
  }
}

class PasteReader {
 public:
  explicit PasteReader(std::string name) : name_(std::move(name)) {}

  void read(std::string_view text) {
    text = as_utf8(text, name_);
    if (text.find('\0') != std::string_view::npos)
      throw InputError(name_ + " is neither a cubin nor text; `cuobjdump -sass` lists a program's kernels");
    std::istringstream stream{std::string(text)};
    int number = 0;
    for (std::string line; std::getline(stream, line);) {
      boost::replace_all(line, "\xc2\xa0", " ");  // a web page's no-break spaces
      read_line(boost::trim_copy(line.substr(0, line.find("//"))), ++number);
    }
    std::erase_if(functions_, [](const PastedFunction& function) { return function.lines.empty(); });
    if (functions_.empty()) throw InputError(name_ + " holds no instruction");
  }

  const PastedFunction& choose(const std::optional<std::string>& kernel) const {
    std::vector<const PastedFunction*> chosen;
    std::vector<const PastedFunction*> in_part;
    std::string names;
    for (const PastedFunction& function : functions_) {
      if (kernel && demangle(function.name).find(*kernel) != std::string::npos) in_part.push_back(&function);
      if (!kernel || names_symbol(*kernel, function.name)) chosen.push_back(&function);
      if (&function - functions_.data() < 20)
        names += "\n  " + demangle(function.name) +
                 (function.architecture != 0 ? fmt::format(" (sm_{})", function.architecture) : "");
    }
    if (chosen.empty()) chosen = in_part;
    if (chosen.size() == 1) return *chosen[0];
    throw InputError(fmt::format("{} has {}{}; --kernel picks one, of a listing for one architecture{}", name_,
                                 counted(chosen.size(), "function"), kernel ? " of that name" : "", names));
  }

  sass::Program assemble(const PastedFunction& function) const {
    const std::vector<PastedLine>& lines = function.lines;
    const auto has_control = [](const PastedLine& line) { return line.control || line.words.size() == 2; };
    const bool bits = std::ranges::any_of(lines, has_control);
    const std::uint64_t start = lines[0].address.value_or(0);
    const std::size_t first = start < kLastKeptAddress ? start / sass::kInstructionBytes : 0;
    std::map<std::uint64_t, std::size_t> places;
    for (std::size_t each = 0; each < lines.size(); ++each)
      places.try_emplace(lines[each].address.value_or(start + each * sass::kInstructionBytes), each);

    sass::Program program{function.name, function.architecture, {}, {}, {}};
    const std::array<std::uint64_t, 2> plain{bits ? 0 : sass::kNoEncoding, kPlainControl};
    program.code.assign(first, sass::parse_instruction("NOP", plain));
    for (const PastedLine& line : lines) {
      if (bits && !has_control(line))
        fail(line.number, "this instruction lacks the control bits that the others have: both words of its encoding");
      try {
        program.code.push_back(sass::parse_instruction(
            line.text, line.words.size() == 2 ? std::array{line.words[0], line.words[1]} : plain));
      } catch (const InputError& error) {
        fail(line.number, error.what());
      }
      sass::Instruction& instruction = program.code.back();
      if (line.control) {
        instruction.control = *line.control;
        apply_reuse(instruction);
      }
      if (instruction.opcode != "BRA" || instruction.operands.empty()) continue;
      // A target outside what was pasted lies past the end.
      std::int64_t& target = instruction.operands.back().value;
      std::size_t place = lines.size() + 1;
      if (function.labels.contains(line.label)) place = function.labels.at(line.label);
      if (line.label.empty() && places.contains(target)) place = places.at(target);
      target = static_cast<std::int64_t>((first + place) * sass::kInstructionBytes);
      if (!line.label.empty()) boost::replace_last(instruction.text, "0x0", line.label);
    }
    return program;
  }

 private:
  [[noreturn]] void fail(int number, const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", name_, number, printable(message)));
  }

  void read_line(const std::string& line, int number) {
    static const std::regex kArchitecture(R"((?:arch = sm_|code for sm_|\.target\s+sm_|EF_CUDA_SM)(\d{2,3}))");
    static const std::regex kLabel(R"(([.$\w]+):)");
    static const std::regex kPatched(
        R"((0x[0-9a-fA-F]{1,16}) +stall=(1[0-5]|\d) +yield=([01]) +write=(none|[0-5]) +read=(none|[0-5]) +)"
        R"(wait=(none|[0-5](?:,[0-5])*) +reuse=(none|[a-d](?:,[a-d])*) +# *(.*))");
    static const std::regex kSetting(R"(=+|.*\w = .*|Fatbin .*|code for .*|compressed)");
    // Nsight Compute's tables, as columns, with tabs or as CSV: perhaps a number, the address, the text, then figures.
    static const std::regex kHeading(R"re((?:"#",)?"?(?:Address|Kernel Name)\b.*|[- ]+)re");
    static const std::regex kRow(
        R"re((?:"?\d+"?[\s,]+)?"?(?:0x([0-9a-f]{9,16})|([0-9a-f]{8}) ([0-9a-f]{8}))[\s,"]+(.*?)(?:[\t"].*|  +(?:-|\d[\d,.%]*)(?: .*)?)?)re");
    std::smatch parts;
    // The names of templates are too long for a regular expression.
    for (const std::string_view prefix : {"Function : ", ".text."}) {
      if (line.starts_with(prefix))
        return start_function(
            boost::trim_right_copy_if(line.substr(prefix.size()), [](char each) { return each == ':'; }));
    }
    if (line.ends_with(':') && !line.starts_with('.') && !line.starts_with('$') && !line.starts_with("Fatbin") &&
        line.find_first_of("(<") != std::string::npos)
      return start_function(line.substr(0, line.size() - 1));
    if (line.size() > kLongestLine) {
      if (line.starts_with('.') || line.ends_with(':')) return;
      fail(number, "this line is too long to be an instruction");
    }
    if (std::regex_search(line, parts, kArchitecture))
      functions_.back().architecture = architecture_ = std::stoi(parts[1]);
    PastedFunction& function = functions_.back();
    if (std::regex_match(line, parts, kPatched)) {
      function.lines.push_back({number, std::stoull(parts[1], nullptr, 16), parts[8], {}, {}, control_of(parts)});
    } else if (line.starts_with("0x") && line.find(" stall=") != std::string::npos) {
      fail(number, "this is not as `smsim patch` lists an instruction: a setting is missing or out of range");
    } else if (std::regex_match(line, parts, kRow)) {
      read_instruction(fmt::format("/*{}{}{}*/ {}", parts.str(1), parts.str(2), parts.str(3), parts.str(4)), number);
    } else if (std::regex_match(line, parts, kLabel)) {
      function.labels[parts[1]] = function.lines.size();
    } else if (!line.starts_with('#') && !std::regex_match(line, kSetting) && !std::regex_match(line, kHeading)) {
      read_instruction(line, number);
    }
  }

  void read_instruction(std::string line, int number) {
    static const std::regex kAddress(
        R"(^(?:/\*([0-9a-fA-F]{1,16})\*/|(?:0x)?([0-9a-fA-F]{4,16}):?\s+(?=[@A-Z]{2}|@!|\w\w))\s*)");
    static const std::regex kWord(R"(/\*\s*0x([0-9a-fA-F]{16})\s*\*/)");
    static const std::regex kTarget(R"(`\(([^)]*)\))");
    static const std::regex kBareTarget(R"((\bBRA\b[^;/`]*[ ,])([.$A-Za-z_][.$\w]*)\s*(;|$))");
    static const std::regex kRemarks(R"(/\*.*?\*/|\(\*.*?\*\)|#.*)");
    std::vector<PastedLine>& lines = functions_.back().lines;
    PastedLine read{number, {}, {}, {}, {}, {}};
    std::smatch parts;
    // FADD and DADD are numbers too.
    if (std::regex_search(line, parts, kAddress) && (parts[1].matched || parts[2].second[-1] == '0')) {
      read.address = std::stoull(parts[parts[1].matched ? 1 : 2], nullptr, 16);
      line = parts.suffix();
    }
    if (std::regex_search(line, parts, kWord)) read.words.push_back(std::stoull(parts[1], nullptr, 16));
    line = std::regex_replace(std::regex_replace(line, kRemarks, ""), kBareTarget, "$1`($2)$3");
    if (std::regex_search(line, parts, kTarget)) read.label = parts[1];
    line = std::regex_replace(line, kTarget, "0x0");
    const std::size_t end = line.find(';');
    read.text = boost::trim_copy(line.substr(0, end));
    if (!read.text.starts_with('.') && line.find_first_not_of("; \t", end) != std::string::npos)
      fail(number, "something follows this instruction's `;`; give each a line, and start a comment with //");
    if (read.text.empty() && !read.words.empty() && !lines.empty()) lines.back().words.push_back(read.words[0]);
    if (!read.text.empty() && !read.text.starts_with('.')) lines.push_back(std::move(read));
  }

  void start_function(std::string name) { functions_.push_back({std::move(name), architecture_}); }

  std::string name_;
  int architecture_ = 0;
  std::vector<PastedFunction> functions_{{"listing", 0}};
};

}  // namespace

sass::Program parse_pasted(std::string_view text, const std::string& name, const std::optional<std::string>& kernel) {
  PasteReader reader(name);
  reader.read(text);
  return reader.assemble(reader.choose(kernel));
}

}  // namespace smsim::explain
