#include "traces/support/files.h"

#include <fcntl.h>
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
#include "traces/support/inputs.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const char* action, const fs::path& path,
                       const std::error_code& reason = {errno, std::generic_category()}) {
  throw InputError(fmt::format("cannot {} {}: {}", action, path.string(), reason.message()));
}

void check_size(std::uint64_t bytes, const fs::path& path, Limit most) {
  if (bytes > limit(most)) throw InputError(fmt::format("{} is larger than {}", path.string(), limit_in_words(most)));
}

fs::path temporary_folder() {
  std::error_code reason;
  fs::path folder = fs::temp_directory_path(reason);
  if (reason) fail("use the folder for temporary files,", "TMPDIR", reason);
  return folder;
}

// The file that writing to `path` replaces: where it is a link, the link's target.
fs::path replaced_file(const fs::path& path) {
  if (fs::is_directory(path)) fail("write", path, std::make_error_code(std::errc::is_a_directory));
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (access(target.parent_path().c_str(), W_OK) != 0) fail("write", path);
  return target;
}

// Either may lead to an ordinary file, which others are writing too.
std::FILE* standard_stream(const fs::path& path) {
  return path == "/dev/stdout" ? stdout : path == "/dev/stderr" ? stderr : nullptr;
}

std::FILE* open_stream(const fs::path& path) {
  std::FILE* const standard = standard_stream(path);
  if (standard == nullptr) return std::fopen(path.c_str(), "we");
  std::fflush(standard);
  return fdopen(fcntl(fileno(standard), F_DUPFD_CLOEXEC, 0), "w");
}

}  // namespace

bool is_stream(const fs::path& path) {
  std::error_code absent;
  return standard_stream(path) != nullptr || fs::is_other(path, absent);
}

File::File(fs::path path, const char* mode) : path_(std::move(path)), file_(std::fopen(path_.c_str(), mode)) {
  if (!file_) fail("open", path_);
  if (mode[0] == 'r') note_input(path_);
}

File::File(std::FILE* opened, fs::path path) : path_(std::move(path)), file_(opened) {
  if (!file_) fail("write", path_);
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

std::string read_all(std::istream& stream, const fs::path& name, Limit most) {
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0)
    check_size(bytes.append(chunk.data(), stream.gcount()).size(), name, most);
  if (stream.bad()) fail("read", name);
  return bytes;
}

std::string read_file(const fs::path& path, Limit most) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("open", path);
  note_input(path);
  if (fs::is_regular_file(path)) check_size(fs::file_size(path), path, most);
  return read_all(file, path, most);
}

TemporaryPath::TemporaryPath(const fs::path& stem) {
  std::random_device random;
  path_ = fmt::format("{}.{:08x}{:08x}.tmp", stem.string(), random(), random());
}

TemporaryPath::TemporaryPath() : TemporaryPath(temporary_folder() / "smsim") {}

TemporaryPath::~TemporaryPath() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

OutputFile::OutputFile(const fs::path& path)
    : stream_(is_stream(path)),
      path_(stream_ ? path : replaced_file(path)),
      draft_(path_.parent_path() / "smsim"),
      file_(stream_ ? open_stream(path_) : open_draft(), path_) {}

// A kill leaves nothing of a file that has no name. NFS has no such files, and only /proc can name one later.
std::FILE* OutputFile::open_draft() {
  const int flags = O_TMPFILE | O_WRONLY | O_CLOEXEC;
  const int file = fs::exists("/proc/self/fd") ? open(path_.parent_path().c_str(), flags, 0666) : -1;
  nameless_ = file >= 0;
  return nameless_ ? fdopen(file, "w") : std::fopen(draft_.path().c_str(), "wxe");
}

void OutputFile::commit() {
  file_.flush();
  if (stream_) return;
  if (struct stat old{}; stat(path_.c_str(), &old) == 0) fchmod(fileno(file_.file_.get()), old.st_mode & ACCESSPERMS);
  const std::string opened = fmt::format("/proc/self/fd/{}", fileno(file_.file_.get()));
  const char* const draft = draft_.path().c_str();
  if (nameless_ && linkat(AT_FDCWD, opened.c_str(), AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0) fail("write", path_);
  // NFS may report a full disk only on closing.
  if (std::fclose(file_.file_.release()) != 0 || std::rename(draft, path_.c_str()) != 0) fail("write", path_);
}

void check_writable(const fs::path& path) {
  if (!is_stream(path)) replaced_file(path);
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
  if (access(path.c_str(), W_OK) != 0) fail("write to", path);
}

}  // namespace smsim
