// One run of a study into a folder. Each point is saved as it ends, under a hash of all that decides it, so a later run
// does only what is missing.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/study/table.h"
#include "sim/study/task.h"
#include "traces/support/inputs.h"

namespace smsim::study {

// Called on the caller's thread about ten times a second. What it throws stops the sweep.
using Progress = std::function<void(const std::string& stage, double done)>;

class Sweep {
 public:
  struct Point {
    Task task;
    std::string key;
    std::optional<std::size_t> trace;  // that must be made first
    std::size_t input = 0;
  };

  // Checks the whole study, and throws InputError.
  Sweep(Study study, const std::filesystem::path& folder, Progress progress);

  // What is left to do. Whoever does it elsewhere hands in the outcomes.
  const std::vector<Task>& traces() const { return traces_; }
  const std::vector<Point>& points() const { return points_; }
  std::size_t refused() const { return refused_; }  // points whose input cannot run
  void remove_stale_files() const;
  void record_trace(std::size_t trace, const Outcome& outcome);
  void record(std::size_t point, Outcome outcome);
  // Does all of it on this machine.
  void run(int threads);

  Table table() const;
  // "1,000 points: 600 run and 400 reused; 2 traces made"
  std::string tally() const;

 private:
  class Lock;

  void plan();
  void plan_point(std::size_t input, Job job, const Source& source, const std::string& key);
  std::optional<std::filesystem::path> changed_file(std::size_t input) const;
  void tell(const std::vector<std::string>& warnings);

  Study study_;
  std::filesystem::path cache_;
  Progress progress_;
  InputTimes gpu_times_;
  std::vector<InputTimes> input_times_;
  std::shared_ptr<Lock> lock_;
  std::vector<std::string> keys_;            // of every point, input by input
  std::map<std::string, Outcome> outcomes_;  // points that come to the same share one
  std::map<std::filesystem::path, std::optional<std::size_t>> trace_files_;
  std::vector<Task> traces_;
  std::vector<std::size_t> traced_inputs_;  // of each of those
  std::vector<Point> points_;
  std::set<std::string> told_;
  std::size_t refused_ = 0;
  std::size_t traces_made_ = 0;
};

}  // namespace smsim::study
