#include <fmt/format.h>

#include <algorithm>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/convert.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

void declare_convert(CommandLine& line) {
  line.add_value("to", "accel-sim|smt|launch", "the format to write (default: by OUT, if that ends in .smt or .toml)");
  line.add_value("output,o", "OUT", "a folder for accel-sim, a file for smt, and a .toml or a folder for launch");
  line.add_value("gpu", "NAME|FILE", "the GPU to execute a launch file for, and whose opcodes Accel-Sim's text has");
  declare_choice(line);
}

std::string convert_capture(const CommandLine& line) {
  const std::string output = line.value("output").value_or("-");
  if (output == "-") line.fail("name the launch file or the folder to write: -o OUT.toml");
  check_files(line, {});
  ProgressBar bar;
  std::string text;
  for (const fs::path& file : convert_to_launches(job_of(line, bar), output))
    text += fmt::format("Wrote {}.\n", file.string());
  return text;
}

std::string format_of(const CommandLine& line) {
  if (const auto named = line.value("to")) {
    const std::vector<std::string> formats{"accel-sim", "smt", "launch"};
    if (std::ranges::count(formats, lowercase(*named)) == 0)
      line.fail(fmt::format("--to cannot be `{}`{}", *named, suggestion(*named, formats)));
    return lowercase(*named);
  }
  const std::string extension = lowercase(fs::path(line.value("output").value_or("")).extension().string());
  if (extension != ".smt" && extension != ".toml")
    line.fail("name the format to write: --to accel-sim or --to smt, or --to launch for a capture");
  return extension == ".smt" ? "smt" : "launch";
}

std::string convert(const CommandLine& line) {
  const std::string format = format_of(line);
  if (format == "launch") return convert_capture(line);
  const bool native = format == "smt";
  const std::string output = line.value("output").value_or("-");
  if (output == "-") line.fail(native ? "name the trace to write: -o OUT.smt" : "name the folder to write: -o DIR");
  ProgressBar bar;
  if (native) {
    check_files(line, {"output"});
    const std::uint64_t bytes = convert_to_native(job_of(line, bar), output);
    return fmt::format("Wrote {} ({} bytes).\n", output, fmt::group_digits(bytes));
  }
  check_files(line, {});
  const std::uint64_t bytes = convert_to_accel_sim(job_of(line, bar), output);
  return fmt::format("Wrote {} ({} bytes with its kernels).\n", (fs::path(output) / "kernelslist.g").string(),
                     fmt::group_digits(bytes));
}

}  // namespace

const Command kConvertCommand{"convert",
                              "INPUT -o OUT",
                              "Write any input as a trace, or a capture as launch files",
                              R"(  smsim convert saxpy.toml --to accel-sim -o traces
  smsim convert saxpy.toml --to accel-sim -o traces --gpu a100    # for Accel-Sim 1.x, which lacks sm_90
  smsim convert traces/kernelslist.g --to smt -o app.smt
  smsim convert step --kernel 12 --to launch -o gemm.toml
)",
                              declare_convert,
                              convert};

}  // namespace smsim
