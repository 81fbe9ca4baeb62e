#include <gmock/gmock.h>

#include <random>

#include "support/module_launch.h"
#include "traces/launch/launch_file.h"
#include "traces/launch/linker.h"
#include "traces/sass/attributes.h"

namespace smsim {
namespace {

using testing::complaint;
using ::testing::Contains;
using testing::elements;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::kCallsLaunch;
using testing::module_launch;
using ::testing::Pair;
using testing::Scratch;

const Allocation& find(const Launch& launch, const char* name) {
  return launch.allocations.at(std::ranges::find(launch.allocations, name, &Allocation::name) -
                               launch.allocations.begin());
}

Launch calls(const char* cubin) { return load_launch(module_launch(Scratch(), kCallsLaunch, cubin)); }

class AnyBuild : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Cubin, AnyBuild, ::testing::ValuesIn(testing::kModuleCubins),
                         [](const auto& test) { return test.param; });

TEST_P(AnyBuild, GivesTheKernelsResources) {
  const Launch launch = calls(GetParam());
  EXPECT_EQ(launch.kernel.program.name, "_Z5callsPii");
  EXPECT_EQ(launch.kernel.program.architecture, 90);
  EXPECT_EQ(launch.kernel.static_shared, 256);
  EXPECT_EQ(launch.kernel.barriers, 1);
  EXPECT_GE(launch.kernel.registers, 24);
  EXPECT_EQ(launch.parameter_offset, 0x210);
  EXPECT_EQ(launch.parameters.size(), 12);
}

TEST_P(AnyBuild, RelocatesVariablesAndLeavesTheRestOfASymbolAsCompiled) {
  const Launch launch = calls(GetParam());
  EXPECT_THAT(elements<int>(find(launch, "initial").bytes), ElementsAre(7, 8, 9));
  EXPECT_THAT(elements<std::uint64_t>(find(launch, "middle").bytes), ElementsAre(find(launch, "initial").address + 4));
  EXPECT_THAT(elements<int>(launch.constant_banks.at(3)), ElementsAre(100, 200, 30, 40));
  EXPECT_THAT(launch.external_calls, ElementsAre(Pair(::testing::_, "vprintf")));
  EXPECT_TRUE(std::ranges::is_sorted(launch.allocations, {}, &Allocation::address));
  EXPECT_FALSE(find(launch, "middle").dumped);
}

TEST(Linker, FunctionsInOtherSectionsFollowTheKernel) {
  const Launch launch = calls("module_debug");
  const auto& code = launch.kernel.program.code;
  std::vector<std::string> sources;
  for (const std::uint64_t pointer : elements<std::uint64_t>(find(launch, "functions").bytes)) {
    sources.push_back(launch.kernel.program.describe((pointer - kCodeAddress) / sass::kInstructionBytes));
  }
  EXPECT_THAT(sources, ElementsAre(HasSubstr("(module.cu:13)"), HasSubstr("(module.cu:14)")));
  const std::string call = fmt::format("CALL.ABS.NOINC {:#x}", launch.external_calls.begin()->first - kCodeAddress);
  EXPECT_THAT(code, Contains(::testing::Field(&sass::Instruction::text, call)));
}

TEST(Linker, LineInformationNamesTheStatement) {
  const sass::Program program = calls("module").kernel.program;
  const auto store = std::ranges::find(program.code, "STG", &sass::Instruction::opcode) - program.code.begin();
  EXPECT_THAT(program.describe(store), HasSubstr("(module.cu:21)"));
}

TEST(Linker, UnlinkedCodeIsToldToLink) {
  EXPECT_THAT(complaint([] { calls("module_rdc"); }), HasSubstr("nvlink -arch=sm_90"));
}

TEST(Cubin, ADamagedOneIsReadOrRefusedAndNothingWorse) {
  const std::string whole = read_file(SMSIM_SOURCE_DIR "/tests/kernels/module_linked.cubin");
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string image = trial % 10 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
    for (int flips = 0; flips < 8; ++flips) image[random() % image.size()] = static_cast<char>(random());
    try {
      const sass::Cubin cubin(image, "damaged");
      const auto huge = [](const sass::Section& section) { return section.size > 1 << 20; };
      if (std::ranges::any_of(cubin.sections(), huge)) continue;  // it may only be slow to allocate
      const std::uint32_t kernel = cubin.find_symbol("calls", sass::Symbol::Kind::kKernel);
      sass::read_attributes(cubin, kernel);
      const Linker linker(cubin, kernel);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace smsim
