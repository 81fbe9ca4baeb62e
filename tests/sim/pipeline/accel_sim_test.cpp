#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zstd.h>

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <random>

#include "sim/convert.h"
#include "sim/recording.h"
#include "support/jobs.h"
#include "support/module_launch.h"
#include "traces/format/stream_reader.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;
namespace io = boost::iostreams;
using ::testing::AllOf;
using testing::complaint;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Lines = std::vector<std::string>;

constexpr const char* kCycles = "sm__cycles_active.max";
constexpr const char* kInstructions = "smsp__inst_executed.sum";
constexpr const char* kThreads = "smsp__thread_inst_executed_pred_on.sum";
const fs::path kPublic = SMSIM_SOURCE_DIR "/../shared/accel-sim-traces";

const Lines kWarp{"0000 ffffffff 1 R2 S2R 0 0",
                  "0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x7f0000000000 8",
                  "0020 80000005 1 R6 LDG.E.S8 1 R2 4 2 0x7f0000001000 -64 4160",
                  "0030 00000003 0 STS 2 R2 R5 4 0 0x10 0x30",
                  "0040 00000000 0 STG.E 2 R2 R6 4 1 0x0 0",
                  "0050 ffffffff 0 BAR.SYNC 0 0",
                  "0060 ffffffff 0 EXIT 0 0"};

// Eight lines.
std::string header(const std::string& version = "5", int blocks = 1, int warps = 1, int architecture = 80) {
  return fmt::format(
      "-kernel name = k\n-grid dim = ({},1,1)\n-block dim = ({},1,1)\n-nregs = 16\n-binary version = {}\n"
      "-shmem base_addr = 0x7ff100000000\n-local mem base_addr = 0x7ff000000000\n-accelsim tracer version = {}\n",
      blocks, warps * kLanes, architecture, version);
}

// The first instruction is on line 6 of it.
std::string body(const Lines& lines, int blocks = 1, int warps = 1, const char* before = "", const char* after = "") {
  std::string text = "#traces format\n";
  for (int block = 0; block < blocks; ++block) {
    text += fmt::format("#BEGIN_TB\nthread block = {},0,0\n", block);
    for (int warp = 0; warp < warps; ++warp) {
      text += fmt::format("warp = {}\ninsts = {}\n", warp, lines.size());
      for (const std::string& line : lines) text += fmt::format("{}{}{} \n", before, line, after);
    }
    text += "#END_TB\n";
  }
  return text;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

template <class Compressor>
std::string packed(const std::string& text) {
  std::string bytes;
  io::filtering_ostream out;
  out.push(Compressor());
  out.push(io::back_inserter(bytes));
  out << text;
  out.reset();
  return bytes;
}

// Two blocks of two warps, each of kWarp in chunks of one line.
std::string container() {
  const auto words = [](const std::vector<std::uint32_t>& numbers) { return std::string(bytes_of(numbers)); };
  const auto size = [](const auto& bytes) { return static_cast<std::uint32_t>(bytes.size()); };
  const std::string dictionary = fmt::format("{}", fmt::join(kWarp, "\n"));
  std::string file = header("6", 2, 2) + "#traces format\n" + '\0' + words({size(dictionary), 1}) + dictionary;
  std::string index = words({2});
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  for (std::uint32_t warp = 0; warp < 4; ++warp) {
    if (warp % 2 == 0) index += words({warp / 2, 0, 0, warp / 2, 0, 0, 0, 0, 0, 0, 2});
    index += words({size(kWarp), size(kWarp), size(file), 0}) + words(std::vector(kWarp.size(), 1U));
    file += words({size(kWarp), size(kWarp)});
    for (const std::string& line : kWarp) {
      std::string frame(ZSTD_compressBound(line.size()), '\0');
      frame.resize(ZSTD_compress_usingDict(context.get(), frame.data(), frame.size(), line.data(), line.size(),
                                           dictionary.data(), dictionary.size(), 3));
      file += words({size(frame)}) + frame;
    }
  }
  return file + index + words({size(file), 0});
}

std::string ungrouped(const char* further) {
  std::string text = header("5", 2, 2) + "#traces format\n";
  for (const std::string& line : kWarp) {
    for (const char* ids : {"1 0 0 1", "0 0 0 0", "0 0 0 1", "1 0 0 0"})
      text += fmt::format("{}{} {}\n", ids, further, line);
  }
  return text;
}

// A line for each executed instruction of the first kernel: its index, opcode and lanes, and each lane's access.
Lines steps_of(const fs::path& input) {
  const Recording recording(job_for(input));
  const auto trace = recording.open(recording.kernels().at(0));
  const Kernel& kernel = trace->kernel();
  Lines lines;
  BlockPieces pieces;
  StreamReader stream;
  for (std::uint64_t block = 0; block < kernel.grid.count(); ++block) {
    pieces.open(*trace, block);
    for (int warp = 0; warp < kernel.warps_per_block(); ++warp) {
      for (stream.open(pieces, warp, kernel.program.code.size()); stream.advance();) {
        const Step& step = stream.step();
        std::string& line = lines.emplace_back(
            fmt::format("{} {} {:x}", step.index, kernel.program.code[step.index].opcode, step.enabled));
        for (const Access& access : step.accesses()) {
          if (access.space == Space::kConstant) continue;
          line += fmt::format(" {}{}", "GSL"[static_cast<int>(access.space)], access.bytes);
          const auto addresses = access.addresses();
          for_each_bit(access.lanes, [&](int lane) { line += fmt::format(" {:x}", addresses[lane]); });
        }
      }
    }
  }
  return lines;
}

class AccelSim : public ::testing::Test {
 protected:
  fs::path write(const std::string& text, const char* name = "kernel-1.traceg") const {
    return scratch_.write(name, text);
  }
  static Metrics run(const Job& job) { return simulate(job).kernels.back().kernel.metrics; }
  static Metrics run(const fs::path& input) { return run(job_for(input)); }
  std::string refusal(const std::string& text, const char* name = "kernel-1.traceg") const {
    return complaint([&] { run(write(text, name)); });
  }
  fs::path as_text(const Job& job) const {
    convert_to_accel_sim(job, scratch_.path() / "text");
    return scratch_.path() / "text/kernelslist.g";
  }

  testing::Scratch scratch_;
};

TEST_F(AccelSim, EachAddressModeGivesItsLanesTheirAddresses) {
  EXPECT_THAT(steps_of(write(header() + body(kWarp))),
              ElementsAre("0 S2R ffffffff", ::testing::StartsWith("1 LDG ffffffff G8 7f0000000000 7f0000000008 "),
                          "2 LDG 80000005 G1 7f0000001000 7f0000000fc0 7f0000002000", "3 STS 3 S4 10 30", "4 STG 0",
                          "5 BAR ffffffff", "6 EXIT ffffffff"));
}

TEST_F(AccelSim, AGenericAddressGoesToItsWindow) {
  const Lines lines{"0000 00000007 1 R4 LD.E 1 R2 4 0 0x7ff000fffc50 0x7ff100000040 0x7ff001000000"};
  EXPECT_THAT(steps_of(write(header() + body(lines))), ElementsAre("0 LD 7 G4 7ff001000000 S4 40 L4 fffc50"));
}

TEST_F(AccelSim, EveryVersionLayoutAndWayOfSavingReadsTheSame) {
  const std::string clean = header("3", 2, 2) + body(kWarp, 2, 2);
  const Lines expected = steps_of(write(clean));
  ASSERT_EQ(expected.size(), 4 * kWarp.size());
  const std::vector<std::pair<const char*, std::string>> files{
      {"ids.traceg", header("1.2", 2, 2) + body(kWarp, 2, 2, "0 0 0 0 ")},
      {"lines.traceg", header("5", 2, 2) + "-enable lineinfo = 1\n" + body(kWarp, 2, 2, "1234 ", " 0")},
      {"values.traceg", header("6", 2, 2) + body(kWarp, 2, 2, "", " 0 0 NoVal")},
      {"fork.traceg", header("5", 2, 2) + body(kWarp, 2, 2, "", " 0 more=1")},
      {"windows.TRACEG", "\xef\xbb\xbf" + replaced(clean, "\n", "\r\n\r\n")},
      {"spaced.traceg", replaced(clean, " R", "\t R")},
      {"k.traceg.xz", packed<io::lzma_compressor>(clean)},
      {"k.traceg.gz", packed<io::gzip_compressor>(clean)},
      {"k.tracez", container()},
      {"k.trace", ungrouped("")},
      {"sm.trace", ungrouped(" 7 12")},
      {"clusters.trace", ungrouped(" 0 0 0 0 0 0 0")},
  };
  for (const auto& [name, text] : files) EXPECT_EQ(steps_of(write(text, name)), expected) << name;
}

TEST_F(AccelSim, AnUngroupedCopyKeepsTheSecondOfItsTwoLines) {
  const char* lines =
      "#\n0 0 0 0 0000 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x80\n0 0 0 0 0000 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x7f00\n"
      "0 0 0 0 0010 ffffffff 0 EXIT 0 0\n";
  EXPECT_THAT(steps_of(write(header() + lines, "k.trace")), ElementsAre("0 LDGSTS 1 G4 7f00 S4 0", "1 EXIT ffffffff"));
}

// Accel-Sim's grouping drops the first line only under the few masks that read as a count of destinations.
TEST_F(AccelSim, WithLineNumbersAGroupedCopyMayStillHaveBothLines) {
  const Lines lines{"0000 ffffffff 0 LDGSTS.E 2 R1 R2 4 1 0x80 4", "0000 ffffffff 0 LDGSTS.E 2 R1 R2 4 1 0x7f00 4",
                    "0010 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x8f00", "0020 ffffffff 0 EXIT 0 0"};
  const Lines doubled = steps_of(write(header() + "-enable lineinfo = 1\n" + body(lines, 1, 1, "12 ")));
  EXPECT_EQ(doubled, steps_of(write(header() + body({lines.begin() + 1, lines.end()}))));
  EXPECT_EQ(doubled.size(), 3);
}

TEST_F(AccelSim, ACalledFunctionsPcsStartAgainFromZero) {
  const Lines lines{"0000 ffffffff 1 R1 MOV 0 0",  "0010 ffffffff 0 CALL.ABS.NOINC 0 0", "0000 ffffffff 1 R2 S2R 0 0",
                    "0010 ffffffff 1 R3 FMUL 0 0", "0020 ffffffff 1 R20 RET.ABS 0 0",    "0020 ffffffff 0 EXIT 0 0"};
  EXPECT_THAT(steps_of(write(header() + body(lines))),
              ElementsAre("0 MOV ffffffff", "1 CALL ffffffff", "8 S2R ffffffff", "9 FMUL ffffffff", "10 RET ffffffff",
                          "2 EXIT ffffffff"));
}

TEST_F(AccelSim, BadFilesAreRefusedWithTheirLine) {
  const std::string clean = header("5", 2) + body(kWarp, 2);
  const std::vector<std::array<const char*, 3>> mistakes{
      {"(2,1,1)", "(3,1,1)", ":33: the file is cut short: it has 2 of the grid's 3 blocks"},
      {"(2,1,1)", "(1,1,1)", ":23: block (1, 0, 0) is outside the grid"},
      {"= 1,0,0", "= 0,0,0", "comes a second time"},
      {"(32,1,1)", "(64,1,1)", ":21: the block has no instruction for warp 1"},
      {"(32,1,1)", "(16,1,1)", ":14: the mask names threads"},
      {"-nregs = 16\n", "", ":8: an Accel-Sim trace's header ends here, with no `-nregs`"},
      {"version = 5", "version = 8", ":8: `8` is not a tracer version"},
      {"insts = 7", "insts = 8", ":21: the warp has 1 fewer lines"},
      {"insts = 7", "insts = 6", ":20: the warp has more lines"},
      {"0x7f0000001000", "0x7f00000g1000", ":16: `0x7f00000g1000` is not an address"},
      {" 4160", "", ":16: the line ends where an address's delta should be"},
      {"0010 ffffffff", "0010 ffff0fff", ":15: a base and a stride"},
      {"0040", "0030", ":18: this pc had another instruction"},
      {"0040", "0044", ":18: no instruction of sm_80 starts at pc 0x44"},
      {"R6 LDG", "R256 LDG", ":16: `R256` is not a register"},
  };
  for (const auto& [from, to, message] : mistakes)
    EXPECT_THAT(refusal(replaced(clean, from, to)), AllOf(HasSubstr("kernel-1.traceg:"), HasSubstr(message)));
  EXPECT_THAT(refusal("MemcpyHtoD,0x10\n", "kernelslist.g"), HasSubstr("kernelslist.g:1: the line ends"));
  EXPECT_THAT(refusal("\nkernel-9.traceg\n", "kernelslist.g"), HasSubstr("kernelslist.g:2: there is no file"));
}

TEST_F(AccelSim, NoCutPassesAndNoChangedByteCrashes) {
  const std::string text = header("5", 2, 2) + body(kWarp, 2, 2);
  std::mt19937 random(4);
  for (const auto& [file, whole] :
       std::vector<std::pair<const char*, std::string>>{{"k.traceg", text},
                                                        {"k.trace", ungrouped("")},
                                                        {"k.traceg.xz", packed<io::lzma_compressor>(text)},
                                                        {"k.traceg.gz", packed<io::gzip_compressor>(text)},
                                                        {"k.tracez", container()}}) {
    const char* name = file;
    for (std::size_t at = 0; at + 1 < whole.size(); at += 1 + random() % 16) {
      EXPECT_THAT(refusal(whole.substr(0, at), name), HasSubstr(name)) << at;
      std::string changed = whole;
      changed[at] = static_cast<char>(random());
      complaint([&] { steps_of(write(changed, name)); });
    }
  }
}

TEST_F(AccelSim, EveryUnknownOpcodeOfEveryKernelIsNamedFirst) {
  write(header() + body({"0000 ffffffff 0 NOP 0 0", "0010 ffffffff 0 FROB.X 0 0", "0020 ffffffff 0 FROB 0 0"}));
  write(header() + body({"0000 ffffffff 0 UTMACMDFLUSH 0 0"}), "kernel-2.traceg");
  EXPECT_THAT(refusal("kernel-1.traceg\nkernel-2.traceg\n", "kernelslist.g"),
              ::testing::MatchesRegex("a100.*\n  FROB, first at .*kernel-1.traceg:15\n"
                                      "  UTMACMDFLUSH, first at .*kernel-2.traceg:14"));
}

TEST_F(AccelSim, ACopyFromTheHostWarmsL2UnlessCold) {
  write(header() + body(kWarp));
  const auto dram_bytes = [](const Job& job) { return run(job).at("dram__bytes_read.sum"); };
  Job job = job_for(write("MemcpyHtoD,0x00007f0000000000,16384\nkernel-1.traceg\n", "kernelslist.g"));
  const double warm = dram_bytes(job);
  const double cold = dram_bytes(job_for(scratch_.path() / "kernel-1.traceg"));
  EXPECT_GE(cold - warm, 256 + 3 * 32);
  convert_to_native(job, scratch_.path() / "saved.smt");
  EXPECT_EQ(dram_bytes(job_for(as_text(job_for(scratch_.path() / "saved.smt")))), warm);
  job.cold = true;
  EXPECT_EQ(dram_bytes(job), cold);
}

TEST_F(AccelSim, ALongWarpIsReadInPieces) {
  Lines lines;
  for (std::uint64_t pass = 0; pass < 3000; ++pass) {
    lines.push_back(fmt::format("0000 00000003 1 R4 LDG.E 1 R2 4 2 {:#x} {}", pass << 20, pass * 4));
    lines.emplace_back("0010 ffffffff 0 BRA 0 0");
  }
  const Lines steps = steps_of(write(header("5", 1, 2) + body(lines, 1, 2)));
  ASSERT_EQ(steps.size(), 2 * lines.size());
  EXPECT_EQ(steps.end()[-2], "0 LDG 3 G4 bb700000 bb702edc");
}

TEST_F(AccelSim, ANativeTraceKeepsItsInstructionsAndAddressesThroughText) {
  for (const char* cubin : {"module", "module_debug"}) {
    const fs::path native = scratch_.path() / "native.smt";
    const fs::path back = scratch_.path() / "back.smt";
    save_trace(job_for(testing::module_launch(scratch_, testing::kCallsLaunch, cubin)), native);
    convert_to_native(job_for(as_text(job_for(native))), back);
    EXPECT_EQ(steps_of(back), steps_of(native)) << cubin;
  }
}

TEST_F(AccelSim, TheCubinGivesBackTheControlBits) {
  const Job launch = job_for(kReference / "probes/smem_ld32_random_w16.toml");
  Job text = job_for(as_text(launch));
  const double native = run(launch).at(kCycles);
  EXPECT_NE(run(text).at(kCycles), native);
  text.cubin = kReference / "probes/smem.cubin";
  EXPECT_EQ(run(text).at(kCycles), native);
  write(replaced(read_file(scratch_.path() / "text/kernel-1.traceg"), " EXIT ", " NOP "), "text/kernel-1.traceg");
  EXPECT_THAT(complaint([&] { run(text); }), HasSubstr("made from other code"));
}

TEST_F(AccelSim, HoppersUnitsTakeAboutTheSameTimeThroughText) {
  const Job launch = job_for(kReference / "tensor/wgmma_e4m3_multicast.toml");
  const Metrics native = run(launch);
  const Metrics text = run(as_text(launch));
  for (const char* name : {kInstructions, "sm__pipe_tensor_cycles_active.sum"})
    EXPECT_EQ(text.at(name), native.at(name));
  EXPECT_NEAR(text.at(kCycles) / native.at(kCycles), 1, 0.1);
}

TEST_F(AccelSim, AConversionWarnsOfTheWaitsAndTexelsThatItLoses) {
  const auto warnings = [&](const fs::path& launch) {
    ::testing::internal::CaptureStderr();
    as_text(job_for(kReference / launch));
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(warnings("waits/ticket_100_32.toml"), HasSubstr("cannot say what a loop that polls memory waits for"));
  EXPECT_THAT(warnings("../workloads/textures/sparse_product.toml"), HasSubstr("cannot say which texels"));
  EXPECT_THAT(warnings("probes/smem_ld32_random_w16.toml"), ::testing::Not(HasSubstr("cannot say")));
}

TEST_F(AccelSim, ATextureLookupReadsTheAddressesThatItsLineHas) {
  const auto bytes_read = [&](const std::string& addresses) {
    const Lines lines{"0000 ffffffff 1 R4 TLD.LZ 1 R2 " + addresses, "0010 ffffffff 1 R5 MOV 1 R4 0",
                      "0020 ffffffff 0 EXIT 0 0"};
    return simulate(job_for(write(header() + body(lines)))).kernels.at(0).kernel.metrics.at("dram__bytes_read.sum");
  };
  EXPECT_EQ(bytes_read("4 1 0x7f0000000000 4") - bytes_read("0"), 128);
}

TEST_F(AccelSim, AFailedConversionLeavesNothing) {
  const Job job = job_for(write(header() + body({"0000 ffffffff 0 FROB 0 0"})));
  EXPECT_THAT(complaint([&] { as_text(job); }), HasSubstr("FROB, first at 0x0000"));
  EXPECT_THAT(complaint([&] { convert_to_accel_sim(job, scratch_.path()); }), HasSubstr("overwrite the input"));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_.path()), {}), 1);
}

TEST_F(AccelSim, OlderCodeRunsOnANewerGpuAndNewerCodeIsRespelled) {
  Job job =
      job_for(write(header("4", 1, 1, 61) + body({"0008 ffffffff 1 R1 XMAD 1 R1 0", "0028 ffffffff 0 EXIT 0 0"})));
  EXPECT_EQ(simulate(job).gpu.name, "v100");
  EXPECT_EQ(simulate(job_for(write(header("5", 1, 1, 121) + body(kWarp)))).gpu.name, "rtx5090");
  job =
      job_for(write(header("5", 1, 1, 90) + body({"0000 ffffffff 1 R1 VIADD 2 R1 UR4 0", "0010 ffffffff 0 EXIT 0 0"})));
  job.gpu = "a100";
  EXPECT_THAT(read_file(as_text(job).parent_path() / "kernel-1.traceg"),
              AllOf(HasSubstr("binary version = 80\n"), HasSubstr("0000 ffffffff 1 R1 IADD3 1 R1 0 ")));
}

// Other people's traces are not part of the project.
class PublicTraces : public AccelSim {
  void SetUp() override {
    if (!fs::exists(kPublic)) GTEST_SKIP() << kPublic << " is absent";
  }
};

TEST_F(PublicTraces, EachRunsWithItsPublishedTotals) {
  const std::vector<std::tuple<const char*, double, double>> totals{
      {"v1.2-sm75-vecadd", 46941, 1402112},
      {"v3-sm70-pytorch-step", 63054, 1362942},
      {"v3-sm80-bfs", 159509, 1280630},
      {"v4-sm61-matrixmul", 4416, 139264},
      {"v5-sm75-vecadd-lineinfo", 46941, 1402112},
      {"v5-sm75-vecadd-lineinfo/kernel-1-ctx_0x1868c30.trace.xz", 46941, 1402112},
      {"v5-sm80-vectoradd", 26601, 801056},
      {"v5-sm90-backprop", 79040, 2318848},
      {"v5-sm90-ffma-10", 1328, 42432},
      {"v5-sm90-ffma-40", 5288, 169152}};
  for (const auto& [name, warps, threads] : totals) {
    std::pair<double, double> sums;
    for (const Results::Entry& entry : simulate(job_for(kPublic / name)).kernels) {
      sums.first += entry.kernel.metrics.at(kInstructions);
      sums.second += entry.kernel.metrics.at(kThreads);
    }
    EXPECT_EQ(sums, std::pair(warps, threads)) << name;
  }
}

TEST_F(PublicTraces, TheExcerptsParse) {
  for (const char* name : {"v5-sm90-atax-excerpt", "v6-sm90-atax-excerpt"}) {
    EXPECT_EQ(steps_of(kPublic / name).size(), 60);
    EXPECT_THAT(complaint([&] { run(kPublic / name); }), HasSubstr("cannot be simulated"));
  }
}

TEST_F(PublicTraces, APassOfDependentFfmasTakes529Cycles) {
  const double passes = run(kPublic / "v5-sm90-ffma-40").at(kCycles) - run(kPublic / "v5-sm90-ffma-10").at(kCycles);
  EXPECT_NEAR(passes / 30, 529, 0.05 * 529);
}

}  // namespace
}  // namespace smsim
