#include "traces/support/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/core/demangle.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <numeric>
#include <utility>

#include "traces/support/warnings.h"

namespace smsim {
namespace {

constexpr std::size_t kLongestList = 24;
constexpr std::size_t kMostGuesses = 6;

thread_local std::vector<std::string>* collected_warnings = nullptr;
std::atomic<bool> line_open = false;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// `name` less the bracketed group that ends it, if one does.
std::string_view without_last_group(std::string_view name, char open, char close) {
  if (!name.ends_with(close)) return name;
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 0;) {
    depth += static_cast<int>(name[i] == close) - static_cast<int>(name[i] == open);
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

// The keys that have every word of `typed`, as `l1.tags.banks` has those of `l1.banks`.
std::vector<std::string> with_words_of(const std::string& typed, const std::vector<std::string>& known) {
  const auto words_of = [](const std::string& key) {
    std::vector<std::string> words;
    boost::split(words, key, boost::is_any_of("._"));
    std::ranges::sort(words);
    return words;
  };
  const std::vector<std::string> wanted = words_of(typed);
  std::vector<std::string> found;
  for (const std::string& key : known) {
    if (std::ranges::includes(words_of(lowercase(key)), wanted)) found.push_back(key);
  }
  return found;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "; there is none";
  const std::string typed = lowercase(name.substr(0, 256));
  if (known.size() > kLongestList) {
    const std::vector<std::string> alike = with_words_of(typed, known);
    if (!alike.empty() && alike.size() <= kMostGuesses)
      return fmt::format("; did you mean `{}`?", fmt::join(alike, "` or `"));
  }
  const auto distances = [&](const std::string& candidate) {
    // A name that lacks only its table or its ending is nearer than its count of edits says.
    const std::string lower = lowercase(candidate);
    const bool part = typed.size() > 1 && lower.find(typed) != std::string::npos;
    const std::size_t distance = edit_distance(typed, lower);
    return std::pair(part ? std::min<std::size_t>(distance, 2) : distance, distance);
  };
  const auto nearest = std::ranges::min_element(known, {}, distances);
  const std::size_t edits = distances(*nearest).first;
  const std::size_t letters = std::max(typed.size(), nearest->size());
  const bool far = edits >= letters || 2 * edits > std::max(letters, std::size_t{4});
  if (far && known.size() > kLongestList) return fmt::format("; none is like it, and the nearest is `{}`", *nearest);
  if (known.size() == 1 || known.size() > kLongestList) return fmt::format("; did you mean `{}`?", *nearest);
  if (far) return fmt::format("; the choices are: {}", fmt::join(known, ", "));
  return fmt::format("; did you mean `{}`? The choices are: {}", *nearest, fmt::join(known, ", "));
}

std::string demangle(const std::string& name) {
  return name.starts_with("_Z") ? boost::core::demangle(name.c_str()) : name;
}

std::string without_spacing(std::string_view name) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::string tight;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] != ' ' || (!tight.empty() && in_word(tight.back()) && at + 1 < name.size() && in_word(name[at + 1])))
      tight += name[at];
  }
  return tight;
}

bool names_symbol(std::string_view wanted, const std::string& symbol) {
  if (wanted == symbol) return true;
  const std::string tight = without_spacing(wanted);
  const std::string whole = without_spacing(demangle(symbol));
  const std::string_view function = without_last_group(whole, '(', ')');
  const std::array<std::string_view, 3> forms{whole, function, without_last_group(function, '<', '>')};
  return !tight.empty() && std::ranges::any_of(forms, [&](std::string_view form) {
    if (!form.ends_with(tight)) return false;
    form.remove_suffix(tight.size());
    return form.empty() || form.ends_with("::") || form == "void ";
  });
}

std::string short_name(const std::string& symbol) {
  std::string whole = demangle(symbol);
  if (whole == symbol) return whole;
  boost::erase_all(whole, "(anonymous namespace)::");
  std::string name;
  int depth = 0;
  for (std::size_t at = whole.starts_with("void ") ? 5 : 0; at < whole.size(); ++at) {
    if (whole[at] == '(' && depth == 0) break;
    depth += (whole[at] == '<' ? 1 : 0) - (whole[at] == '>' ? 1 : 0);
    name += whole[at];
    if (!name.ends_with("::")) continue;
    const std::size_t scope = name.substr(0, name.size() - 2).find_last_of(" <>(){}*&,:") + 1;
    if (scope < name.size() - 2) name.resize(scope);
  }
  return name;
}

std::string printable(std::string_view text) {
  std::string clean = boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
  std::ranges::replace_if(
      clean, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return clean;
}

std::string shortened(std::string_view text, std::size_t width) {
  const std::string cut = fmt::format("{:.{}}", text, width);
  return cut.size() == text.size() ? cut : fmt::format("{:.{}}...", text, width - 3);
}

std::string counted(std::uint64_t count, const char* noun, const char* plural) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : plural);
}

void print_for_kernel(std::FILE* file, std::string_view text) {
  fmt::print(file, "{}", text);
  if (file == stderr && !text.empty()) line_open = !text.ends_with('\n');
}

const char* end_of_open_line() { return line_open.exchange(false) ? "\n" : ""; }

void warn(std::string_view message) {
  if (collected_warnings == nullptr) return fmt::print(stderr, "{}smsim: warning: {}\n", end_of_open_line(), message);
  collected_warnings->emplace_back(message);
}

WarningCollector::WarningCollector(std::vector<std::string>& list) : outer_(std::exchange(collected_warnings, &list)) {}

WarningCollector::~WarningCollector() { collected_warnings = outer_; }

}  // namespace smsim
