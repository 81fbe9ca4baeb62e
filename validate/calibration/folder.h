// A folder of measurements holds all that a fit needs: the table of benchmarks, the cubins that ran, and measured.json.
// Everything here throws InputError.
#pragma once

#include <filesystem>

#include "traces/support/files.h"
#include "validate/calibration/workforce.h"
#include "validate/runner/measure.h"

namespace smsim::calibration {

using validate::kMeasuredFile;

// Puts into `folder` what it lacks of the table and of the cubins for this GPU, from the sources in `suite`.
Benchmarks prepare_folder(const std::filesystem::path& folder, const std::filesystem::path& suite,
                          const Figures& device, const Workforce& workforce);

// The launch files of a folder's benchmarks, in a temporary place.
class LaunchFiles {
 public:
  explicit LaunchFiles(std::filesystem::path folder);

  // Writes it, with its cubin as patched.
  std::filesystem::path write(const Benchmark& benchmark) const;

 private:
  std::filesystem::path folder_;
  TemporaryPath place_;
};

// Runs on this machine's GPU each benchmark that the folder has no sound result for, and saves after every few.
void measure_into(const std::filesystem::path& folder, const std::filesystem::path& suite,
                  const validate::MeasureOptions& options, const Workforce& workforce);

}  // namespace smsim::calibration
