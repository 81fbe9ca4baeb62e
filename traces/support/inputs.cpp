#include "traces/support/inputs.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "traces/support/error.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

enum class Role : bool { kInput, kOutput };

std::atomic<bool> roles_kept = false;
thread_local InputTimes* watcher = nullptr;

void assign_role(const fs::path& path, Role role) {
  if (std::error_code absent; !roles_kept || !fs::is_regular_file(path, absent)) return;
  static std::mutex mutex;
  static std::map<fs::path, Role> roles;
  std::error_code gone;
  const fs::path file = fs::canonical(path, gone);
  const std::scoped_lock lock(mutex);
  if (!gone && roles.try_emplace(file, role).first->second != role)
    throw InputError(fmt::format("an output would overwrite {}, which is an input; name another", path.string()));
}

fs::file_time_type time_of(const fs::path& path) {
  std::error_code absent;
  return fs::last_write_time(path, absent);
}

}  // namespace

void note_input(const fs::path& path) {
  assign_role(path, Role::kInput);
  if (watcher != nullptr) watcher->times_.try_emplace(path, time_of(path));
}

void keep_outputs_off_inputs() { roles_kept = true; }

void claim_output(const fs::path& path) { assign_role(path, Role::kOutput); }

InputTimes::Watch::Watch(InputTimes& times) { watcher = &times; }

// A compiler's temporary files have been read too, and are gone.
InputTimes::Watch::~Watch() {
  std::error_code absent;
  std::erase_if(watcher->times_, [&](const auto& entry) { return !fs::exists(entry.first, absent); });
  watcher = nullptr;
}

std::optional<fs::path> InputTimes::first_changed() const {
  for (const auto& [path, time] : times_) {
    if (time_of(path) != time) return path;
  }
  return std::nullopt;
}

}  // namespace smsim
