#include "sim/config/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <sstream>

#include "support/scratch.h"

namespace smsim {
namespace {

using ::testing::AllOf;
using testing::complaint;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using testing::Scratch;

std::string setting_complaint(const std::string& setting) {
  return complaint([&] { load_gpu("h100", std::vector{setting}); });
}

std::string file_complaint(std::string_view text) {
  return complaint([&] { load_gpu(Scratch().write("my.toml", text)); });
}

TEST(Config, AnH100IsTheDefaultForHopperCode) {
  EXPECT_EQ(default_gpu(90), "h100");
  EXPECT_EQ(load_gpu("H100").name, "h100");
  EXPECT_EQ(load_gpu("h100").sm_count, 132);
  EXPECT_EQ(load_gpu("h200").name, "h200");
  EXPECT_THAT(complaint([] { default_gpu(52); }), HasSubstr("h100 (sm_90)"));
}

TEST(Config, EveryBuiltInValueHasASource) {
  for (const std::string& name : builtin_gpus()) {
    std::istringstream lines(describe_gpu(name));
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line[0] == '#' || line[0] == '[' || line.starts_with("format") || line.starts_with("extends"))
        continue;
      EXPECT_THAT(line, ContainsRegex("(measured|published|assumed) = \".+\"")) << name;
    }
  }
}

TEST(Config, AFileExtendsAnotherBesideItAndSettingsComeLast) {
  const Scratch scratch;
  scratch.write("base.toml",
                "\xef\xbb\xbf"
                "extends = 'H100'\r\nsm_count = { value = 66, assumed = 'half' }\r\n");
  const std::string file = scratch.write("mine.toml", "extends = 'base.toml'");
  EXPECT_EQ(load_gpu(file).name, "mine");
  EXPECT_EQ(load_gpu(file).sm_count, 66);
  EXPECT_EQ(load_gpu(file, std::vector<std::string>{"sm_count=4", "sm_count = 8"}).sm_count, 8);
}

// Each parameter as it is typed in a shell, with no quotes or brackets.
std::vector<std::string> as_settings(GpuConfig config) {
  Parameters parameters;
  config.declare(parameters);
  const auto type = []<class T>(const T* field) {
    if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
      return fmt::to_string(*field);
    } else {
      return fmt::format("{}", fmt::join(*field, ","));
    }
  };
  std::vector<std::string> settings;
  for (const Parameter& each : parameters.all()) settings.push_back(each.key + "=" + std::visit(type, each.field));
  return settings;
}

TEST(Config, SettingEveryKeyTurnsOneGpuIntoAnother) {
  const std::vector<std::string> h200 = as_settings(load_gpu("h200"));
  EXPECT_NE(as_settings(load_gpu("h100")), h200);
  EXPECT_EQ(as_settings(load_gpu("h100", h200)), h200);
}

TEST(Config, ThePrintedFileLoadsAsTheSameGpu) {
  for (const std::string& name : builtin_gpus()) {
    const std::string text = describe_gpu(name, std::vector<std::string>{"sm_count=66"});
    EXPECT_THAT(text,
                AllOf(HasSubstr("extends = \"" + name), HasSubstr("Range: 1 to"), HasSubstr("\nsm_count = 66\n")));
    EXPECT_EQ(describe_gpu(Scratch().write(name + ".toml", text)), text);
  }
}

TEST(Config, AnUnknownNameSuggestsTheNearest) {
  EXPECT_THAT(complaint([] { load_gpu("h10"); }), HasSubstr("did you mean `h100`?"));
  EXPECT_THAT(setting_complaint("sm_cuont=4"), HasSubstr("did you mean `sm_count`?"));
  EXPECT_THAT(file_complaint("extends = 'h100'\nsmcount = { value = 4 }"),
              HasSubstr("my.toml:2: unknown key `smcount`; did you mean `sm_count`?"));
  EXPECT_THAT(file_complaint("\nextends = 'h2000'"),
              HasSubstr("my.toml:2: no GPU is named `h2000`; did you mean `h200`?"));
}

TEST(Config, ABadValueSaysWhatIsAllowed) {
  EXPECT_THAT(setting_complaint("sm_count=0"),
              HasSubstr("--set sm_count=0: `sm_count` is 0, outside its range of 1 to"));
  EXPECT_THAT(setting_complaint("sm_count=4294967297"), HasSubstr("outside its range"));
  EXPECT_THAT(setting_complaint("sm_count=1.5"), HasSubstr("whole number"));
  EXPECT_THAT(setting_complaint("sm_count=many"), HasSubstr("no value for `sm_count`"));
  EXPECT_THAT(setting_complaint("sm_count"), HasSubstr("KEY=VALUE"));
}

TEST(Config, AnIncompleteCircularOrNewerFileIsRefused) {
  EXPECT_THAT(file_complaint("sm_count = 4"), HasSubstr("extends = \"h100\""));
  EXPECT_THAT(file_complaint("extends = 'my.toml'"), HasSubstr("circle"));
  EXPECT_THAT(file_complaint("format = 2"), HasSubstr("newer"));
}

}  // namespace
}  // namespace smsim
