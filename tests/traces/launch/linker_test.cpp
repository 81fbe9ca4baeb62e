#include <elf.h>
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
    sources.push_back(launch.kernel.program.describe(launch.function_pointers.at(pointer)));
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

// A cubin that sections are added to.
class Edited {
 public:
  Edited() {
    headers =
        elements<Elf64_Shdr>(image.substr(at<Elf64_Ehdr>(0).e_shoff, at<Elf64_Ehdr>(0).e_shnum * sizeof(Elf64_Shdr)));
  }

  template <class T>
  T& at(std::size_t offset) {
    return *reinterpret_cast<T*>(&image.at(offset));
  }
  void add(Elf64_Word type, std::size_t link, std::size_t info, std::string_view bytes) {
    image.resize((image.size() + 7) / 8 * 8);
    headers.push_back({0, type, 0, 0, image.size(), bytes.size(), static_cast<Elf64_Word>(link),
                       static_cast<Elf64_Word>(info), 8, 0});
    image += bytes;
  }
  sass::Cubin cubin() {
    image.resize((image.size() + 7) / 8 * 8);
    at<Elf64_Ehdr>(0).e_shoff = image.size();
    at<Elf64_Ehdr>(0).e_shnum = headers.size() < SHN_LORESERVE ? headers.size() : 0;
    headers[0].sh_size = headers.size() < SHN_LORESERVE ? 0 : headers.size();
    return {image + std::string(bytes_of(headers)), "edited"};
  }
  std::size_t symbol_table() const {
    return std::ranges::find(headers, SHT_SYMTAB, &Elf64_Shdr::sh_type) - headers.begin();
  }

  std::string image = read_file(SMSIM_SOURCE_DIR "/tests/kernels/module.cubin");
  const sass::Cubin original{image, "original"};
  std::vector<Elf64_Shdr> headers;
};

TEST(Cubin, ASymbolsSectionMayBePastWhatSixteenBitsCount) {
  Edited edited;
  const std::uint32_t kernel = edited.original.find_symbol("calls", sass::Symbol::Kind::kKernel);
  const std::uint32_t variable = edited.original.find_symbol("initial", sass::Symbol::Kind::kVariable);
  const std::size_t table = edited.headers[edited.symbol_table()].sh_offset;
  edited.headers.resize(1 << 16);
  edited.headers.push_back(edited.headers[edited.original.symbols()[kernel].section]);
  edited.at<Elf64_Sym>(table + kernel * sizeof(Elf64_Sym)).st_shndx = SHN_XINDEX;
  edited.at<Elf64_Sym>(table + variable * sizeof(Elf64_Sym)).st_shndx = SHN_ABS;
  std::vector<Elf64_Word> indices(edited.original.symbols().size());
  indices[kernel] = 1 << 16;
  edited.add(SHT_SYMTAB_SHNDX, edited.symbol_table(), 0, bytes_of(indices));
  const sass::Cubin cubin = edited.cubin();
  EXPECT_EQ(cubin.symbols()[kernel].section, 1 << 16);
  EXPECT_EQ(cubin.symbols()[variable].section, 0);
}

TEST(Cubin, ARelocationWithoutAnAddendFindsItInTheDatum) {
  Edited edited;
  const std::uint32_t variable = edited.original.find_symbol("initial", sass::Symbol::Kind::kVariable);
  const sass::Symbol& seven = edited.original.symbols()[variable];
  edited.add(SHT_REL, edited.symbol_table(), seven.section,
             bytes_of(std::array{Elf64_Rel{seven.offset, ELF64_R_INFO(variable, 1)}}));
  EXPECT_EQ(edited.cubin().sections()[seven.section].relocations.back().addend, 7);
}

TEST(Cubin, AnInactiveSectionHeaderMayHoldAnything) {
  Edited edited;
  edited.headers.push_back({~0U, SHT_NULL, SHF_EXECINSTR, 1, ~0U, 9, 0, 0, 0, 0});
  const sass::Cubin cubin = edited.cubin();
  EXPECT_EQ(cubin.sections().back().size, 0);
  EXPECT_FALSE(cubin.sections().back().is_code());
}

TEST(Cubin, OneThatWasLoadedAtAnAddressIsRefused) {
  Edited edited;
  const std::uint32_t kernel = edited.original.find_symbol("calls", sass::Symbol::Kind::kKernel);
  edited.headers[edited.original.symbols()[kernel].section].sh_addr = 0x7f00'0000'0000;
  EXPECT_THAT(complaint([&] { edited.cubin(); }), HasSubstr("a section has an address"));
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
