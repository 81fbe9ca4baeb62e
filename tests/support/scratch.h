#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim::testing {

// An empty folder that lasts for one test. Its name has a space and an accent, as users' folders do.
class Scratch {
 public:
  Scratch() { make_folder(path()); }

  std::filesystem::path path() const { return root_.path() / "mon café"; }
  std::string write(const std::string& name, std::string_view bytes) const {
    write_file(path() / name, bytes);
    return path() / name;
  }

 private:
  TemporaryPath root_;
};

// The message of the InputError that `action` throws.
template <class Action>
std::string complaint(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace smsim::testing
