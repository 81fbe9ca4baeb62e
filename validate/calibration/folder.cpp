#include "validate/calibration/folder.h"

#include <fmt/core.h>

#include <span>

#include "traces/launch/compiler.h"
#include "traces/support/error.h"
#include "validate/calibration/readings.h"
#include "validate/patch/patch.h"

namespace smsim::calibration {
namespace {

namespace fs = std::filesystem;
using validate::Measurements;

// Each batch starts a process, and an interruption loses one.
constexpr std::size_t kBatch = 24;

Measurements measured_so_far(const fs::path& folder, const validate::MeasureOptions& options) {
  Measurements gpu = validate::identify_gpu(options);
  if (!fs::exists(folder / kMeasuredFile)) return gpu;
  Measurements earlier = validate::read_measurements(folder / kMeasuredFile);
  if (earlier.gpu != gpu.gpu || earlier.device != gpu.device) {
    throw InputError(
        fmt::format("{} holds measurements of another GPU (\"{}\"; this is \"{}\"); delete it, name another folder, or "
                    "add --fit-only",
                    folder.string(), earlier.gpu, gpu.gpu));
  }
  return earlier;
}

std::vector<const Benchmark*> still_to_run(const Benchmarks& benchmarks, const Measurements& all, bool counters) {
  const Readings readings(benchmarks, all);
  std::vector<const Benchmark*> left;
  for (const auto& [name, benchmark] : benchmarks) {
    if (readings.runs_of(name).empty() || readings.impossibility(benchmark) ||
        (counters && benchmark.counters && !all.launches.at(name).has_counters()))
      left.push_back(&benchmark);
  }
  return left;
}

}  // namespace

Benchmarks prepare_folder(const fs::path& folder, const fs::path& suite, const Figures& device,
                          const Workforce& workforce) {
  const int architecture = architecture_of(device);
  if (architecture < kOldestArchitecture) {
    throw InputError(
        fmt::format("the benchmarks need sm_{} or later, and this GPU is sm_{}", kOldestArchitecture, architecture));
  }
  const std::string table = read_file(suite / kBenchmarksFile);
  if (!fs::exists(folder / kBenchmarksFile)) {
    make_folder(folder);
    write_file(folder / kBenchmarksFile, table);
  } else if (read_file(folder / kBenchmarksFile) != table) {
    throw InputError(fmt::format(
        "{} was begun with other benchmarks; delete it, name another folder, or add --fit-only", folder.string()));
  }
  Benchmarks benchmarks = read_benchmarks(folder / kBenchmarksFile, device);
  std::vector<std::string> missing;
  for (const auto& entry : benchmarks) {
    const std::string& file = entry.second.file;
    if (!fs::exists(folder / (file + ".cubin")) && std::ranges::find(missing, file) == missing.end())
      missing.push_back(file);
  }
  workforce.for_each("compiling", missing, [&](const std::string& file) {
    write_file(folder / (file + ".cubin"), compile({suite / (file + ".cu"), suite, {}, architecture}));
  });
  return benchmarks;
}

LaunchFiles::LaunchFiles(fs::path folder) : folder_(std::move(folder)) { make_folder(place_.path()); }

fs::path LaunchFiles::write(const Benchmark& benchmark) const {
  const fs::path original = folder_ / (benchmark.file + ".cubin");
  std::string image = read_file(original);
  const sass::Cubin cubin(image, original.string());
  const std::uint32_t kernel = cubin.find_symbol(benchmark.kernel, sass::Symbol::Kind::kKernel);
  if (!benchmark.patch.empty()) image = patch::apply_edits(cubin, kernel, patch::parse_edits(benchmark.patch)).image;
  write_file(place_.path() / (benchmark.name + ".cubin"), image);
  fs::path path = place_.path() / (benchmark.name + ".toml");
  write_file(path, fmt::format("cubin = \"{}.cubin\"\n{}", benchmark.name, benchmark.launch));
  return path;
}

void measure_into(const fs::path& folder, const fs::path& suite, const validate::MeasureOptions& options,
                  const Workforce& workforce) {
  Measurements all = measured_so_far(folder, options);
  make_folder(folder);
  write_file(folder / kMeasuredFile, validate::to_json(all));  // claims the folder's cubins for this GPU
  const Benchmarks benchmarks = prepare_folder(folder, suite, all.device, workforce);
  std::vector<const Benchmark*> left = still_to_run(benchmarks, all, options.counters);
  const LaunchFiles files(folder);
  std::size_t done = benchmarks.size() - left.size();

  const auto run = [&](std::span<const Benchmark* const> group, bool counters) {
    validate::MeasureOptions batch_options = options;
    batch_options.counters = counters;
    batch_options.keep = {kStampsBuffer};
    if (counters) {
      batch_options.extra_metrics = {"gpc__cycles_elapsed.sum", "gpc__cycles_elapsed.avg", "lts__cycles_elapsed.sum",
                                     "lts__cycles_elapsed.avg"};
    }
    while (!group.empty()) {
      workforce.progress("measuring", static_cast<double>(done) / static_cast<double>(benchmarks.size()));
      const auto batch = group.first(std::min(kBatch, group.size()));
      group = group.subspan(batch.size());
      std::vector<fs::path> launches;
      for (const Benchmark* benchmark : batch) launches.push_back(files.write(*benchmark));
      for (auto& [name, result] : validate::measure(launches, batch_options).launches) {
        condense(benchmarks.at(name), result);
        all.launches[name] = std::move(result);
      }
      write_file(folder / kMeasuredFile, validate::to_json(all));
      done += batch.size();
    }
  };
  const auto profiled = std::ranges::stable_partition(
      left, [&](const Benchmark* benchmark) { return !options.counters || !benchmark->counters; });
  run({left.begin(), profiled.begin()}, false);
  run(profiled, true);
}

}  // namespace smsim::calibration
