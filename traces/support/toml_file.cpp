#include "traces/support/toml_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "traces/support/encoding.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim::toml_file {
namespace {

// toml++ limits how deep brackets go, but not dotted keys, and recurses through both.
void check_nesting(std::string_view text, const std::string& name) {
  constexpr int kDeepestKey = 256;
  int line = 1;
  int depth = 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const char letter = text[at - 1];
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == '=' || letter == ',') depth = 0;
    if (letter == '.' && text[at] != '.' && ++depth == kDeepestKey)
      throw InputError(fmt::format("{}:{}: no key has {} parts; remove this one", name, line, kDeepestKey));
  }
}

template <class T>
const auto& as(const toml::node& node, std::string_view what, const char* expected) {
  const auto* value = node.as<T>();
  if (value == nullptr)
    fail(node, fmt::format("`{}` must be {}{}", what, expected, node.is_string() ? ", not text in quotes" : ""));
  return *value;
}

}  // namespace

toml::table parse(std::string_view text, const std::string& name) {
  if (text.starts_with("\177ELF"))
    throw InputError(fmt::format("{} is compiled code, and not TOML; `smsim exec` runs a whole program", name));
  text = as_utf8(text, name);
  check_nesting(text, name);
  try {
    return toml::parse(text, name);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: not valid TOML: {}", name, error.source().begin.line, error.description()));
  }
}

toml::table load(const std::filesystem::path& path) { return parse(read_file(path, Limit::kText), path.string()); }

std::string quote(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

std::string place(const toml::node& node) {
  const toml::source_region& source = node.source();
  const std::string file = source.path ? *source.path : "";
  return file.starts_with("--") ? file : fmt::format("{}:{}", file, source.begin.line);  // a flag has no lines
}

void fail(const toml::node& node, std::string_view message) {
  throw InputError(fmt::format("{}: {}", place(node), message));
}

void check_format(const toml::table& file, int newest) {
  const toml::node* format = file.get("format");
  if (format != nullptr && as_integer(*format, "format", 1) > newest) {
    fail(*format, fmt::format("this smsim reads up to format {}; the file needs a newer one", newest));
  }
}

void refuse_unknown_keys(const toml::table& table, const std::vector<std::string>& known) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(known, key.str()) == known.end()) {
      fail(value, fmt::format("unknown key `{}`{}", key.str(), suggestion(key.str(), known)));
    }
  }
}

const toml::node& require(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node == nullptr) fail(table, fmt::format("the key `{}` is missing", key));
  return *node;
}

const toml::table& as_table(const toml::node& node, std::string_view what) {
  return as<toml::table>(node, what, "a table, such as { key = value }");
}

const toml::array& as_array(const toml::node& node, std::string_view what) {
  return as<toml::array>(node, what, "a list in square brackets");
}

const std::string& as_string(const toml::node& node, std::string_view what) {
  return as<std::string>(node, what, "a string in quotes").get();
}

bool as_bool(const toml::node& node, std::string_view what) { return as<bool>(node, what, "true or false").get(); }

bool is_set(const toml::table& table, const char* key) { return table.contains(key) && as_bool(*table.get(key), key); }

double as_number(const toml::node& node, std::string_view what) {
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  return as<double>(node, what, "a number").get();
}

std::int64_t as_integer(const toml::node& node, std::string_view what, std::int64_t least, std::int64_t most) {
  const double real = node.is_floating_point() ? node.as_floating_point()->get() : NAN;
  const bool whole = std::trunc(real) == real && std::abs(real) < 0x1p63;
  const std::int64_t value =
      whole ? static_cast<std::int64_t>(real) : as<std::int64_t>(node, what, "a whole number").get();
  if (value < least || value > most) {
    fail(node, fmt::format("`{}` is {}, outside its range of {} to {}", what, value, least, most));
  }
  return value;
}

std::size_t as_choice(const toml::node& node, std::string_view what, const std::vector<std::string>& choices) {
  const std::string& name = as_string(node, what);
  const auto found = std::ranges::find(choices, lowercase(name), lowercase);
  if (found == choices.end()) fail(node, fmt::format("`{}` cannot be `{}`{}", what, name, suggestion(name, choices)));
  return found - choices.begin();
}

}  // namespace smsim::toml_file
