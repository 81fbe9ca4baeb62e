#include <fmt/core.h>

#include <functional>
#include <map>

#include "fuzz/fuzz.h"
#include "sim/config/load.h"
#include "sim/explain/loop.h"
#include "sim/explain/pasted.h"
#include "sim/recording.h"
#include "sim/study/study.h"
#include "sim/study/task.h"
#include "support/environment.h"
#include "traces/capture/record_json.h"
#include "traces/launch/launch_file.h"
#include "traces/launch/linker.h"
#include "traces/sass/attributes.h"
#include "traces/support/files.h"
#include "traces/support/warnings.h"
#include "validate/calibration/suite.h"
#include "validate/patch/edit.h"
#include "validate/runner/measurements.h"

#ifdef SMSIM_FAT_BINARIES
#include "sim/runtime/failure.h"
#include "sim/runtime/fat_binary.h"
#endif

namespace smsim::fuzz {
namespace {

namespace fs = std::filesystem;

// The project lies beside it, as `smsim`.
fs::path saved(const char* name, const std::string& bytes) {
  static const TemporaryPath folder;
  if (fs::create_directory(folder.path())) fs::create_directory_symlink(SMSIM_SOURCE_DIR, folder.path() / "smsim");
  write_file(folder.path() / name, bytes);
  return folder.path() / name;
}

void run_launch(const std::string& text) {
  Launch launch = load_launch(saved("launch.toml", text));
  launch.kernel.grid = launch.kernel.cluster.value_or(Dim3{});
  execute_and_time(launch, 64);
}

void analyse_listing(const std::string& text) {
  sass::Program program = explain::parse_pasted(text, "listing", std::nullopt);
  if (program.architecture == 0) program.architecture = 90;
  if (program.code.size() > 100 || text.size() % 4 != 0) return;  // the rest takes a thousand times as long
  const GpuConfig gpu = small_gpu(program.architecture);
  const explain::SteadyState state = explain::find_steady_state(std::move(program), gpu, {.at = {}, .warps = 1});
  text_report(state);
  json_report(state);
}

void link_cubin(const std::string& image) {
  const sass::Cubin cubin(image, "cubin");
  for (std::uint32_t index = 0; index < cubin.symbols().size(); ++index) {
    if (cubin.symbols()[index].kind != sass::Symbol::Kind::kKernel) continue;
    Launch launch;
    launch.parameter_offset = sass::read_attributes(cubin, index).parameter_offset;
    Linker(cubin, index).link(launch);
    execute_and_time(launch);
  }
}

#ifdef SMSIM_FAT_BINARIES
void open_fat_binary(const std::string& image) {
  try {
    runtime::check_image(image);
    link_cubin(runtime::cubin_for(image.c_str(), 90).cubin);
  } catch (const runtime::Failure& refusal) {
    throw InputError(refusal.message);
  }
}
#endif

void replay(const char* name, const std::string& bytes) {
  Job job;
  job.input = saved(name, bytes);
  const Recording recording(job);
  if (recording.incomplete()) return;
  for (const Recording::Entry& entry : recording.kernels()) time_trace(*recording.open(entry), bytes.size() % 2 == 0);
}

void read_benchmarks(const std::string& text) {
  static const validate::Figures kDevice =
      validate::read_measurements(SMSIM_SOURCE_DIR "/validate/measured/calibration-h100/measured.json").device;
  calibration::read_benchmarks(saved("benchmarks.toml", text), kDevice);
}

using Bytes = const std::string&;

const std::map<std::string_view, std::function<void(Bytes)>> kReaders{
    {"launch", run_launch},
    {"gpu", [](Bytes text) { describe_gpu(saved("gpu.toml", text).string(), {}); }},
    {"setting", [](Bytes text) { load_gpu("h100", std::vector{text}); }},
    {"study", [](Bytes text) { study::load_study(saved("study.toml", text)); }},
    {"listing", analyse_listing},
    {"traceg", [](Bytes text) { replay("kernel.traceg", text); }},
    {"kernelslist", [](Bytes text) { replay("kernelslist.g", text); }},
    {"edits", [](Bytes text) { patch::parse_edits(text); }},
    {"measured", [](Bytes text) { validate::read_measurements(saved("measured.json", text)); }},
    {"benchmarks", read_benchmarks},
    {"manifest", [](Bytes text) { capture::parse_manifest(text, "manifest"); }},
    {"record", [](Bytes text) { capture::parse_record(text, "record"); }},
    {"regions", [](Bytes text) { capture::parse_regions(text, "regions"); }},
    {"cubin", link_cubin},
#ifdef SMSIM_FAT_BINARIES
    {"fatbin", open_fat_binary},
#endif
    {"smt", [](Bytes bytes) { replay("trace.smt", bytes); }},
    {"tracez", [](Bytes bytes) { replay("kernel.tracez", bytes); }},
    {"point", study::decode_outcome},
    {"sass", execute_listing},
    {"edited", execute_edited}};

}  // namespace

std::string try_input(std::string_view input) {
  const std::string_view name = input.substr(0, input.find('\n'));
  if (name.size() == input.size() || !kReaders.contains(name)) return "no such reader";
  const testing::Variable limits("SMSIM_LIMITS", "memory_mib=16,local_mib=16,file_mib=16,code=4096");
  std::vector<std::string> warnings;
  const WarningCollector quiet(warnings);
  try {
    kReaders.at(name)(std::string(input.substr(name.size() + 1)));
    return "";
  } catch (const InputError& refusal) {
    return refusal.what();
  } catch (const KernelFault& fault) {
    return fault.what();
  } catch (const fs::filesystem_error& refusal) {
    return refusal.what();
  }
}

}  // namespace smsim::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  smsim::fuzz::try_input({bytes, size});
  return 0;
}
