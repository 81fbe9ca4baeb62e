#include "traces/sass/disassembler.h"

#include <gmock/gmock.h>

#include "support/environment.h"
#include "support/scratch.h"

namespace smsim::sass {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using testing::complaint;
using ::testing::HasSubstr;
using testing::Variable;

class Disassembler : public ::testing::Test {
 protected:
  static std::string decode() {
    constexpr std::array<std::uint64_t, 2> kCode{0x00000a00ff017b82, 0x000e220000000800};
    return disassemble(bytes_of(kCode), 90).at(0).text;
  }
  static constexpr const char* kText = "LDC R1, c[0x0][0x28]";

  testing::Scratch scratch_;
  Variable cache_{"XDG_CACHE_HOME", scratch_.path()};
};

TEST_F(Disassembler, CachedCodeNeedsNoNvdisasm) {
  const auto without_nvdisasm = [&] {
    const Variable none("SMSIM_NVDISASM", scratch_.path() / "absent");
    return decode();
  };
  EXPECT_THAT(complaint(without_nvdisasm), AllOf(HasSubstr("cannot run nvdisasm"), HasSubstr("./setup --deps")));
  EXPECT_EQ(decode(), kText);
  EXPECT_EQ(without_nvdisasm(), kText);
}

TEST_F(Disassembler, ADamagedEntryIsMadeAgain) {
  decode();
  const fs::path entry = *fs::directory_iterator(scratch_.path() / "smsim/sass-1");
  const std::string whole = read_file(entry);
  write_file(entry, whole.substr(0, whole.size() - 1) + static_cast<char>(~whole.back()));
  EXPECT_EQ(decode(), kText);
  EXPECT_EQ(read_file(entry), whole);
}

TEST_F(Disassembler, ACacheThatCannotBeWrittenIsHarmless) {
  scratch_.write("smsim", "a file where the folder should be");
  EXPECT_EQ(decode(), kText);
}

TEST_F(Disassembler, AFailingOrSilentNvdisasmIsReportedAndNotCached) {
  const std::string script = scratch_.path() / "nvdisasm";
  const Variable chosen("SMSIM_NVDISASM", script);
  for (const auto& [body, message] : {std::pair("echo too old >&2; exit 1", "too old"), {"true", "no instruction"}}) {
    write_file(script, std::string("#!/bin/sh\n") + body);
    fs::permissions(script, fs::perms::owner_all);
    EXPECT_THAT(complaint(decode), HasSubstr(message));
  }
  EXPECT_FALSE(fs::exists(scratch_.path() / "smsim"));
}

}  // namespace
}  // namespace smsim::sass
