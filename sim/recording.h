// The kernels that a job chooses from a trace. An Accel-Sim trace is first read whole, into a temporary native one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/simulate.h"
#include "traces/format/accel_sim/import.h"

namespace smsim {

bool is_capture(const std::filesystem::path& input);
// Otherwise it is a launch file or a capture. Throws InputError for what is none of them.
bool is_trace(const std::filesystem::path& input);

// The positions of those that --kernel matches. Throws InputError where that is none.
std::vector<std::size_t> choose_kernels(const Job& job, const std::vector<std::string>& names);

class Recording {
 public:
  struct Entry {
    std::size_t index = 0;         // in launch order
    std::size_t stored = 0;        // in the native file
    std::vector<HostCopy> copies;  // since the chosen kernel before
  };

  // Throws InputError.
  explicit Recording(const Job& job);

  const std::vector<Entry>& kernels() const { return kernels_; }
  std::unique_ptr<Trace> open(const Entry& entry) const { return file_->open(entry.stored); }
  std::uint64_t stream_bytes(const Entry& entry) const { return file_->stream_bytes(entry.stored); }
  // Of Accel-Sim's text; empty for a native trace.
  const std::vector<accel_sim::Imported::Form>& forms() const { return forms_; }
  // Why some kernel cannot be simulated.
  const std::optional<std::string>& incomplete() const { return incomplete_; }

 private:
  template <class CopiesOf>
  void choose(const Job& job, const std::vector<std::string>& names, CopiesOf copies_of);
  void import(const Job& job);

  std::optional<TraceFile> file_;
  std::vector<Entry> kernels_;
  std::vector<accel_sim::Imported::Form> forms_;
  std::optional<std::string> incomplete_;
};

}  // namespace smsim
