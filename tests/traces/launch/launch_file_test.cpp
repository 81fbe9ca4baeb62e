#include "traces/launch/launch_file.h"

#include <gmock/gmock.h>

#include "support/environment.h"
#include "support/module_launch.h"
#include "traces/launch/arguments.h"
#include "traces/support/text.h"
#include "traces/support/warnings.h"

namespace smsim {
namespace {

using ::testing::AllOf;
using testing::elements;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::module_launch;
using testing::Scratch;

Launch load(std::string_view rest) { return load_launch(module_launch(Scratch(), rest)); }

Launch one_thread(std::string_view kernel, std::string_view rest) {
  return load(fmt::format("kernel = '{}'\ngrid = 1\nblock = 1\n{}", kernel, rest));
}

template <class T>
std::vector<T> filled(std::string_view keys) {
  return elements<T>(
      one_thread("nothing", fmt::format("buffer = [{{ name = 'a', {} }}]", keys)).allocations.back().bytes);
}

template <class T>
T rounded(const char* type, const char* value) {
  return filled<T>(fmt::format("type = '{}', count = 1, fill = 'constant', value = {}", type, value)).at(0);
}

TEST(Fill, UniformIsSplitMix64) {
  // The generator's published first outputs from seed 0 are e220a8397b1dcdaf and 6e789e6aa1b965f4.
  EXPECT_THAT(filled<std::uint32_t>("type = 'u32', count = 2, fill = 'uniform', high = 4294967296"),
              ElementsAre(0x7b1dcdaf, 0xa1b965f4));
  EXPECT_THAT(filled<float>("type = 'f32', count = 2, fill = 'uniform', low = 0, high = 1"),
              ElementsAre(0xe220a8p-24F, 0x6e789ep-24F));
  EXPECT_THAT(filled<double>("type = 'f64', count = 1, fill = 'uniform', low = -1, high = 2, step = 0.25"),
              ElementsAre(-1 + 0.25 * (0xe220a8397b1dcdaf % 12)));
}

TEST(Fill, IotaWrapsAndItsRemainderIsNeverNegative) {
  EXPECT_THAT(filled<std::uint8_t>("type = 'U8', count = 3, fill = 'Iota', low = 254"), ElementsAre(254, 255, 0));
  EXPECT_THAT(filled<int>("type = 'i32', count = 3, fill = 'iota', step = -2, modulo = 5"), ElementsAre(0, 3, 1));
  EXPECT_EQ(filled<float>("type = 'f32', count = 3000, fill = 'iota', step = 0.5").back(), 1499.5F);
}

TEST(Fill, NarrowFloatsRoundToNearestEvenThroughF32) {
  EXPECT_EQ(rounded<std::uint16_t>("f16", "2049"), 0x6800);
  EXPECT_EQ(rounded<std::uint16_t>("f16", "2051"), 0x6802);
  EXPECT_EQ(rounded<std::uint16_t>("f16", "2049.00001"), 0x6800);
  EXPECT_EQ(rounded<std::uint16_t>("f16", "-6e-8"), 0x8001);
  EXPECT_EQ(rounded<std::uint16_t>("f16", "65520"), 0x7c00);
  EXPECT_EQ(rounded<std::uint16_t>("bf16", "257"), 0x4380);
  EXPECT_EQ(rounded<std::uint16_t>("bf16", "nan"), 0x7fc0);
  EXPECT_EQ(rounded<std::uint8_t>("e4m3", "464"), 0x7e);
  EXPECT_EQ(rounded<std::uint8_t>("e4m3", "465"), 0x7f);
  EXPECT_EQ(rounded<std::uint8_t>("e5m2", "-inf"), 0xfc);
}

TEST(LaunchFile, BuffersStartOn2MiBBoundariesAndFilesLieBesideIt) {
  const Scratch scratch;
  scratch.write("data.bin", "\1\2\3\4");
  const Launch launch =
      load_launch(module_launch(scratch,
                                "kernel = 'nothing'\r\ngrid = [2, 3.0]\r\nblock = [1]\r\ncooperative = true\r\n"
                                "[[buffer]]\r\nname = 'a'\r\ntype = 'u8'\r\ncount = 2097153\r\n[[buffer]]\r\nname = "
                                "'b'\r\ntype = 'u16'\r\ncount = 2\r\nfill = 'file'\r\npath = 'data.bin'"));
  const Allocation& second = launch.allocations.back();
  EXPECT_EQ(second.address - launch.allocations.end()[-2].address, 4 << 20);
  EXPECT_THAT(elements<std::uint16_t>(second.bytes), ElementsAre(0x201, 0x403));
  EXPECT_EQ(launch.kernel.grid, (Dim3{2, 3, 1}));
  EXPECT_TRUE(launch.kernel.cooperative);
}

TEST(LaunchFile, ArgumentsLieAtTheKernelsOffsets) {
  const Launch launch = one_thread("arguments", R"(buffer = [{ name = "a", type = "i32", count = 8 }]
args = [{ hex = "7F" }, { struct = [{ at = 8, i16 = -2 }, { at = 0, buffer = "a", offset = 4 }] }, { f64 = 1 }])");
  EXPECT_THAT(elements<std::uint64_t>(launch.parameters),
              ElementsAre(0x7f, launch.allocations.back().address + 4, 0xfffe, 0x3ff0000000000000));
}

TEST(LaunchFile, MembersWithNoOffsetLieAsInCpp) {
  const Launch launch = one_thread("arguments", R"(args = [{ bool = true },
  { struct = [{ bool = true }, { i16 = 2 }, { u8 = 3 }, { at = 6, u8 = 4 }, { i32 = 5 }] }, { f64 = 0 }])");
  EXPECT_THAT(elements<std::uint64_t>(launch.parameters), ElementsAre(1, 0x0004'0003'0002'0001, 5, 0));
}

TEST(LaunchFile, WhatIsLegalButLikelyAMistakeGivesAWarning) {
  const Scratch scratch;
  scratch.write("data.bin", "12345678");
  const auto warnings = [&](const char* rest) {
    std::vector<std::string> said;
    const WarningCollector collector(said);
    load_launch(module_launch(scratch, fmt::format("grid = 1\nblock = 1\n{}", rest)));
    return said;
  };
  EXPECT_THAT(warnings("kernel = 'calls'\nargs = [{ u64 = 0 }, { i32 = 2 }]"), ElementsAre());
  EXPECT_THAT(warnings("kernel = 'calls'\nargs = [{ f64 = 1 }, { f32 = 2 }]"),
              ElementsAre(HasSubstr("as `int*`"),
                          HasSubstr(":5: argument 2 of 2 is given as f32, and the kernel reads its bits as `int`")));
  EXPECT_THAT(
      warnings(
          "kernel = 'nothing'\nbuffer = [{ name = 'a', type = 'f32', count = 1, fill = 'file', path = 'data.bin' }]"),
      ElementsAre(HasSubstr("holds 8 bytes")));
}

TEST(LaunchFile, AnIntegerForAFloatGivesAWarningUnlessItLooksLikeItsBits) {
  std::vector<std::string> said;
  const WarningCollector collector(said);
  // k<2>(std::pair<int, float>, float, float)
  check_argument_types(toml_file::parse("args = [{ i64 = 1 }, { i32 = 0x40000000 }, { i32 = 2 }]", "k.toml"),
                       "_Z1kILi2EEvSt4pairIifEff");
  EXPECT_THAT(said, ElementsAre("k.toml:1: argument 3 of 3 is given as i32, and the kernel reads its bits as `float`"));
}

TEST(LaunchFile, SpacesInAKernelsNameCountOnlyBetweenWords) {
  const std::string symbol = "_Z1kIjLi0EEvPf";
  for (const char* name : {"k<unsigned int,0>", "k< unsigned  int, 0 >", "void k<unsigned int, 0>(float *)"})
    EXPECT_TRUE(names_symbol(name, symbol)) << name;
  for (const char* name : {"k<unsignedint,0>", " ", "id k"}) EXPECT_FALSE(names_symbol(name, symbol)) << name;
}

TEST(LaunchFile, ATensorMapHasTheDriversLayout) {
  const Launch launch = one_thread("tiles", R"(args = [{ tensor_map = "m" }]
buffer = [{ name = "a", type = "bf16", count = 8 }]
tensor_map = [{ name = "m", buffer = "a", dims = [1024, 512, 3], strides = [2048, 0x1000000010], box = [64, 128, 2], swizzle = 128 }])");
  const auto words = elements<std::uint32_t>(std::span(launch.parameters).last(128));
  const auto high = static_cast<std::uint32_t>(launch.allocations.back().address >> 32);
  EXPECT_EQ(words, (std::vector<std::uint32_t>{0,    high,      2 << 4 | 10 << 7 | 3 << 13,
                                               128,  1,         0,
                                               0,    0x10,      1023,
                                               511,  2,         0,
                                               0,    63U << 24, 0x17f,
                                               0,    32768,     0,
                                               1024, 0,         0,
                                               0,    0,         0,
                                               0,    0,         0,
                                               0,    0,         0,
                                               0,    0}));
}

TEST(LaunchFile, ATensorMapsOptionsAreInItsFormatWord) {
  const auto format = [](const char* keys) {
    const Launch launch = one_thread("tiles", fmt::format(R"(args = [{{ tensor_map = "m" }}]
buffer = [{{ name = "a", type = "f32", count = 8 }}]
tensor_map = [{{ name = "m", buffer = "a", dims = [4, 2, 2], strides = [32, 64], box = [4, 1, 1], {} }}])",
                                                          keys));
    return elements<std::uint32_t>(std::span(launch.parameters).last(128))[2] ^ (2 << 4 | 7 << 7);
  };
  EXPECT_EQ(format("interleave = 32, swizzle = 32"), 2 << 11 | 1 << 13);
  EXPECT_EQ(format("fill = 'NaN'"), 1 << 15);
  EXPECT_EQ(format("tf32 = true"), 1 << 16);
  EXPECT_EQ(format("l2_promotion = 128"), 2 << 17);
}

TEST(LaunchFile, ACppKernelGoesByItsOwnNameAndBringsItsCluster) {
  for (const char* name : {"scale<3>", "shapes::scale<3>", "void shapes::scale<3>(float*)"}) {
    const Kernel kernel = load(fmt::format("kernel = '{}'\ngrid = 4\nblock = 1\nargs = [{{ u64 = 0 }}]", name)).kernel;
    EXPECT_EQ(kernel.program.name, "_ZN6shapes5scaleILi3EEEvPf");
    EXPECT_EQ(kernel.cluster, (Dim3{2, 1, 1}));
  }
}

TEST(LaunchFile, AMistakeIsGivenWithItsLineAndRemedy) {
  const std::string idle = "kernel = 'nothing'\ngrid = 1\nblock = 1\n";
  const std::string takes_three = "kernel = 'arguments'\ngrid = 1\nblock = 1\n";
  const std::string buffer = idle + "[[buffer]]\nname = 'a'\ntype = 'i32'\ncount = 4\n";
  const std::string map = buffer + "[[tensor_map]]\nname = 'm'\nbuffer = 'a'\ndims = [4, 2, 2]\nstrides = [16, 32]\n";
  const std::string tiled = map + "box = [4, 1, 1]\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {map + "box = [4, 1]", ":14: `box` must have 3 entries"},
      {tiled + "offset = 8", ":15: .*multiple of 16"},
      {tiled + "fill = 'nan'", ":15: .*needs f16"},
      {tiled + "tf32 = true", ":15: .*needs a buffer of f32"},
      {tiled + "l2_promotion = 32", ":15: .*one of 0, 64, 128, 256"},
      {tiled + "im2col = {}", ":14: .*not both"},
      {map + "im2col = { lower = [1], upper = [-1], channels = 4, pixels = 1 }", ":14: no pixel"},
      {"kernel = 'nothign'", ":2: .*did you mean `nothing`"},
      {"kernel = 'scale'", ":2: .*several kernels"},
      {"kernel = nothing", ":2: not valid TOML"},
      {"kernel = 'nothing'\ngrid = 1", "`block` is missing"},
      {idle + "dynamic_shmem = 4", ":5: .*did you mean `dynamic_smem`"},
      {"kernel = 'calls'\ngrid = 1\nblock = [32, 4]", ":4: .*128 threads.*at most 64"},
      {"kernel = 'nothing'\nblock = 1\ngrid = [1, 65536]", ":4: .*1 to 65535"},
      {"kernel = 'scale<2>'\nblock = 1\ngrid = 3", ":4: .*multiple of the cluster"},
      {"kernel = 'scale<2>'\nblock = 1\ncluster = 4", ":4: .*compiled for cluster"},
      {takes_three + "args = []", ":5: .*takes 3.*1, 16, 8"},
      {takes_three + "args = [{ i32 = 1 }, {}, {}]", ":5: argument 1 of 3 is 4 bytes.*is 1"},
      {takes_three + "args = [{ i8 = 128 }, {}, {}]", ":5: .*-128 to 127"},
      {takes_three + "args = [1, 2, 3]", ":5: an argument is a table"},
      {takes_three + "args = [{ hex = '7' }, {}, {}]", ":5: .*pairs of hexadecimal"},
      {takes_three + "args = [{ buffer = 'b' }, {}, {}]", ":5: no .*buffer.* is named `b`"},
      {takes_three + "args = [{ i8 = 1 }, { struct = [{ at = 0, u64 = 0 }, { at = 7, u8 = 1 }] }, {}]",
       ":5: .*overlaps"},
      {takes_three + "args = [{ i8 = 1 }, { struct = [{ hex = '00' }] }, {}]", ":5: .*needs its byte offset"},
      {buffer + "fill = 'file'\npath = 'a.npy'", ":10: .*tofile"},
      {idle + "[buffer]\nname = 'a'", ":5: .*two brackets"},
      {idle + "buffer = [{ name = '../a', type = 'u8', count = 1 }]", ":5: .*slash"},
      {idle + "buffer = [{ name = 'a', type = 'float', count = 1 }]", ":5: .*f32"},
      {idle + "buffer = [{ name = 'a', type = 'f64', count = 1_000_000_000_000 }]", ":5: .*--limit memory_mib=N"},
      {idle + "symbol = [{ name = 'table', type = 'i32', count = 5 }]", ":5: .*has 16"},
      {buffer + buffer.substr(idle.size()), ":10: .*used twice"},
      {"kernel = 'CALLS'", ":2: .*did you mean `calls"},
      {idle + "dynamic_smem = '64'", ":5: .*not text in quotes"},
      {buffer + "dynamic_smem = 64", ":9: .*above the first"},
      {buffer + "value = 3", ":9: `value` needs a `fill`"},
      {buffer + "fill = 'uniform'\nhigh = 0", ":10: no value lies"},
      {buffer + "fill = 'iota'\nstep = 0.5", ":10: .*whole number"},
      {buffer + "fill = 'file'\npath = 'absent.bin'", ":10: cannot open .*absent.bin"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(testing::complaint([&] { load(mistake.first); }),
                AllOf(HasSubstr("launch.toml:"), ::testing::ContainsRegex(mistake.second)));
  }
}

std::string source_launch(const Scratch& scratch, std::string_view source) {
  return scratch.write("launch.toml", fmt::format("source = {}\nkernel = 'k'\ngrid = 1\nblock = 1", source));
}

TEST(LaunchFile, ASourceIsCompiledForTheGpuAndAgainWhenAnIncludeChanges) {
  const Scratch scratch;
  const testing::Variable cache("XDG_CACHE_HOME", scratch.path());
  scratch.write("k.cu", "#include <the size.h>\n__global__ void __launch_bounds__(kSize * TIMES) k() {}");
  scratch.write("the size.h", "constexpr int kSize = 32;");
  const std::string launch = source_launch(scratch, "'k.cu'\ncompiler_flags = ['-I.', '-DTIMES=2']");
  const auto outcome = [&] { return testing::complaint([&] { load_launch(launch); }); };
  if (outcome().find("needs NVIDIA's nvcc") != std::string::npos) GTEST_SKIP() << "nvcc is absent";
  EXPECT_EQ(load_launch(launch, 80).kernel.program.architecture, 80);
  {
    const testing::Variable nowhere_to_compile("TMPDIR", scratch.path() / "absent");
    EXPECT_EQ(load_launch(launch).kernel.program.architecture, 90);
  }
  scratch.write("the size.h", "");
  EXPECT_THAT(outcome(), AllOf(HasSubstr("launch.toml:1: "), HasSubstr("k.cu(2): error"), HasSubstr("kSize")));

  scratch.write("k.ptx", ".version 8.0\r\n.target sm_86\r\n.address_size 64\r\n.entry k() { ret; }\r\n");
  EXPECT_EQ(load_launch(source_launch(scratch, "'k.ptx'")).kernel.program.architecture, 86);
}

TEST(LaunchFile, ASourceThatCannotBeCompiledSaysWhy) {
  const Scratch scratch;
  const testing::Variable absent("SMSIM_NVCC", scratch.path() / "absent");
  const auto outcome = [&](const char* source) {
    return testing::complaint([&] { load_launch(source_launch(scratch, source)); });
  };
  scratch.write("k.cu", "");
  scratch.write("$(k).cu", "");
  EXPECT_THAT(outcome("'k.cu'"), HasSubstr("CUDA Toolkit"));
  EXPECT_THAT(outcome("'$(k).cu'"), HasSubstr("shell"));
  EXPECT_THAT(outcome("'k.cubin'"), HasSubstr("a .cu or a .ptx"));
  EXPECT_THAT(outcome("'k.cu'\ncubin = 'k.cubin'"), HasSubstr("not both"));
}

}  // namespace
}  // namespace smsim
