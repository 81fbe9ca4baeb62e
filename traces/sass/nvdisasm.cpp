#include "traces/sass/nvdisasm.h"

#include <fmt/core.h>

#include <boost/version.hpp>
#include <cstdlib>
#include <utility>

#if BOOST_VERSION >= 108600
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/io.hpp>
#include <boost/process/v1/search_path.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
namespace process = boost::process;
#endif

#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim::sass {
namespace {

constexpr const char* kRemedy =
    "`./setup --deps` installs it; it is also part of the CUDA Toolkit and of the Python package "
    "nvidia-cuda-nvdisasm. Put it on PATH, or set SMSIM_NVDISASM to its path";

boost::filesystem::path find_nvdisasm() {
  if (const char* chosen = std::getenv("SMSIM_NVDISASM"); chosen != nullptr && *chosen != 0) return chosen;
  auto found = process::search_path("nvdisasm");
  if (found.empty()) found = process::search_path("nvdisasm", {"/usr/local/bin", "/usr/local/cuda/bin"});
  if (found.empty()) throw InputError(fmt::format("decoding a cubin needs NVIDIA's nvdisasm. {}", kRemedy));
  return found;
}

}  // namespace

std::string run_nvdisasm(std::string_view code, const std::string& target) {
  const boost::filesystem::path program = find_nvdisasm();
  const TemporaryPath folder;
  make_folder(folder.path());
  const std::string input = folder.path() / "code.bin";
  const std::string listing = folder.path() / "listing.txt";
  const std::string errors = folder.path() / "errors.txt";
  write_file(input, code);
  try {
    process::child child(program, "--binary", target, "--no-dataflow", input, process::std_out > listing,
                         process::std_err > errors);
    child.wait();
    if (child.exit_code() == 0) return read_file(listing);
    const std::string said = read_file(errors);
    throw InputError(fmt::format("{} failed on this {} code with status {}: {}", program.string(), target,
                                 child.exit_code(), said.substr(0, std::min<std::size_t>(said.find('\n'), 400))));
  } catch (const process::process_error& error) {
    throw InputError(
        fmt::format("cannot run nvdisasm ({}): {}. {}", program.string(), error.code().message(), kRemedy));
  }
}

}  // namespace smsim::sass
