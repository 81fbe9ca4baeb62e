// Leaves a program's launches in a capture folder. Throws InputError.
#pragma once

#include "sim/runtime/simulator.h"
#include "sim/runtime/snapshot.h"
#include "traces/capture/folder.h"

namespace smsim::runtime {

class Recorder {
 public:
  Recorder(const std::string& path, const std::vector<std::string>& command, const capture::Choice& choice)
      : folder_(capture::Folder::create(path, {command, choice, {}})) {}

  void before(const Simulator::Request& request);
  // `error` is empty unless the kernel failed. Does nothing without a `before`.
  void after(capture::Record record, const std::string& error);
  void finish(std::uint64_t launches) { folder_.finish(launches); }

 private:
  capture::Folder folder_;
  std::optional<Snapshot> memory_;  // between the two calls
};

}  // namespace smsim::runtime
