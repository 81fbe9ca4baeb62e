#include "validate/runner/measurements.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/json_file.h"

namespace smsim::validate {
namespace {

namespace json = boost::json;

constexpr int kFormat = 1;

// Leaves `into` as it is where the key is absent.
template <class T>
void read(const json::value& from, const char* key, T& into) {
  const json::value* value = from.as_object().if_contains(key);
  if (value == nullptr) return;
  try {
    into = json::value_to<T>(*value);
  } catch (const boost::system::system_error&) {
    throw InputError(fmt::format("`{}` has the wrong type", key));
  }
}

Output read_output(const json::value& from) {
  Output output;
  std::string type;
  read(from, "type", type);
  const auto* known = std::ranges::find(kElementTypes, type, &ElementType::name);
  if (known == kElementTypes.end()) throw InputError(fmt::format("an output has the unknown type `{}`", type));
  output.type = known;
  read(from, "sha256", output.sha256);
  read(from, "repeatable", output.repeatable);
  read(from, "finite", output.finite);
  read(from, "sample_indices", output.sample_indices);
  read(from, "sample_bits", output.sample_bits);
  if (output.sample_indices.size() != output.sample_bits.size())
    throw InputError("`sample_indices` and `sample_bits` differ in length");
  return output;
}

Measurement read_launch(const json::value& from) {
  Measurement launch;
  read(from, "error", launch.error);
  if (const json::value* outputs = from.as_object().if_contains("outputs")) {
    for (const auto& entry : outputs->as_object()) launch.outputs[entry.key()] = read_output(entry.value());
  }
  read(from, "metrics", launch.metrics);
  for (const auto& [name, value] : launch.metrics) {
    // The clocks' figure is less an empty kernel's, so noise can take it below zero.
    if (!std::isfinite(value) || (value < 0 && name != kClockedCycles))
      throw InputError(fmt::format("`{}` is {}", name, value));
  }
  read(from, "active_cycles_by_run", launch.active_cycles_by_run);
  read(from, "clocked_cycles_by_run", launch.clocked_cycles_by_run);
  read(from, "kept", launch.kept);
  return launch;
}

// Whole numbers stay legible: the serialiser would write 1500.0 as 1.5E3.
json::value number(double value) {
  const bool whole = std::abs(value) < 0x1p63 && std::trunc(value) == value;
  return whole ? json::value(static_cast<std::int64_t>(value)) : json::value(value);
}

json::object describe(const Figures& figures) {
  json::object object;
  for (const auto& [name, value] : figures) object[name] = number(value);
  return object;
}

json::object describe(const Measurement& launch) {
  if (!launch.error.empty()) return {{"error", launch.error}};
  json::object outputs;
  for (const auto& [name, output] : launch.outputs) {
    outputs[name] = {{"type", output.type->name},
                     {"sha256", output.sha256},
                     {"repeatable", output.repeatable},
                     {"finite", output.finite},
                     {"sample_indices", json::value_from(output.sample_indices)},
                     {"sample_bits", json::value_from(output.sample_bits)}};
  }
  json::object object{{"outputs", std::move(outputs)}, {"metrics", describe(launch.metrics)}};
  const auto add_runs = [&](const char* key, const std::vector<double>& runs) {
    if (!runs.empty()) std::ranges::transform(runs, std::back_inserter(object[key].emplace_array()), number);
  };
  add_runs("active_cycles_by_run", launch.active_cycles_by_run);
  add_runs("clocked_cycles_by_run", launch.clocked_cycles_by_run);
  if (!launch.kept.empty()) object["kept"] = json::value_from(launch.kept);
  return object;
}

}  // namespace

Measurements read_measurements(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  std::string place = path.string();
  try {
    const json::value file = parse_json(text);
    int format = 1;
    read(file, "format", format);
    if (format > kFormat) throw InputError(fmt::format("it has format {}, which needs a newer smsim", format));
    Measurements measurements;
    read(file, "gpu", measurements.gpu);
    read(file, "device", measurements.device);
    if (!file.as_object().contains("launches")) throw InputError("it has no `launches`");
    for (const auto& entry : file.at("launches").as_object()) {
      place = fmt::format("{}: launch `{}`", path.string(), entry.key_c_str());
      measurements.launches[entry.key()] = read_launch(entry.value());
    }
    return measurements;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}; if it is damaged, copy or measure it again", place, error.what()));
  } catch (const boost::system::system_error& error) {
    throw InputError(fmt::format("{}: not what `smsim measure` writes: {}", place, error.code().message()));
  } catch (const std::invalid_argument&) {
    throw InputError(fmt::format("{}: not what `smsim measure` writes: an object is missing", place));
  }
}

std::string to_json(const Measurements& measurements) {
  // A line for each launch, so that measuring one again changes one line.
  std::string text =
      fmt::format(R"({{"format": {}, "gpu": {}, "device": {}, "launches": {{)", kFormat,
                  json::serialize(json::string(measurements.gpu)), json::serialize(describe(measurements.device)));
  const char* separator = "\n";
  for (const auto& [name, launch] : measurements.launches) {
    text += fmt::format("{}{}: {}", std::exchange(separator, ",\n"), json::serialize(json::string(name)),
                        json::serialize(describe(launch)));
  }
  return text + "\n}}\n";
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at(values.size() / 2) + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace smsim::validate
