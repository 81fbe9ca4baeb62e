// The files that a command reads, however it came to read them: by a flag, a launch file, `extends` or an #include.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

namespace smsim {

// Whatever opens a file to read it calls this.
void note_input(const std::filesystem::path& path);

// From now on, no file of this process may be both an input and a claimed output. Whichever comes second throws
// InputError.
void keep_outputs_off_inputs();
void claim_output(const std::filesystem::path& path);

// Tells whether the files that something was made from are still as they were.
class InputTimes {
 public:
  // Notes the files that this thread reads in `action`.
  template <class Action>
  auto watch(Action action) {
    const Watch watching(*this);
    return action();
  }
  std::optional<std::filesystem::path> first_changed() const;

 private:
  friend void note_input(const std::filesystem::path& path);

  class Watch {
   public:
    explicit Watch(InputTimes& times);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();
  };

  std::map<std::filesystem::path, std::filesystem::file_time_type> times_;
};

}  // namespace smsim
