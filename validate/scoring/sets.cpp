#include "validate/scoring/sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>

#include "sim/config/load.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::validate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHeldOut = "held_out";

// expected.json holds only outputs, for launches that no GPU has timed.
std::optional<fs::path> measurements_in(const fs::path& folder, const std::string& gpu) {
  for (const std::string& name :
       std::vector<std::string>{fmt::format("measured-{}.json", gpu), kMeasuredFile, "expected.json"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::map<std::string, fs::path> shipped_folders(const fs::path& shipped) {
  std::map<std::string, fs::path> folders;
  for (const char* family : {"reference", "workloads"}) {
    std::error_code absent;
    for (const fs::path& folder : fs::directory_iterator(shipped / family, absent)) {
      if (measurements_in(folder, "")) folders[folder.filename()] = folder;
    }
  }
  return folders;
}

MeasuredSet load_set(const fs::path& path, const std::optional<std::string>& gpu, const std::string& gpu_name) {
  const std::optional<fs::path> file = fs::is_directory(path) ? measurements_in(path, gpu_name) : path;
  if (!file || lowercase(file->extension().string()) == ".toml") {
    const fs::path folder = file ? fs::path(".") / path.parent_path() : path;
    throw InputError(fmt::format("{} holds no measurements; on a GPU, `smsim measure LAUNCH... -o {}` makes them",
                                 path.string(), (folder / kMeasuredFile).lexically_normal().string()));
  }
  MeasuredSet set{fs::absolute(*file).lexically_normal().parent_path().filename(), *file, read_measurements(*file),
                  gpu};
  if (!gpu) set.gpu = builtin_gpu_for(set.measurements.gpu);
  // An H100 PCIe is no `h100`, nor a laptop's RTX 4090 an `rtx4090`.
  if (const auto sms = set.measurements.device.find("sm_count");
      !gpu && set.gpu && sms != set.measurements.device.end()) {
    if (const int simulated = load_gpu(*set.gpu).sm_count; simulated != sms->second)
      warn(fmt::format("{} was measured on {} SMs, and {} has {}; --gpu says what to simulate", file->string(),
                       sms->second, *set.gpu, simulated));
  }
  if (!set.gpu && !set.measurements.gpu.empty()) {
    warn(fmt::format("{} was measured on \"{}\", which is no built-in GPU; --gpu says what to simulate", file->string(),
                     set.measurements.gpu));
  }
  return set;
}

std::vector<MeasuredSet> default_sets(const fs::path& shipped, const std::optional<std::string>& gpu,
                                      const std::string& gpu_name) {
  std::vector<MeasuredSet> sets;
  for (const auto& [name, folder] : shipped_folders(shipped)) {
    if (name != kHeldOut && fs::exists(folder / kMeasuredFile)) sets.push_back(load_set(folder, gpu, gpu_name));
  }
  if (sets.empty())
    throw InputError(
        fmt::format("the measurements that come with smsim are not in {}; name a folder", shipped.string()));
  const auto elsewhere = [&](const MeasuredSet& set) { return builtin_gpu_for(set.measurements.gpu) != gpu_name; };
  if (!std::ranges::all_of(sets, elsewhere)) std::erase_if(sets, elsewhere);
  return sets;
}

}  // namespace

std::vector<MeasuredSet> find_sets(const std::vector<std::string>& wanted, const fs::path& shipped,
                                   const std::optional<std::string>& gpu) {
  const std::string gpu_name = gpu ? builtin_gpu_of(*gpu) : "";
  if (wanted.empty()) return default_sets(shipped, gpu, gpu_name);
  const std::map<std::string, fs::path> folders = shipped_folders(shipped);
  std::vector<std::string> names;
  for (const auto& entry : folders) names.push_back(entry.first);
  std::vector<MeasuredSet> sets;
  for (const std::string& word : wanted) {
    if (!fs::exists(word) && !folders.contains(word))
      throw InputError(fmt::format("`{}` is no folder, file or shipped set{}", word, suggestion(word, names)));
    sets.push_back(load_set(fs::exists(word) ? fs::path(word) : folders.at(word), gpu, gpu_name));
  }
  return sets;
}

std::optional<std::string> builtin_gpu_for(const std::string& product) {
  std::vector<std::string> words;
  boost::split(words, lowercase(product.substr(0, product.find(','))), boost::is_any_of(" -"));
  // Whole words only, since an A1000 is no A100; the longest run of them, since an RTX 5070 Ti is no RTX 5070.
  const std::vector<std::string> known = builtin_gpus();
  std::optional<std::string> found;
  for (auto first = words.begin(); first != words.end() && !found; ++first) {
    std::string joined;
    for (auto word = first; word != words.end(); ++word) {
      joined += *word;
      if (std::ranges::find(known, joined) != known.end()) found = joined;
    }
  }
  return found;
}

}  // namespace smsim::validate
