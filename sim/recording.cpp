#include "sim/recording.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "traces/capture/folder.h"
#include "traces/launch/linker.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

// By the kernels' names in the trace. A program's kernels may lie in several cubins, so some may be missing.
std::map<std::string, sass::Program> load_binaries(const fs::path& path, const std::set<std::string>& names) {
  const sass::Cubin cubin(read_file(path), path.string());
  std::map<std::string, sass::Program> programs;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    std::uint32_t symbol = 0;
    try {
      symbol = cubin.find_symbol(name, sass::Symbol::Kind::kKernel);
    } catch (const InputError&) {
      missing.push_back(name);
      if (missing.size() == names.size()) throw;
      continue;
    }
    Launch launch;
    Linker(cubin, symbol).link(launch);
    programs[name] = std::move(launch.kernel.program);
  }
  for (const std::string& name : missing)
    warn(fmt::format("{} lacks {}, so that kernel runs on the scoreboard", path.string(), demangle(name)));
  return programs;
}

}  // namespace

bool is_capture(const fs::path& input) { return capture::Folder::recognises(input); }

bool is_trace(const fs::path& input) {
  if (is_capture(input)) return false;
  const std::string extension = lowercase(input.extension().string());
  if (extension == ".smt" || TraceFile::recognises(input) || accel_sim::recognises(input)) return true;
  if (extension == ".cubin" || extension == ".cu" || extension == ".ptx") {
    throw InputError(fmt::format(
        "{} is code alone; give a launch file, which adds the grid, arguments and memory. `smsim run --help` shows one",
        input.string()));
  }
  if (input.filename() == "capture.json") throw InputError("name a capture by its folder, and not its capture.json");
  if (fs::is_directory(input))
    throw InputError(fmt::format(
        "{} is a folder with no kernelslist.g and no capture.json; name the launch files in it", input.string()));
  return false;
}

std::vector<std::size_t> choose_kernels(const Job& job, const std::vector<std::string>& names) {
  if (job.range || job.first) throw InputError("--range and --first choose among the launches of a capture");
  const std::string wanted = job.kernel.value_or("*");
  std::vector<std::size_t> chosen;
  std::string known;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (capture::matches_kernel(wanted, index, names[index])) chosen.push_back(index);
    if (index < 20) known += fmt::format("\n  {} {}", index, demangle(names[index]));
  }
  if (chosen.empty()) {
    throw InputError(
        fmt::format("--kernel {} matches none of the {} in {}:{}", wanted, names.size(), job.input.string(), known));
  }
  return chosen;
}

Recording::Recording(const Job& job) {
  if (job.dump_buffers) throw InputError("a trace holds no values, so --dump-buffers needs the launch file");
  if (accel_sim::recognises(job.input) && !TraceFile::recognises(job.input)) {
    import(job);
    return;
  }
  const TraceFile& file = file_.emplace(job.input);
  if (job.cubin) throw InputError("--cubin is for Accel-Sim's traces; a native one holds its code");
  choose(job, file.names(), [&](std::size_t index) { return file.copies_before(index); });
}

template <class CopiesOf>
void Recording::choose(const Job& job, const std::vector<std::string>& names, CopiesOf copies_of) {
  std::size_t passed = 0;
  for (const std::size_t index : choose_kernels(job, names)) {
    Entry& entry = kernels_.emplace_back(Entry{index, index, {}});
    for (; passed <= index; ++passed) std::ranges::copy(copies_of(passed), std::back_inserter(entry.copies));
  }
}

void Recording::import(const Job& job) {
  const std::vector<accel_sim::ListedKernel> listed = accel_sim::list_kernels(job.input);
  std::vector<std::string> names;
  std::ranges::transform(listed, std::back_inserter(names), &accel_sim::ListedKernel::name);
  choose(job, names, [&](std::size_t index) { return listed[index].copies; });
  std::set<std::string> chosen;
  for (const Entry& entry : kernels_) chosen.insert(names[entry.index]);
  const auto binaries = job.cubin ? load_binaries(*job.cubin, chosen) : std::map<std::string, sass::Program>{};

  const TemporaryPath native;
  TraceWriter writer(native.path());
  std::set<std::string> seen;
  std::size_t stored = 0;
  for (Entry& entry : kernels_) {
    const auto& [path, name, copies] = listed[entry.index];
    if (job.progress)
      job.progress("reading the trace", static_cast<double>(stored) / static_cast<double>(kernels_.size()));
    entry.stored = stored++;
    const auto binary = binaries.find(name);
    accel_sim::Imported imported =
        accel_sim::import_kernel(path, binary == binaries.end() ? nullptr : &binary->second, writer);
    if (!incomplete_) incomplete_ = imported.incomplete;
    for (auto& form : imported.forms) {
      if (seen.insert(form.instruction.text).second) forms_.push_back(std::move(form));
    }
  }
  writer.commit();
  file_.emplace(native.path());  // it stays open when its name goes
}

}  // namespace smsim
