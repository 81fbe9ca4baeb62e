#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "sim/cli/commands.h"
#include "sim/cli/help.h"
#include "sim/cli/output_checks.h"
#include "traces/support/error.h"
#include "traces/support/inputs.h"
#include "traces/support/limits.h"
#include "traces/support/text.h"
#include "traces/support/warnings.h"

namespace smsim {
namespace {

// Returns the text for `stream`.
std::string perform(std::vector<std::string> arguments, std::FILE*& stream) {
  if (arguments.empty()) throw InputError("name a command\n\n" + overview());
  if (arguments[0] == "help" || arguments[0] == "--help" || arguments[0] == "-h") {
    if (arguments.size() == 1) return overview();
    arguments[0] = std::exchange(arguments[1], "--help");
  }
  if (arguments == std::vector<std::string>{"--version"}) return "smsim " SMSIM_VERSION "\n";
  if (arguments == std::vector<std::string>{"--manual"}) return manual_page();
  std::vector<std::string> known;
  for (const Command* each : kCommands) {
    const Command& command = *each;
    known.emplace_back(command.name);
    if (arguments[0] != command.name) continue;
    CommandLine line(command.name);
    command.declare(line);
    line.parse({arguments.begin() + 1, arguments.end()});
    if (line.has("help")) return help_of(command);
    set_limits(fmt::to_string(fmt::join(line.repeated("limit"), ",")));
    stream = stream_for_text(line);
    return command.perform(line);
  }
  throw InputError(fmt::format("this smsim has no command `{}`{}", arguments[0], suggestion(arguments[0], known)));
}

// A window visits every SM's state, in more small pages than the host's TLB holds. So the heap grows at once by a
// stretch of huge pages, of which only those that are touched take memory.
void use_huge_pages() {
  constexpr int kStretchBytes = 128 << 20;
  constexpr int kLargestFromHeap = 4 << 20;
  char* const start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, kStretchBytes);
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  void* volatile const first = std::malloc(kLargestFromHeap / 2);
  std::free(first);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
}

// A message may quote a damaged file, which must not steer the terminal.
int complain(ExitStatus status, const char* message, const char* preface = "") {
  std::fprintf(stderr, "%ssmsim: %s", end_of_open_line(), preface);
  std::istringstream lines(message);
  for (std::string line; std::getline(lines, line);) std::fprintf(stderr, "%s\n", printable(line).c_str());
  return static_cast<int>(status);
}

}  // namespace
}  // namespace smsim

int main(int argc, char** argv) {
  using namespace smsim;
  using enum ExitStatus;
  use_huge_pages();
  keep_outputs_off_inputs();
  std::FILE* stream = stdout;
  try {
    const std::string text = perform({argv + 1, argv + argc}, stream);
    fmt::print(stream, "{}", text);
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
    return 0;
  } catch (const KernelFault& fault) {
    return complain(kFailed, fault.what());
  } catch (const CheckFailed& failure) {
    std::fputs(failure.report.c_str(), stream);
    std::fflush(stdout);
    return complain(failure.status, failure.what());
  } catch (const InputError& error) {
    return complain(kBadInput, error.what());
  } catch (const std::system_error& error) {
    return complain(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return complain(kBadInput, "out of memory; try smaller buffers or a smaller GPU");
  } catch (const std::exception& error) {
    return complain(kOwnFault, error.what(), "a bug in smsim: ");
  }
}
