#include "sim/cli/command_line.h"

#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <charconv>
#include <sstream>
#include <utility>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {

namespace options = boost::program_options;

namespace {

template <class Number>
std::optional<Number> number_of(const CommandLine& line, const char* name, const char* kind, Number least,
                                Number most) {
  const auto text = line.value(name);
  if (!text) return std::nullopt;
  Number number{};
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, number);
  if (stop != end || error != std::errc{} || !(number >= least && number <= most))
    line.fail(fmt::format("--{} takes a {} from {} to {}, not `{}`", name, kind, least, most, *text));
  return number;
}

}  // namespace

struct CommandLine::Parser {
  options::options_description flags{"Flags", 100};
  options::variables_map values;
};

CommandLine::CommandLine(std::string command) : command_(std::move(command)), parser_(std::make_unique<Parser>()) {
  add_switch("help,h", "show this page");
  add_repeated("limit", "NAME=N", "change a limit on the input, such as instructions=1e11; may be repeated");
}

CommandLine::~CommandLine() = default;

void CommandLine::add_switch(const char* name, const char* help) { parser_->flags.add_options()(name, help); }

void CommandLine::add_value(const char* name, const char* placeholder, const char* help) {
  parser_->flags.add_options()(name, options::value<std::string>()->value_name(placeholder), help);
}

void CommandLine::add_repeated(const char* name, const char* placeholder, const char* help) {
  parser_->flags.add_options()(name, options::value<std::vector<std::string>>()->value_name(placeholder), help);
}

void CommandLine::parse(const std::vector<std::string>& arguments) {
  // An abbreviation that works today would stop working when a flag is added.
  constexpr int kStyle = options::command_line_style::default_style & ~options::command_line_style::allow_guessing;
  try {
    const options::parsed_options parsed =
        options::command_line_parser(arguments).options(parser_->flags).style(kStyle).run();
    options::store(parsed, parser_->values);
    for (const options::option& option : parsed.options) {
      const bool flag = option.position_key < 0;
      if (flag && !option.value.empty() && (option.value[0].empty() || option.value[0].starts_with("--"))) {
        fail(fmt::format("--{} needs a value", option.string_key));
      }
      if (flag) continue;
      if (operand_ && !many_operands_) fail(fmt::format("`{}` is one argument too many", option.value.at(0)));
      operands_.push_back(option.value.at(0));
      operand_ = operands_.front();
    }
  } catch (const options::unknown_option& error) {
    std::vector<std::string> known;
    for (const auto& flag : parser_->flags.options()) known.push_back(fmt::format("--{}", flag->long_name()));
    fail(fmt::format("`{}` has no flag {}{}", command_, error.get_option_name(),
                     suggestion(error.get_option_name(), known)));
  } catch (const options::error& error) {
    fail(error.what());
  }
}

void CommandLine::fail(const std::string& message) const {
  throw InputError(fmt::format("{}\nSee `smsim {} --help`.", message, command_));
}

bool CommandLine::has(const char* name) const { return parser_->values.count(name) != 0; }

std::optional<std::string> CommandLine::value(const char* name) const {
  return has(name) ? std::optional(parser_->values[name].as<std::string>()) : std::nullopt;
}

std::vector<std::string> CommandLine::repeated(const char* name) const {
  return has(name) ? parser_->values[name].as<std::vector<std::string>>() : std::vector<std::string>{};
}

std::optional<double> CommandLine::number(const char* name, double least, double most) const {
  return number_of(*this, name, "number", least, most);
}

std::optional<int> CommandLine::whole_number(const char* name, int least, int most) const {
  return number_of(*this, name, "whole number", least, most);
}

std::string CommandLine::describe_flags() const {
  std::ostringstream text;
  text << parser_->flags;
  return text.str();
}

}  // namespace smsim
