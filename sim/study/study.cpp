#include "sim/study/study.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <set>

#include "sim/config/load.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/toml_file.h"

namespace smsim::study {
namespace {

namespace fs = std::filesystem;
using toml_file::as_string;
using toml_file::as_table;
using toml_file::fail;
using Entries = std::vector<std::pair<std::string, const toml::node*>>;

// toml++ sorts a table's keys, and columns should come as the user wrote them.
void sort_by_place(Entries& entries) {
  std::ranges::stable_sort(entries, std::less{}, [](const auto& entry) {
    return std::pair(entry.second->source().begin.line, entry.second->source().begin.column);
  });
}

// A table's values under their dotted keys.
Entries flatten(const toml::table& table, const std::string& prefix = "") {
  Entries entries;
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    const toml::table* inner = node.as_table();
    if (inner == nullptr || inner->empty() || inner->contains("add") || inner->contains("remove")) {
      entries.emplace_back(key, &node);
    } else {
      std::ranges::move(flatten(*inner, key + "."), std::back_inserter(entries));
    }
  }
  sort_by_place(entries);
  return entries;
}

// As --set takes it.
std::string spell(const toml::node& node, bool nested = false) {
  if (const auto* text = node.as_string()) return nested ? fmt::format("'{}'", text->get()) : text->get();
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
  if (const auto* truth = node.as_boolean()) return fmt::to_string(truth->get());
  std::vector<std::string> parts;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) parts.push_back(fmt::format("{} = {}", key.str(), spell(value, true)));
    return fmt::format("{{ {} }}", fmt::join(parts, ", "));
  }
  if (!node.is_array()) fail(node, "no parameter takes a date or a time");
  for (const toml::node& element : *node.as_array()) parts.push_back(spell(element, true));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

// A list, or one value that stands for a list of itself.
std::vector<const toml::node*> one_or_more(const toml::node& node, std::string_view what) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node*> nodes;
  for (const toml::node& element : *node.as_array()) nodes.push_back(&element);
  if (nodes.empty()) fail(node, fmt::format("`{}` is an empty list", what));
  return nodes;
}

std::vector<fs::path> matches(const fs::path& folder, const std::string& pattern) {
  if (fs::exists(folder / pattern)) return {folder / pattern};
  std::string literal;
  for (const char letter : folder.string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) literal += '\\';
    literal += letter;
  }
  glob_t found{};
  glob((fs::path(literal) / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths);
  return paths;
}

class Reader {
 public:
  Reader(std::string_view text, const fs::path& name)
      : file_(toml_file::parse(text, name.string())), path_(fs::absolute(name)), folder_(path_.parent_path()) {}

  Study read() {
    toml_file::check_format(file_, 1);
    if (const toml::node* key = file_.get("grid")) fail(*key, "this is a launch file; a study names it in `inputs`");
    toml_file::refuse_unknown_keys(file_, {"format", "title", "inputs", "gpu", "kernel", "range", "first", "cold",
                                           "warm", "compare", "baseline", "set", "axes", "paired", "variants"});
    study_.title = text("title").value_or(path_.stem());
    read_options();
    read_inputs(toml_file::require(file_, "inputs"));
    if (const toml::node* gpus = file_.get("gpu")) read_gpus(*gpus);
    for (const auto& [key, node] : entries("set")) study_.common.settings.push_back(setting(key, *node));
    if (const toml::node* variants = file_.get("variants")) read_variants(as_table(*variants, "variants"));
    for (const auto& entry : entries("axes")) read_axis({entry});
    if (const toml::node* paired = file_.get("paired")) {
      for (const toml::node* group : one_or_more(*paired, "paired")) {
        if (as_table(*group, "paired").empty()) fail(*group, "this [[paired]] has no keys");
        read_axis(flatten(*group->as_table()));
      }
    }
    read_baseline(entries("baseline"));
    auto points = static_cast<double>(study_.inputs.size());
    for (const Axis& axis : study_.axes) points *= static_cast<double>(axis.levels.size());
    if (points > static_cast<double>(limit(Limit::kPoints)))
      fail(file_, fmt::format("the study has {:.0f} points, past {}", points, limit_in_words(Limit::kPoints)));
    return study_;
  }

 private:
  std::optional<std::string> text(const char* key) const {
    const toml::node* node = file_.get(key);
    return node == nullptr ? std::nullopt : std::optional(as_string(*node, key));
  }

  Entries entries(const char* key) const {
    const toml::node* node = file_.get(key);
    return node == nullptr ? Entries{} : flatten(as_table(*node, key));
  }

  void read_options() {
    Job& job = study_.common;
    if (const toml::node* kernel = file_.get("kernel"))
      job.kernel = kernel->is_integer() ? spell(*kernel) : as_string(*kernel, "kernel");
    job.range = text("range");
    if (const toml::node* first = file_.get("first")) job.first = toml_file::as_integer(*first, "first", 1, INT32_MAX);
    job.cold = toml_file::is_set(file_, "cold");
    job.warm = toml_file::is_set(file_, "warm");
    if (job.warm && job.cold) fail(*file_.get("warm"), "give `warm` or `cold`, not both");
    if (const toml::node* compare = file_.get("compare")) {
      study_.measures.clear();
      for (const toml::node* node : one_or_more(*compare, "compare")) {
        const std::string& name = as_string(*node, "compare");
        study_.measures.push_back(toml_file::blaming(*node, [&] { return measure_named(name); }));
      }
    }
  }

  void read_inputs(const toml::node& list) {
    std::set<fs::path> seen{fs::weakly_canonical(path_)};  // "*.toml" does not mean the study itself
    for (const toml::node* node : one_or_more(list, "inputs")) {
      const std::string& pattern = as_string(*node, "inputs");
      if (pattern.find("**") != std::string::npos)
        fail(*node, "no wildcard reaches every depth; list each, as in [\"*.toml\", \"*/*.toml\"]");
      const std::vector<fs::path> paths = pattern.empty() ? std::vector<fs::path>{} : matches(folder_, pattern);
      if (paths.empty()) fail(*node, fmt::format("`{}` matches nothing in {}", pattern, folder_.string()));
      for (const fs::path& path : paths) {
        if (!seen.insert(fs::weakly_canonical(path)).second) continue;
        study_.inputs.push_back({fs::path(pattern).is_absolute() ? path : path.lexically_relative(folder_), path});
      }
    }
    if (study_.inputs.empty()) fail(list, "`inputs` matches only the study itself");
  }

  void read_gpus(const toml::node& list) {
    Axis axis{{"gpu"}, {}, 0, toml_file::place(list)};
    for (const toml::node* node : one_or_more(list, "gpu")) {
      const std::string& name = as_string(*node, "gpu");
      const bool is_file =
          !is_builtin(name) && (name.find_first_of("./") != std::string::npos || fs::is_regular_file(folder_ / name));
      const std::string gpu = is_file ? (folder_ / name).string() : name;
      axis.levels.push_back({{toml_file::blaming(*node, [&] { return load_gpu(gpu).name; })}, {}, gpu});
      if (std::ranges::count(axis.levels, axis.levels.back().cells, &Level::cells) > 1)
        fail(*node, fmt::format("two GPUs are named {}", axis.levels.back().cells[0]));
    }
    study_.axes.push_back(axis);
  }

  void read_variants(const toml::table& table) {
    Entries variants;
    for (const auto& [name, node] : table) variants.emplace_back(name.str(), &node);
    if (variants.empty()) fail(table, "[variants] names none");
    sort_by_place(variants);
    Axis axis{{"variant"}, {}, 0, toml_file::place(table)};
    for (const auto& [name, node] : variants) {
      Level& level = axis.levels.emplace_back(Level{{name}, {}});
      for (const auto& [key, value] : flatten(as_table(*node, name))) {
        level.settings.push_back(setting(key, *value));
        varied_.insert(key);
      }
    }
    study_.axes.push_back(axis);
  }

  void read_axis(const Entries& keys) {
    Axis axis{{}, {}, 0, toml_file::place(*keys[0].second)};
    for (const auto& [key, node] : keys) {
      if (!varied_.insert(key).second) fail(*node, fmt::format("`{}` is varied by another axis or a variant", key));
      const toml::array& values = toml_file::as_array(*node, key);
      if (values.empty()) fail(values, fmt::format("`{}` is an empty list", key));
      if (!axis.columns.empty() && values.size() != axis.levels.size()) {
        fail(values, fmt::format("`{}` has {} and `{}`, which it is paired with, has {}", key,
                                 counted(values.size(), "value"), axis.columns[0], axis.levels.size()));
      }
      axis.columns.push_back(key);
      axis.levels.resize(values.size());
      for (std::size_t index = 0; index < values.size(); ++index) {
        axis.levels[index].cells.push_back(spell(values[index]));
        axis.levels[index].settings.push_back(setting(key, values[index]));
      }
    }
    study_.axes.push_back(axis);
  }

  // Whether values fit together is found later, for whole designs.
  static std::string setting(const std::string& key, const toml::node& value) {
    if (key == "gpu" || key == "inputs" || key == "baseline")
      fail(value, fmt::format("`{}` goes at the top of the file, before any [table]", key));
    // Only what stands before the first = would be checked, and an axis names a plot's file.
    if (key.find('=') != std::string::npos) fail(value, fmt::format("`{}` is no key; write key = value", key));
    std::string text = key + "=" + spell(value);
    toml_file::blaming(value, [&] { check_setting(text); });
    return text;
  }

  void read_baseline(const Entries& wanted) {
    std::vector<std::string> columns;
    for (Axis& axis : study_.axes) {
      std::vector<bool> fits(axis.levels.size(), true);
      for (const auto& [key, node] : wanted) {
        const std::size_t column = std::ranges::find(axis.columns, key) - axis.columns.begin();
        if (column == axis.columns.size()) continue;
        std::vector<std::string> known;
        for (std::size_t index = 0; index < fits.size(); ++index) {
          if (fits[index]) known.push_back(axis.levels[index].cells[column]);
          if (fits[index] && lowercase(known.back()) != lowercase(spell(*node))) fits[index] = false;
        }
        axis.baseline = std::find(fits.begin(), fits.end(), true) - fits.begin();
        if (axis.baseline == fits.size())
          fail(*node, fmt::format("no point has `{}` at {}{}", key, spell(*node), suggestion(spell(*node), known)));
      }
      columns.insert(columns.end(), axis.columns.begin(), axis.columns.end());
    }
    for (const auto& [key, node] : wanted) {
      if (std::ranges::find(columns, key) == columns.end())
        fail(*node, fmt::format("the baseline names `{}`, which is no axis{}", key, suggestion(key, columns)));
    }
  }

  toml::table file_;
  fs::path path_;
  fs::path folder_;
  std::set<std::string> varied_;
  Study study_;
};

std::size_t stride_of(const std::vector<Axis>& axes, std::size_t first_faster) {
  std::size_t stride = 1;
  for (std::size_t axis = first_faster; axis < axes.size(); ++axis) stride *= axes[axis].levels.size();
  return stride;
}

}  // namespace

std::size_t Study::designs() const { return stride_of(axes, 0); }

std::size_t Study::level(std::size_t design, std::size_t axis) const {
  return design / stride_of(axes, axis + 1) % axes[axis].levels.size();
}

std::size_t Study::with_level(std::size_t design, std::size_t axis, std::size_t level) const {
  return design + (level - this->level(design, axis)) * stride_of(axes, axis + 1);
}

std::size_t Study::baseline() const {
  std::size_t design = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) design = with_level(design, axis, axes[axis].baseline);
  return design;
}

std::string Study::describe(std::size_t design) const {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].levels.size() == 1) continue;
    const Level& chosen = axes[axis].levels[level(design, axis)];
    const bool named = chosen.gpu || axes[axis].columns[0] == "variant";
    std::ranges::copy(named ? chosen.cells : chosen.settings, std::back_inserter(parts));
  }
  return parts.empty() ? "the only design" : fmt::to_string(fmt::join(parts, ", "));
}

Job Study::job(std::size_t input, std::size_t design) const {
  Job job = common;
  job.input = inputs[input].path;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Level& chosen = axes[axis].levels[level(design, axis)];
    job.settings.insert(job.settings.end(), chosen.settings.begin(), chosen.settings.end());
    if (chosen.gpu) job.gpu = chosen.gpu;
  }
  return job;
}

Study parse_study(std::string_view text, const fs::path& name) { return Reader(text, name).read(); }

Study load_study(const fs::path& path) { return parse_study(read_file(path, Limit::kText), path); }

const Measure& measure_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Measure& measure : kMeasures) {
    if (known.emplace_back(measure.name) == lowercase(name)) return measure;
  }
  throw InputError(fmt::format("designs cannot be compared by `{}`{}", name, suggestion(name, known)));
}

}  // namespace smsim::study
