#include "traces/support/files.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include "traces/support/error.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const char* action, const fs::path& path,
                       const std::error_code& reason = {errno, std::generic_category()}) {
  throw InputError(fmt::format("cannot {} {}: {}", action, path.string(), reason.message()));
}

// The file that writing to `path` replaces: where it is a link, the link's target.
fs::path replaced_file(const fs::path& path) {
  if (fs::is_directory(path)) fail("write", path, std::make_error_code(std::errc::is_a_directory));
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (access(target.parent_path().c_str(), W_OK) != 0) fail("write", path);
  return target;
}

}  // namespace

File::File(fs::path path, const char* mode) : path_(std::move(path)), file_(std::fopen(path_.c_str(), mode)) {
  if (!file_) fail("open", path_);
}

std::uint64_t File::size() const {
  struct stat status {};
  if (fstat(fileno(file_.get()), &status) != 0) fail("read", path_);
  return status.st_size;
}

void File::read_at(std::uint64_t offset, void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(fileno(file_.get()), static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (got < 0) fail("read", path_);
    if (got == 0) throw InputError(fmt::format("{} is cut short", path_.string()));
    done += got;
  }
}

void File::append(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) fail("write", path_);
}

void File::flush() {
  if (std::fflush(file_.get()) != 0) fail("write", path_);
}

std::string read_file(const fs::path& path, std::uint64_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("open", path);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), file.gcount());
    if (bytes.size() > most_bytes) {
      throw InputError(fmt::format("{} is larger than the limit of {} MiB", path.string(), most_bytes >> 20));
    }
  }
  if (file.bad()) fail("read", path);
  return bytes;
}

TemporaryPath::TemporaryPath(const fs::path& stem) {
  std::random_device random;
  path_ = fmt::format("{}.{:08x}{:08x}.tmp", stem.string(), random(), random());
}

TemporaryPath::TemporaryPath() : TemporaryPath(fs::temp_directory_path() / "smsim") {}

TemporaryPath::~TemporaryPath() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

OutputFile::OutputFile(const fs::path& path)
    : stream_(fs::is_other(path)),
      path_(stream_ ? path : replaced_file(path)),
      draft_(path_),
      file_(stream_ ? path_ : draft_.path(), stream_ ? "w" : "wx") {}

void OutputFile::commit() {
  file_.flush();
  if (!stream_ && std::rename(draft_.path().c_str(), path_.c_str()) != 0) fail("write", path_);
}

void check_writable(const fs::path& path) {
  if (!fs::is_other(path)) replaced_file(path);
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.append(bytes);
  file.commit();
}

void make_folder(const fs::path& path) {
  std::error_code reason;
  fs::create_directories(path, reason);
  if (reason) fail("make the folder", path, reason);
}

}  // namespace smsim
