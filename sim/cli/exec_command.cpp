#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/config/load.h"
#include "sim/runtime/settings.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

void declare_exec(CommandLine& line) {
  line.allow_many_operands();
  line.add_value("gpu", "NAME|FILE", "a built-in GPU or a TOML file (default: h100)");
  declare_settings(line);
  line.add_value("json", "FILE", "write every timed launch's metrics as JSON, in place of the report on stderr");
  line.add_value("csv", "FILE", "the same as CSV");
  line.add_value(
      "kernel", "INDEX|PATTERN",
      "time only this launch (from 0), these (3-7), or those whose name holds the pattern; execute the rest");
  line.add_value("first", "N", "time only the first N launches of each kernel and shape");
  line.add_value("output,o", "DIR", "leave the timed launches in a new folder, as a capture");
  line.add_switch("check-bounds", "fault on any access outside an allocation, and not only outside its pages");
  line.add_switch("cold", "empty L2 before every kernel, as Nsight Compute does");
  line.add_value("threads", "N", "host threads (default: all); results do not depend on it");
}

// Beside the built program, or at a fixed path from the installed one.
fs::path runtime_folder() {
  const fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {home / "runtime", home / SMSIM_INSTALLED_LIBRARIES / "runtime"}) {
    if (!fs::exists(folder / "libcudart.so.13")) continue;
    if (folder.string().find_first_of(":;") == std::string::npos) return fs::canonical(folder);
    throw InputError(fmt::format("no library can be loaded from {}, since its path has a : or a ;", folder.string()));
  }
  throw InputError(
      "this smsim was built without its CUDA runtime; build it again where the CUDA Toolkit 13 is installed");
}

void pass(const char* flag, const std::string& value) { setenv(runtime::variable_of(flag).c_str(), value.c_str(), 1); }

// The program may change its folder before it uses a path.
void pass_settings(const CommandLine& line) {
  for (const char* flag : runtime::kFlags) unsetenv(runtime::variable_of(flag).c_str());
  const std::string gpu = line.value("gpu").value_or("h100");
  const std::vector<std::string> settings = line.repeated("set");
  load_gpu(gpu, settings);
  pass("gpu", is_builtin(gpu) ? gpu : fs::absolute(gpu).string());
  pass("set", fmt::to_string(fmt::join(settings, "\n")));
  pass("command", fmt::to_string(fmt::join(line.operands(), "\n")));
  pass("threads", std::to_string(threads_of(line)));
  line.whole_number("first", 1, INT32_MAX);
  for (const char* flag : {"kernel", "first"}) {
    if (const auto value = line.value(flag)) pass(flag, *value);
  }
  for (const char* flag : {"json", "csv", "output"}) {
    if (line.value(flag) == "-") line.fail(fmt::format("--{} cannot be -, since stdout is the program's", flag));
    if (const auto path = line.value(flag)) pass(flag, fs::absolute(*path));
  }
  for (const char* flag : {"cold", "check-bounds"}) {
    if (line.has(flag)) pass(flag, "1");
  }
}

void prepare_outputs(const CommandLine& line) {
  check_outputs(line, {"json", "csv"});
  if (const auto folder = line.value("output")) {
    make_folder(*folder);
    if (!fs::is_empty(*folder)) throw InputError(fmt::format("{} is not empty; name a new folder", *folder));
  }
  pass("earlier",
       runtime::stamp_of(line.value("json").value_or("")) + '\n' + runtime::stamp_of(line.value("csv").value_or("")));
}

// The program takes this process's place, so its status, streams and signals are its own.
std::string exec_command(const CommandLine& line) {
  if (line.operands().empty()) line.fail("name the program to run, after --");
  pass_settings(line);
  std::string path = runtime_folder();
  if (const char* others = std::getenv("LD_LIBRARY_PATH"); others != nullptr && *others != 0)
    path = path + ':' + others;
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);
#ifdef SMSIM_SANITIZER_RUNTIME
  // It must come first in a program that was built without it, and that program's leaks are its own affair.
  setenv("LD_PRELOAD", SMSIM_SANITIZER_RUNTIME, 1);
  setenv("ASAN_OPTIONS", "detect_leaks=0", 0);
#endif
  prepare_outputs(line);
  std::vector<std::string> command = line.operands();
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const std::string reason = std::strerror(errno);
  const bool here = command[0].find('/') == std::string::npos && fs::is_regular_file(command[0]);
  throw InputError(fmt::format("cannot run {}: {}{}", command[0], reason, here ? "; try ./" + command[0] : ""));
}

}  // namespace

const Command kExecCommand{"exec",
                           "-- PROGRAM",
                           "Run a whole CUDA program on the simulated GPU",
                           R"(  nvcc -cudart shared -arch=sm_90 gemm.cu -o gemm
  smsim exec -- ./gemm 1024
  smsim exec --gpu h200 --json gemm.json -- ./gemm 1024
  smsim exec --kernel 12 -o twelfth -- ./solver && smsim run twelfth --set sm_count=66
)",
                           declare_exec,
                           exec_command};

}  // namespace smsim
