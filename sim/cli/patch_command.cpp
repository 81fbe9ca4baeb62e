#include <fmt/core.h>

#include "sim/cli/commands.h"
#include "sim/cli/job_flags.h"
#include "sim/config/load.h"
#include "sim/target.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "validate/patch/hazards.h"
#include "validate/patch/patch.h"

namespace smsim {
namespace {

constexpr std::size_t kMostWarnings = 20;

void declare_patch(CommandLine& line) {
  line.allow_many_operands();
  line.add_value("output,o", "OUT.cubin", "the cubin to write; without it, the patched code is listed");
  line.add_value("kernel", "NAME", "the kernel, where there are several: its name, or a part that no other has");
  line.add_value("edits", "FILE", "edits to apply first, one a line, such as an edited listing");
  line.add_value("gpu", "NAME|FILE", "whose latencies to check against (default: by the code's architecture)");
  line.add_switch("strict", "write nothing, and exit with 1, where a dependence breaks");
}

std::vector<patch::Edit> edits_of(const CommandLine& line) {
  std::vector<patch::Edit> edits;
  if (const auto file = line.value("edits")) edits = patch::parse_edits(read_file(*file), *file);
  for (const std::string& text : std::span(line.operands()).subspan(1))
    std::ranges::move(patch::parse_edits(text), std::back_inserter(edits));
  return edits;
}

// Returns how many there are.
std::size_t warn_of_broken_dependences(const CommandLine& line, const patch::Patched& patched) {
  if (patched.changed == 0 && !line.has("gpu")) return 0;
  const GpuConfig gpu = load_gpu(line.has("gpu") ? *line.value("gpu") : nearest_gpu(patched.before.architecture));
  const std::vector<std::string> broken = patch::broken_dependences(patched.before, patched.after, gpu.sm);
  for (std::size_t i = 0; i < std::min(broken.size(), kMostWarnings); ++i) warn(broken[i]);
  if (broken.size() > kMostWarnings) warn(fmt::format("and {} more", broken.size() - kMostWarnings));
  return broken.size();
}

std::string perform_patch(const CommandLine& line) {
  if (!line.operand()) line.fail("name a cubin");
  const std::optional<std::string> output = line.value("output");
  if (output == "-") line.fail("a cubin is not text; name a file for it");
  check_outputs(line, {"output"});
  const std::vector<patch::Edit> edits = edits_of(line);
  if (output && edits.empty()) line.fail("give an edit, such as '0x1a0 stall=2'");
  const sass::Cubin cubin(read_file(*line.operand()), *line.operand());
  const patch::Patched patched = patch::apply_edits(cubin, choose_kernel(line, cubin), edits);
  const std::size_t broken = warn_of_broken_dependences(line, patched);
  if (broken > 0 && line.has("strict"))
    throw CheckFailed(fmt::format("dependences that the edits break: {}", broken), "");
  if (!output) return patch::listing(patched.after.code);
  write_file(*output, patched.image);
  return fmt::format(
      "Wrote {}: {} of {} instructions changed{}.\n", *output, patched.changed, patched.after.code.size(),
      patched.registers != 0 ? fmt::format(", and the kernel now takes {} registers", patched.registers) : "");
}

}  // namespace

const Command kPatchCommand{"patch",
                            "CUBIN [EDIT...]",
                            "List or change a kernel's stall counts, flags and registers",
                            R"(  smsim patch saxpy.cubin > saxpy.edits      # edit that listing, then
  smsim patch saxpy.cubin --edits saxpy.edits -o tuned.cubin
  smsim patch gemm.cubin 'FFMA reuse=none' -o plain.cubin
  smsim patch gemm.cubin '0x1a0-0x2f0 stall=2 yield=1' 'all R5=R41' -o other.cubin

An edit says where, then what:
  0x1a0   0x1a0-0x2f0   FFMA   IMAD.WIDE   all
  stall=0..15   yield=0|1   reuse=a,b,c|none
  write=0..5|none   read=0..5|none   wait=0,2|none     dependence counters
  R5=R41   op2=R8                                      a register; operand 2, counted from 0
)",
                            declare_patch,
                            perform_patch};

}  // namespace smsim
