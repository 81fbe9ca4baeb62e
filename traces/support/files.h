// Every failure here is an InputError that names the file and the system's reason.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "traces/support/limits.h"

namespace smsim {

class File {
 public:
  // `mode` is fopen's.
  File(std::filesystem::path path, const char* mode);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;
  void read_at(std::uint64_t offset, void* data, std::size_t bytes) const;
  void append(std::string_view bytes);
  void flush();

 private:
  friend class OutputFile;
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  File(std::FILE* opened, std::filesystem::path path);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

std::string read_all(std::istream& stream, const std::filesystem::path& name, Limit most = Limit::kFile);
std::string read_file(const std::filesystem::path& path, Limit most = Limit::kFile);

// A fresh name that starts with `stem`. Whatever has that name is removed with this object.
class TemporaryPath {
 public:
  explicit TemporaryPath(const std::filesystem::path& stem);
  // In the system's folder for temporary files.
  TemporaryPath();
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A pipe, a device or a standard stream, which is written to and never replaced.
bool is_stream(const std::filesystem::path& path);

// A file that takes its name only once it is whole, so that a failed run leaves the old one as it was.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);

  void append(std::string_view bytes) { file_.append(bytes); }
  void commit();

 private:
  std::FILE* open_draft();

  bool stream_;
  bool nameless_ = false;
  std::filesystem::path path_;
  TemporaryPath draft_;
  File file_;
};

void check_writable(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);
// Unless it exists. Fails too where it cannot be written to.
void make_folder(const std::filesystem::path& path);

// The bytes of a contiguous container.
template <class Container>
std::string_view bytes_of(const Container& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof *values.data()};
}

}  // namespace smsim
