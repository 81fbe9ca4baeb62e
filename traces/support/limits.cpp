#include "traces/support/limits.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

constexpr const char* kLimitsVariable = "SMSIM_LIMITS";

struct LimitRow {
  std::string_view name;
  const char* unit;
  std::uint64_t value;
  double most;

  int shift() const { return name.ends_with("_mib") ? 20 : 0; }
};

// In the order of Limit.
auto limit_rows(const std::string& settings) {
  static const std::uint64_t kInstalled = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  std::array<LimitRow, 8> rows{{{"instructions", "warp instructions", 20'000'000'000, 1e18},
                                {"memory_mib", "MiB", kInstalled >> 20, 1e9},
                                {"local_mib", "MiB", 512, 1e9},
                                {"file_mib", "MiB", 1024, 1e9},
                                {"text_mib", "MiB", 16, 1e9},
                                {"code", "instructions", 1 << 20, 1e8},
                                {"extends", "files", 32, 1000},
                                {"points", "points", 100'000, 1e9}}};
  std::istringstream list(settings);
  for (std::string setting; std::getline(list >> std::ws, setting, ',');) {
    if (setting.empty()) continue;
    const std::string name = setting.substr(0, setting.find('='));
    const auto row = std::ranges::find(rows, name, &LimitRow::name);
    if (row == rows.end()) {
      std::vector<std::string> known;
      for (const LimitRow& each : rows) known.emplace_back(each.name);
      throw InputError(fmt::format("no limit is named `{}`{}", name, suggestion(name, known)));
    }
    double value = 0;
    const char* const end = setting.data() + setting.size();
    const char* const stop = std::from_chars(std::min(&setting[name.size()] + 1, &setting.back() + 1), end, value).ptr;
    if (stop != end || !(value >= 1 && value <= row->most) || value != std::floor(value))
      throw InputError(
          fmt::format("the limit `{}` needs {}=N, a whole number from 1 to {:g}", setting, name, row->most));
    row->value = static_cast<std::uint64_t>(value);
  }
  return rows;
}

LimitRow row_of(Limit which) { return limit_rows(limits_as_set())[static_cast<int>(which)]; }

}  // namespace

std::uint64_t limit(Limit which) {
  const LimitRow row = row_of(which);
  return row.value << row.shift();
}

std::string limit_in_words(Limit which) {
  const LimitRow row = row_of(which);
  return fmt::format("the limit of {} {}, which --limit {}=N raises", fmt::group_digits(row.value), row.unit, row.name);
}

void set_limits(std::string_view settings) {
  const std::string all = fmt::format("{},{}", limits_as_set(), settings);
  limit_rows(all);
  if (!settings.empty()) setenv(kLimitsVariable, all.c_str(), 1);
}

std::string limits_as_set() {
  const char* const settings = std::getenv(kLimitsVariable);
  return settings != nullptr ? settings : "";
}

}  // namespace smsim
