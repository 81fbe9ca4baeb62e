#include "sim/config/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sim/config/builtin.h"
#include "sim/config/loader.h"
#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/text.h"
#include "traces/support/toml_file.h"

namespace smsim {
namespace {

template <class T>
std::string spell(const T& value) {
  return fmt::to_string(value);
}

std::string spell(const std::string& value) { return toml_file::quote(value); }

template <class T>
std::string spell(const std::vector<T>& values) {
  std::string text;
  for (const T& value : values) text += (text.empty() ? "" : ", ") + spell(value);
  return "[" + text + "]";
}

std::string allowed_values(const Parameter& parameter) {
  if (!parameter.choices.empty()) return fmt::format(" Choices: {}.", fmt::join(parameter.choices, ", "));
  if (parameter.range.least == parameter.range.most) return "";
  return fmt::format(" Range: {} to {}{}{}.", parameter.range.least, parameter.range.most,
                     parameter.unit.empty() ? "" : " ", parameter.unit);
}

std::string describe(const Parameter& parameter, std::string_view name, const ValueSource& source,
                     const std::string& gpu) {
  std::string value = std::visit([](const auto* field) { return spell(*field); }, parameter.field);
  if (!source.kind.empty()) {
    // A copy of the file under another name must not claim the measurement.
    const bool named = source.gpu != gpu || source.kind == "measured";
    value = fmt::format("{{ value = {}, {} = {}{} }}", value, source.kind, spell(source.detail),
                        named ? ", of = " + spell(source.gpu) : "");
  }
  return fmt::format("\n# {}{}\n{} = {}\n", parameter.help, allowed_values(parameter), name, value);
}

bool is_base(const BuiltinConfig& builtin) { return std::string_view(builtin.name).starts_with("base/"); }

}  // namespace

GpuConfig load_gpu(std::string_view name_or_file, std::span<const std::string> settings) {
  return ConfigLoader(name_or_file, settings).config();
}

std::string describe_gpu(std::string_view name_or_file, std::span<const std::string> settings) {
  const ConfigLoader loader(name_or_file, settings);
  std::vector<std::pair<std::string, std::string>> tables{{"", "format = 1\n"}};
  if (!loader.base().empty()) {
    tables[0].second += fmt::format(
        "# Supplies whatever this file leaves out, such as the parameters of a later smsim.\nextends = {}\n",
        spell(loader.base()));
  }
  for (const Parameter& parameter : loader.parameters()) {
    const std::size_t name = parameter.key.rfind('.') + 1;  // 0 where there is no dot
    const std::string header = name == 0 ? "" : fmt::format("\n[{}]\n", parameter.key.substr(0, name - 1));
    auto table = std::ranges::find(tables, header, [](const auto& entry) { return entry.first; });
    if (table == tables.end()) table = tables.emplace(table, header, "");
    table->second += describe(parameter, parameter.key.substr(name), loader.source(parameter), loader.config().name);
  }
  std::string text;
  for (const auto& [header, body] : tables) text += header + body;
  return text;
}

std::string builtin_gpu_of(std::string_view name_or_file) {
  return std::filesystem::path(ConfigLoader(name_or_file, {}).base()).filename();
}

std::string hash_of(GpuConfig config) {
  Parameters parameters;
  config.declare(parameters);
  std::string values;
  for (const Parameter& parameter : parameters.all())
    std::visit([&](const auto* field) { values += fmt::format("{}\n", *field); }, parameter.field);
  return content_hash(values);
}

void check_setting(const std::string& setting) { ConfigLoader::check_setting(setting); }

std::vector<std::string> builtin_gpus() {
  std::vector<std::string> names;
  for (const BuiltinConfig& builtin : builtin_configs()) {
    if (!is_base(builtin)) names.emplace_back(builtin.name);
  }
  return names;
}

bool is_builtin(std::string_view name) {
  return std::ranges::count(builtin_configs(), lowercase(name), &BuiltinConfig::name) != 0;
}

std::string default_gpu(int architecture) {
  static const auto kArchitectures = [] {
    std::vector<std::pair<const char*, std::optional<int>>> all;
    for (const BuiltinConfig& builtin : builtin_configs()) {
      if (is_base(builtin)) continue;
      all.emplace_back(builtin.name,
                       toml_file::parse(builtin.text, builtin.name)["architecture"]["value"].value<int>());
    }
    return all;
  }();
  std::vector<std::string> others;
  for (const auto& [name, own] : kArchitectures) {
    if (own == architecture) return name;
    if (own) others.push_back(fmt::format("{} (sm_{})", name, *own));
  }
  throw InputError(fmt::format(
      "the code is for sm_{}, and the built-in GPUs are {}; compile it for one of those, or choose with --gpu",
      architecture, fmt::join(others, ", ")));
}

}  // namespace smsim
