#include "sim/config/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <iterator>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>

#include "sim/config/builtin.h"
#include "sim/config/load.h"
#include "traces/support/error.h"
#include "traces/support/limits.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;
using toml_file::fail;

void check_range(const toml::node& node, const Parameter& parameter, double value) {
  if (value >= parameter.range.least && value <= parameter.range.most) return;
  fail(node, fmt::format("`{}` is {}, outside its range of {} to {}{}{}", parameter.key, value, parameter.range.least,
                         parameter.range.most, parameter.unit.empty() ? "" : " ", parameter.unit));
}

void read(const toml::node& node, const Parameter& parameter, int& field) {
  const std::int64_t value = toml_file::as_integer(node, parameter.key);
  check_range(node, parameter, static_cast<double>(value));
  field = static_cast<int>(value);
}

void read(const toml::node& node, const Parameter& parameter, double& field) {
  field = toml_file::as_number(node, parameter.key);
  check_range(node, parameter, field);
}

void read(const toml::node& node, const Parameter& parameter, bool& field) {
  field = toml_file::as_bool(node, parameter.key);
}

void read(const toml::node& node, const Parameter& parameter, std::string& field) {
  field = parameter.choices.empty() ? toml_file::as_string(node, parameter.key)
                                    : parameter.choices[toml_file::as_choice(node, parameter.key, parameter.choices)];
  if (parameter.key.ends_with("opcodes")) boost::to_upper(field);
}

template <class T>
void read(const toml::node& node, const Parameter& parameter, std::vector<T>& field) {
  field.clear();
  for (const toml::node& element : toml_file::as_array(node, parameter.key))
    read(element, parameter, field.emplace_back());
}

ValueSource source_of(const toml::table& sourced, const std::string& gpu) {
  toml_file::refuse_unknown_keys(sourced, {"value", "add", "remove", "measured", "published", "assumed", "of"});
  const toml::node* const of = sourced.get("of");
  ValueSource source{"", "", of == nullptr ? gpu : toml_file::as_string(*of, "of")};
  for (const char* kind : {"measured", "published", "assumed"}) {
    const toml::node* const detail = sourced.get(kind);
    if (detail == nullptr) continue;
    if (!source.kind.empty()) fail(sourced, "a value has one source: `measured`, `published` or `assumed`");
    source.kind = kind;
    source.detail = toml_file::as_string(*detail, kind);
  }
  return source;
}

// Changes the inherited list, so that what is later added to that reaches this GPU too.
void edit_list(const toml::table& edit, const Parameter& parameter) {
  auto* const* const list = std::get_if<std::vector<std::string>*>(&parameter.field);
  if (list == nullptr)
    fail(edit, fmt::format("`add` and `remove` change lists of names, and `{}` is none", parameter.key));
  if (edit.contains("value")) fail(edit, "give the whole `value`, or `add` and `remove`, but not both");
  std::vector<std::string> names;
  if (const toml::node* const removed = edit.get("remove")) read(*removed, parameter, names);
  for (const std::string& name : names) {
    if (std::erase(**list, name) == 0)
      fail(edit, fmt::format("`{}` has no {} to remove{}", parameter.key, name, suggestion(name, **list)));
  }
  if (const toml::node* const added = edit.get("add")) {
    read(*added, parameter, names);
    (*list)->insert((*list)->end(), names.begin(), names.end());
  }
}

// A shell takes the quotes off a string, and a list may be typed without its brackets.
std::string as_toml(std::string value, const Parameter::Field& field) {
  if (value.starts_with('{')) return value;
  if (value.find_first_of("\"'") == std::string::npos) {
    if (std::holds_alternative<std::string*>(field)) return fmt::format("'{}'", value);
    if (std::holds_alternative<std::vector<std::string>*>(field)) {
      std::istringstream words(boost::trim_copy_if(value, [](char c) { return c == '[' || c == ']'; }));
      value.clear();
      for (std::string word; std::getline(words, word, ',');) value += fmt::format("'{}',", boost::trim_copy(word));
    }
  }
  if (std::holds_alternative<bool*>(field)) return lowercase(value);
  const bool list =
      std::holds_alternative<std::vector<int>*>(field) || std::holds_alternative<std::vector<std::string>*>(field);
  return list && !value.starts_with('[') ? fmt::format("[{}]", value) : value;
}

}  // namespace

ConfigLoader::ConfigLoader(std::string_view name_or_file, std::span<const std::string> settings) : ConfigLoader() {
  if (const ConfigLoader* const builtin = loaded_builtin(name_or_file)) {
    config_ = builtin->config_;
    sources_ = builtin->sources_;
    architectures_ = builtin->architectures_;
    base_ = builtin->base_;
  } else {
    load(name_or_file);
  }
  for (const std::string& setting : settings) apply_setting(setting);
  for (const Parameter& parameter : parameters()) {
    if (sources_.contains(parameter.key)) continue;
    throw InputError(fmt::format(
        "{} gives no value for `{}`; set it, or start from a built-in GPU with a first line such as extends = \"h100\"",
        name_or_file, parameter.key));
  }
  config_.check();
  place_sources();
  judge_sources();
}

void ConfigLoader::load(std::string_view name_or_file) {
  const toml::table file = open(name_or_file, {});
  config_.name = base_.empty() ? printable(fs::path(name_or_file).stem().string()) : base_;
  apply_file(file, 0);
}

// A sweep would otherwise spend longer on parsing them than on its small kernels.
const ConfigLoader* ConfigLoader::loaded_builtin(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<ConfigLoader>> loaded;
  const std::string key = lowercase(name);
  if (std::ranges::none_of(builtin_configs(), [&](const BuiltinConfig& each) { return key == each.name; }))
    return nullptr;
  const std::scoped_lock lock(mutex);
  if (!loaded.contains(key)) {
    std::unique_ptr<ConfigLoader> loader(new ConfigLoader);
    loader->load(key);
    loaded[key] = std::move(loader);
  }
  return loaded[key].get();
}

void ConfigLoader::check_setting(const std::string& setting) {
  // What can be removed from a list depends on the GPU.
  if (setting.find("remove") == std::string::npos) ConfigLoader().apply_setting(setting);
}

toml::table ConfigLoader::open(std::string_view name, const fs::path& folder) {
  for (const BuiltinConfig& builtin : builtin_configs()) {
    if (lowercase(name) != builtin.name) continue;
    if (base_.empty()) base_ = builtin.name;
    return toml_file::parse(builtin.text, fmt::format("configs/{}.toml", builtin.name));
  }
  if (name.find_first_of("./") == std::string_view::npos && !fs::is_regular_file(folder / name)) {
    const std::string file = fmt::format("{}.toml", name);
    throw InputError(
        fmt::format("no GPU is named `{}`{}", name,
                    suggestion(name, fs::is_regular_file(folder / file) ? std::vector{file} : builtin_gpus())));
  }
  return toml_file::load(folder / name);
}

void ConfigLoader::apply_file(const toml::table& file, int depth) {
  toml_file::check_format(file, 1);
  if (const toml::node* extends = file.get("extends")) {
    if (depth == static_cast<int>(limit(Limit::kExtends)))
      fail(*extends, "`extends` goes round in a circle, or past " + limit_in_words(Limit::kExtends));
    const std::string& name = toml_file::as_string(*extends, "extends");
    const fs::path folder = fs::path(*file.source().path).parent_path();
    apply_file(toml_file::blaming(*extends, [&] { return open(name, folder); }), depth + 1);
  }
  const std::string gpu = fs::path(*file.source().path).stem().string();
  for (const auto& [key, node] : file) {
    if (key != "format" && key != "extends") apply(std::string(key.str()), node, gpu);
  }
  architectures_[gpu] = config_.architecture;
  place_sources();
}

void ConfigLoader::place_sources() {
  for (auto& [key, source] : sources_) {
    if (source.architecture == 0) source.architecture = architectures_[source.gpu];
  }
}

// What is known of one generation is only an assumption about another.
void ConfigLoader::judge_sources() {
  std::set<std::string> measured_on;
  std::size_t measured = 0;
  std::size_t timing = 0;
  for (auto& [key, source] : sources_) {
    if (source.architecture != config_.architecture && (source.kind == "measured" || source.kind == "published")) {
      const char* const preposition = source.kind == "measured" ? "on" : "for";
      source = {"assumed", fmt::format("as {} {} the {}", source.kind, preposition, source.gpu), config_.name};
    }
    if (key.starts_with("energy.")) {
      config_.energy.fitted |= source.kind == "measured";
      continue;
    }
    ++timing;
    if (source.kind != "measured") continue;
    ++measured;
    measured_on.insert(source.gpu);
  }
  // `smsim calibrate` determines over a quarter on any GPU.
  if (5 * measured > timing) config_.calibrated_on.assign(measured_on.begin(), measured_on.end());
}

void ConfigLoader::apply(const std::string& key, const toml::node& node, const std::string& gpu) {
  const toml::table* table = node.as_table();
  if (const Parameter* parameter = find(key)) {
    sources_[key] = table != nullptr ? source_of(*table, gpu) : ValueSource{};
    if (table != nullptr && (table->contains("add") || table->contains("remove"))) return edit_list(*table, *parameter);
    const toml::node& value = table != nullptr ? toml_file::require(*table, "value") : node;
    std::visit([&](auto* field) { read(value, *parameter, *field); }, parameter->field);
    return;
  }
  const bool section =
      std::ranges::any_of(parameters(), [&](const Parameter& p) { return p.key.starts_with(key + "."); });
  if (table == nullptr || (!section && (table->empty() || table->contains("value")))) fail(node, unknown_key(key));
  for (const auto& [name, child] : *table) apply(fmt::format("{}.{}", key, name.str()), child, gpu);
}

void ConfigLoader::apply_setting(const std::string& setting) {
  const std::string flag = "--set " + setting;
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) throw InputError(flag + ": write KEY=VALUE, as in --set sm_count=66");
  const std::string key = boost::trim_copy(setting.substr(0, equals));
  const Parameter* parameter = find(key);
  if (parameter == nullptr) throw InputError(fmt::format("{}: {}", flag, unknown_key(key)));
  toml::table parsed;
  try {
    parsed = toml::parse("value = " + as_toml(boost::trim_copy(setting.substr(equals + 1)), parameter->field), flag);
  } catch (const toml::parse_error&) {
    parsed.clear();
  }
  if (parsed.size() != 1)
    throw InputError(fmt::format("{}: that is no value for `{}`; `smsim config` shows what each key takes", flag, key));
  apply(key, *parsed.get("value"), config_.name);
}

const Parameter* ConfigLoader::find(std::string_view key) const {
  const auto found = std::ranges::find(parameters(), key, &Parameter::key);
  return found == parameters().end() ? nullptr : &*found;
}

std::string ConfigLoader::unknown_key(std::string_view key) const {
  if (key.ends_with(".extends") || key.ends_with(".format"))
    return "`extends` and `format` go at the top of the file, before any [table]";
  std::vector<std::string> known{"extends"};
  std::ranges::transform(parameters(), std::back_inserter(known), &Parameter::key);
  return fmt::format("unknown key `{}`{}", key, suggestion(key, known));
}

}  // namespace smsim
