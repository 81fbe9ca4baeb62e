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

namespace smsim::study {

// Called on the caller's thread about ten times a second. What it throws stops the sweep.
using Progress = std::function<void(const std::string& stage, double done)>;

class Sweep {
 public:
  struct Point {
    Task task;
    std::string key;
    std::optional<std::size_t> trace;  // that must be made first
  };

  // Checks the whole study, and throws InputError. `program` is the file that holds the simulator's code.
  Sweep(Study study, const std::filesystem::path& folder, const std::filesystem::path& program, Progress progress);

  // What is left to do. Whoever does it elsewhere hands in the outcomes.
  const std::vector<Task>& traces() const { return traces_; }
  const std::vector<Point>& points() const { return points_; }
  std::size_t refused() const { return refused_; }  // points whose input cannot run
  void record_trace(const Outcome& outcome);
  void record(std::size_t point, Outcome outcome);
  // Does all of it on this machine.
  void run(int threads);

  Table table() const;
  // "1,000 points: 600 run and 400 reused; 2 traces made"
  std::string tally() const;

 private:
  class Lock;

  void plan(const std::string& simulator);
  void plan_point(Job job, const Source& source, const std::string& key);
  void remove_stale_files() const;
  void tell(const std::vector<std::string>& warnings);

  Study study_;
  std::filesystem::path cache_;
  Progress progress_;
  std::shared_ptr<Lock> lock_;
  std::vector<std::string> keys_;            // of every point, input by input
  std::map<std::string, Outcome> outcomes_;  // points that come to the same share one
  std::map<std::filesystem::path, std::optional<std::size_t>> trace_files_;
  std::vector<Task> traces_;
  std::vector<Point> points_;
  std::set<std::string> told_;
  std::size_t refused_ = 0;
  std::size_t traces_made_ = 0;
};

}  // namespace smsim::study
