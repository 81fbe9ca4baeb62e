#include "traces/support/files.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;
using testing::complaint;
using ::testing::HasSubstr;
using testing::Scratch;

TEST(OutputFile, OneThatIsNeverCommittedLeavesTheOldFileAndNoOther) {
  const Scratch scratch;
  const std::string path = scratch.write("result", "old");
  OutputFile(path).append("new");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST(OutputFile, WritesThroughALink) {
  const Scratch scratch;
  const std::string target = scratch.write("target", "old");
  fs::create_symlink(target, scratch.path() / "link");
  scratch.write("link", "new");
  EXPECT_EQ(read_file(target), "new");
}

TEST(Files, AFailureNamesTheFileAndTheReason) {
  const Scratch scratch;
  EXPECT_THAT(complaint([&] { scratch.write("absent/result", ""); }), HasSubstr("absent/result: No such file"));
  EXPECT_THAT(complaint([&] { write_file(scratch.path(), ""); }), HasSubstr("Is a directory"));
  EXPECT_THAT(complaint([&] { read_file(scratch.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(complaint([&] { read_file("/dev/zero", Limit::kText); }), HasSubstr("limit of 16 MiB"));
}

}  // namespace
}  // namespace smsim
