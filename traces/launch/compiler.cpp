#include "traces/launch/compiler.h"

#include <fmt/format.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <sstream>

#include "traces/support/cache.h"
#include "traces/support/cuda_tool.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultArchitecture = 90;  // the one that is calibrated on hardware

int target_of_ptx(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string directive;
    std::string name;
    if (!(words >> directive >> name) || directive != ".target" || !name.starts_with("sm_")) continue;
    if (const long target = std::strtol(&name[3], nullptr, 10); target >= kOldestArchitecture && target < 1000)
      return static_cast<int>(target);
  }
  return kDefaultArchitecture;
}

// The files of a make rule, "target : first \<newline> second", each on a line.
std::string prerequisites(const std::string& rule) {
  std::string files;
  std::istringstream lines(rule.substr(rule.find(" : ") + 3));
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.ends_with(" \\")) line.resize(line.size() - 2);
    std::erase(line, '\\');
    files += line + '\n';
  }
  return files;
}

std::string hash_of_files(const std::string& files, const fs::path& folder) {
  std::string hashes;
  std::istringstream lines(files);
  for (std::string name; std::getline(lines, name);) {
    if (fs::is_regular_file(folder / name)) hashes += content_hash(read_file(folder / name));
  }
  return content_hash(hashes);
}

// A launch file may be a stranger's, and other flags make the compiler run programs or write files.
void check_flag(const std::string& flag, bool passed_on) {
  static constexpr std::string_view kHarmless =
      " O O0 O1 O2 O3 G g w v arch std lineinfo generate-line-info device-debug dopt use_fast_math ftz prec-div "
      "prec-sqrt "
      "fmad maxrregcount restrict extra-device-vectorization expt-relaxed-constexpr expt-extended-lambda "
      "extended-lambda "
      "include isystem Werror diag-suppress Xptxas ptxas-options verbose opt-level dlcm dscm def-load-cache "
      "def-store-cache maxntid minnctapersm register-usage-level allow-expensive-optimizations warn-spills ";
  // nvcc puts these in quotes, unless they are the value of -Xptxas.
  if (!passed_on && (flag.starts_with("-D") || flag.starts_with("-U") || flag.starts_with("-I"))) return;
  bool harmless = flag.find_first_of(";&|<>()'@*?~#!{}[]\t\r\n") == std::string::npos;
  std::vector<std::string> words;
  boost::split(words, flag, boost::is_any_of("=, "));
  for (const std::string& word : words) {
    if (!word.starts_with('-')) continue;
    harmless &= kHarmless.find(' ' + word.substr(word.starts_with("--") ? 2 : 1) + ' ') != std::string_view::npos;
  }
  if (harmless) return;
  throw InputError(
      fmt::format("`compiler_flags` takes only flags that shape the code, and not `{}`; put that in the variable "
                  "NVCC_APPEND_FLAGS, "
                  "or give a `cubin`",
                  flag));
}

// All that decides the cubin but the included files.
std::string identity(const CudaTool& compiler, const std::vector<std::string>& arguments, const fs::path& folder,
                     const std::string& text) {
  std::error_code absent;
  std::string all = fmt::format("{}\n{}\n{}\n{}\n{}", compiler.path().string(),
                                fs::last_write_time(compiler.path(), absent).time_since_epoch().count(),
                                folder.string(), fmt::join(arguments, "\n"), text);
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH"}) {
    if (const char* value = std::getenv(variable)) all += fmt::format("\n{}={}", variable, value);
  }
  return content_hash(all);
}

}  // namespace

std::string compile(const Compilation& job) {
  const std::string extension = lowercase(job.source.extension().string());
  const bool ptx = extension == ".ptx";
  if (!ptx && extension != ".cu") throw InputError("`source` names a .cu or a .ptx file, and `cubin` compiled code");
  const std::string text = read_file(job.source);
  const fs::path folder = fs::canonical(job.folder / ".");
  const int architecture = job.architecture.value_or(ptx ? target_of_ptx(text) : kDefaultArchitecture);
  // From sm_90 on, the `a` target has every instruction of the plain one, and more.
  const std::string target = fmt::format("sm_{}{}", architecture, architecture >= 90 ? "a" : "");

  std::vector<std::string> arguments{"-arch=" + target};
  if (!ptx) arguments.insert(arguments.end(), {"-cubin", "-lineinfo", "-x", "cu"});
  for (const std::string& flag : job.flags) {
    check_flag(flag, arguments.back().ends_with("Xptxas") || arguments.back().ends_with("ptxas-options"));
    arguments.push_back(flag);
  }
  arguments.push_back(fs::canonical(fs::absolute(job.source).parent_path()) / job.source.filename());
  for (const std::string& argument : arguments) {
    if (ptx || argument.find_first_of("$`\"\\") == std::string::npos) continue;
    throw InputError(fmt::format("nvcc hands its arguments to a shell, so {} may hold none of $ ` \" \\", argument));
  }

  const CudaTool compiler(ptx ? "ptxas" : "nvcc", "compiling " + job.source.filename().string(),
                          "It is part of the CUDA Toolkit; without it, give a `cubin` in place of `source`");
  const std::string entry = "cubin-1/" + identity(compiler, arguments, folder, text);
  const auto cubin_entry = [&](const std::string& files) { return entry + "-" + hash_of_files(files, folder); };
  if (const auto files = read_cache(entry)) {
    if (auto cubin = read_cache(cubin_entry(*files))) return std::move(*cubin);
  }

  const TemporaryPath scratch;
  make_folder(scratch.path());
  const fs::path output = fs::absolute(scratch.path() / "kernel.cubin");
  const fs::path rule = output.parent_path() / "kernel.d";
  arguments.insert(arguments.end(), {"-o", output});
  if (!ptx) arguments.insert(arguments.end(), {"-MD", "-MF", rule, "-MT", "kernel"});
  const CudaTool::Outcome outcome = compiler.run(arguments, folder);
  std::string said = outcome.output + outcome.errors;
  said.erase(said.find_last_not_of('\n') + 1);
  if (outcome.status != 0) {
    throw InputError(fmt::format("{} does not compile for {}:\n{}", job.source.string(), target, said));
  }
  if (!said.empty()) warn(said);
  std::string cubin = read_file(output);
  const std::string files = ptx ? "" : prerequisites(read_file(rule));
  write_cache(cubin_entry(files), cubin);
  write_cache(entry, files);
  return cubin;
}

}  // namespace smsim
