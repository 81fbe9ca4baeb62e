#include "sim/cli/output_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "traces/support/files.h"
#include "traces/support/inputs.h"
#include "traces/support/text.h"

namespace smsim {

namespace fs = std::filesystem;

void check_files(const CommandLine& line, std::initializer_list<const char*> output_flags) {
  if (!line.operand()) line.fail("name a file to read");
  check_outputs(line, output_flags);
}

void check_outputs(const CommandLine& line, std::initializer_list<const char*> output_flags,
                   const std::vector<fs::path>& other_inputs) {
  check_names_of_outputs(line, output_flags, other_inputs);
  for (const char* flag : output_flags) {
    if (const auto name = line.value(flag); name && name != "-") claim_output(*name);
  }
}

void check_names_of_outputs(const CommandLine& line, std::initializer_list<const char*> output_flags,
                            const std::vector<fs::path>& other_inputs) {
  const auto identity = [](const std::string& name) {
    std::error_code no_path;  // as a program's argument need not be one
    if (name == "-" || is_stream(name)) return fs::path(name);
    const fs::path whole = fs::weakly_canonical(fs::absolute(name, no_path), no_path);
    return no_path ? fs::path(name) : whole;
  };
  std::vector<fs::path> taken;
  for (const std::string& input : line.operands()) {
    taken.push_back(identity(input));
    if (std::error_code no_path; fs::is_directory(input, no_path))
      taken.push_back(identity(fs::path(input) / "capture.json"));
  }
  for (const fs::path& input : other_inputs) taken.push_back(identity(input));
  for (const char* flag : {"gpu", "gpu-b", "cubin", "base", "edits"}) {
    if (const auto name = line.value(flag); name && fs::exists(*name)) taken.push_back(identity(*name));
  }
  std::vector<fs::path> folders;  // that the command makes
  for (const char* flag : {"dump-buffers", "output"}) {
    if (const auto name = line.value(flag); name && std::ranges::count(output_flags, std::string_view(flag)) == 0)
      folders.push_back(identity(fs::path(*name) / "any").parent_path());
  }
  taken.insert(taken.end(), folders.begin(), folders.end());
  for (const char* flag : output_flags) {
    const auto name = line.value(flag);
    if (!name) continue;
    if (std::ranges::find(taken, identity(*name)) != taken.end()) {
      line.fail(fmt::format("--{} {} would overwrite an input or another output", flag, *name));
    }
    // A flag whose value is left out takes the next word.
    constexpr std::array kInputs{".toml", ".cu", ".cuh",    ".ptx",    ".cubin", ".smt",
                                 ".bin",  ".g",  ".traceg", ".tracez", ".xz"};
    const bool report = std::string_view(flag) != "output";
    if (report && std::ranges::count(kInputs, lowercase(fs::path(*name).extension().string())) != 0 &&
        fs::exists(*name))
      line.fail(fmt::format("--{} {} would overwrite an input with a report", flag, *name));
    taken.push_back(identity(*name));
    if (*name != "-" && std::ranges::count(folders, taken.back().parent_path()) == 0) check_writable(*name);
  }
}

std::FILE* stream_for_text(const CommandLine& line) {
  constexpr std::array kOutputs{"output", "json", "csv", "energy", "html", "timeline"};
  return std::ranges::any_of(kOutputs, [&](const char* flag) { return line.value(flag) == "/dev/stdout"; }) ? stderr
                                                                                                            : stdout;
}

}  // namespace smsim
