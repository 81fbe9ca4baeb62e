#include "sim/config/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <map>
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

TEST(Config, EachArchitectureHasItsDefault) {
  const std::map<int, std::string> defaults{{70, "v100"},    {75, "t4"},    {80, "a100"},    {86, "rtx3090"},
                                            {89, "rtx4090"}, {100, "b200"}, {120, "rtx5090"}};
  for (const auto& [architecture, name] : defaults) {
    EXPECT_EQ(default_gpu(architecture), name);
    EXPECT_EQ(load_gpu(name).architecture, architecture);
  }
}

TEST(Config, WhatWasMeasuredOnOneGpuIsNotSaidOfAnother) {
  using Names = std::vector<std::string>;
  for (const std::string& name : builtin_gpus()) {
    if (load_gpu(name).architecture == 90) continue;
    EXPECT_THAT(describe_gpu(name), ::testing::Not(HasSubstr("measured = "))) << name;
    EXPECT_EQ(load_gpu(name).calibrated_on, Names{}) << name;
  }
  EXPECT_THAT(describe_gpu("rtx4090"), AllOf(HasSubstr("assumed = \"as measured on the h100\""),
                                             HasSubstr("assumed = \"as published for the rtx3090\"")));
  EXPECT_THAT(describe_gpu("h200"), HasSubstr("measured = \"sequences fetch/*\", of = \"h100\""));
  EXPECT_EQ(load_gpu("h100").calibrated_on, Names{"h100"});
  EXPECT_EQ(load_gpu("h200").calibrated_on, (Names{"h100", "h200"}));
  const Scratch scratch;
  EXPECT_EQ(load_gpu(scratch.write("h100.toml", "extends = 'h100'\narchitecture = 89")).calibrated_on, Names{});
  EXPECT_EQ(load_gpu(scratch.write("mine.toml", describe_gpu("h100"))).calibrated_on, Names{"h100"});
}

TEST(Config, AFileEditsTheListsThatItInherits) {
  const GpuConfig moved = load_gpu(Scratch().write("my.toml", R"(extends = 'h100'
      pipes.alu.opcodes = { remove = ['mov'] }
      pipes.fma.opcodes = { add = ['Mov'], assumed = 'a what-if' })"));
  EXPECT_THAT(moved.sm.pipes.alu.opcodes,
              AllOf(::testing::Contains("LOP3"), ::testing::Not(::testing::Contains("MOV"))));
  EXPECT_THAT(moved.sm.pipes.fma.opcodes, ::testing::IsSupersetOf({"FFMA", "MOV"}));
  EXPECT_THAT(setting_complaint("pipes.fma.opcodes={ add = ['MOV'] }"),
              HasSubstr("MOV is in both pipes.alu.opcodes and pipes.fma.opcodes"));
  EXPECT_THAT(setting_complaint("pipes.alu.opcodes={ add = ['LDG'] }"), HasSubstr("LDG belongs to a unit"));
  EXPECT_THAT(setting_complaint("pipes.alu.opcodes={ remove = ['LOP4'] }"), HasSubstr("did you mean `LOP3`?"));
  EXPECT_THAT(setting_complaint("sm_count={ add = [1] }"), HasSubstr("`sm_count` is none"));
  EXPECT_THAT(setting_complaint("sm.absent_opcodes=HMAA"), HasSubstr("did you mean `HMMA`?"));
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
