// The program as a user runs it.
#include "sim/cli/cli.h"

namespace smsim {
namespace {

TEST_F(Cli, TheSampleFitsOneScreenAndIsLimitedByTheMemorySystem) {
  const Outcome outcome = smsim({"run", sample_, "--dump-buffers", "new/out", "--csv", "r.csv", "--json", "r.json"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(StartsWith("saxpy on h100"), ::testing::ContainsRegex("Limited by +(DRAM|L2 fabric)")));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 24);
  const auto y = elements<float>(contents("new/out/y.bin"));
  ASSERT_EQ(y.size(), 1 << 22);
  for (std::size_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], static_cast<float>(2 * i + 1));
  EXPECT_THAT(contents("r.csv"), HasSubstr(fmt::format(",{},", cycles(json::parse(contents("r.json"))))));
}

TEST_F(Cli, EveryBuildOfAModuleComputesTheSame) {
  for (const char* cubin : testing::kModuleCubins) {
    const Outcome outcome = smsim({"trace", calls(cubin), "-o", "calls.smt", "--dump-buffers", "."});
    ASSERT_EQ(outcome.status, 0) << cubin << outcome.err;
    const auto out = elements<int>(contents("out.bin"));
    EXPECT_THAT(std::vector(out.begin(), out.begin() + 4), ::testing::ElementsAre(55 + 108, 20 + 208, 55 + 38, 20 + 48))
        << cubin;
  }
}

TEST_F(Cli, ThreadsTheOracleAndASavedTraceChangeNothing) {
  const std::string launch = calls();
  const json::object expected = result({launch, "--threads", "1"});
  EXPECT_EQ(result({launch, "--threads", "4"}), expected);
  EXPECT_EQ(result({launch, "--tick-every-cycle", "--cold", "--kernel", "0"}), expected);
  const json::object what_if = result({launch, "--set", "sm_count=1"});
  EXPECT_NE(what_if.at("kernels"), expected.at("kernels"));

  ASSERT_EQ(smsim({"trace", launch, "-o", "saved"}).status, 0);
  const testing::Variable no_nvdisasm("SMSIM_NVDISASM", scratch_.path() / "absent");
  const testing::Variable no_cache("XDG_CACHE_HOME", scratch_.path());
  EXPECT_EQ(result({"saved", "--kernel", "call?("}), expected);
  EXPECT_EQ(result({"saved", "--set", "sm_count=1"}), what_if);
}

TEST_F(Cli, AKernelThatTimesItselfWritesSimulatedCycles) {
  const json::object run = result({module_launch(scratch_,
                                                 "kernel = 'stopwatch'\ngrid = 1\nblock = 1\nargs = [{ buffer = 't' "
                                                 "}]\nbuffer = [{ name = 't', type = 'i64', count = 2 }]"),
                                   "--dump-buffers", "."});
  EXPECT_THAT(elements<std::int64_t>(contents("t.bin")).at(0), AllOf(::testing::Gt(400), ::testing::Lt(cycles(run))));
}

TEST_F(Cli, AKernelThatPrintsItsTimePrintsSimulatedCyclesOnce) {
  const Outcome outcome =
      smsim({"run", module_launch(scratch_,
                                  "kernel = 'talking_stopwatch'\ngrid = 1\nblock = 1\nargs = [{ buffer = 'z' "
                                  "}]\nbuffer = [{ name = 'z', type = 'i32', count = 1 }]")});
  ASSERT_THAT(outcome.err, ::testing::MatchesRegex("[0-9]+\n"));
  EXPECT_GT(std::stoi(outcome.err), 400);
}

TEST_F(Cli, AFaultGivesStatus1AndLeavesOutputsAlone) {
  const std::string launch =
      module_launch(scratch_, "kernel = 'calls'\ngrid = 1\nblock = 64\nargs = [{ u64 = 0 }, { i32 = 1 }]");
  scratch_.write("kept", "old");
  for (const Words& words : {Words{"run", launch, "--json", "kept", "--threads", "1"},
                             {"run", launch, "--threads", "2"},
                             {"trace", launch, "-o", "kept"}}) {
    const Outcome outcome = smsim(words);
    EXPECT_EQ(std::tuple(outcome.status, outcome.out, contents("kept")), std::tuple(1, "", "old"));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("STG"), HasSubstr("module.cu:21")));
  }
}

TEST_F(Cli, BadInputOrUsageGivesStatus2AndSaysWhy) {
  const std::string launch = calls();
  ASSERT_EQ(smsim({"trace", launch, "-o", "good.smt"}).status, 0);
  scratch_.write("cut.smt", contents("good.smt").substr(0, 900));
  scratch_.write(
      "crowd.toml",
      fmt::format(
          "cubin = '{}/tests/kernels/module.cubin'\nkernel = 'nothing'\ngrid = 100000\nblock = 32\ncooperative = true",
          SMSIM_SOURCE_DIR));
  scratch_.write("my.toml", "extends = 'h100'");
  scratch_.write("text.toml", "cubin = 'k.ptx'");
  scratch_.write("program", "\177ELF");
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "Usage"},
      {{"run", launch, "--gpu", "my"}, "did you mean `my.toml`?"},
      {{"run", launch, "--gpu", "xy"}, "`xy`; the choices are"},
      {{"run", launch, "--set", "banks=4"}, "`register_file.banks`"},
      {{"run", launch, "--set", "register_file.entries=4"}, "did you mean `register_file.cache_entries`?"},
      {{"run", "text.toml"}, "goes by `source`"},
      {{"run", "program"}, "smsim exec"},
      {{"loop", launch}, "give a cubin"},
      {{"convert", launch, "--to", "accelsim", "-o", "out"}, "did you mean `accel-sim`"},
      {{"calibrate", "--fit-only", "--measurements", "good.smt", "-o", "a.toml"}, "a whole folder"},
      {{"rnu"}, "did you mean `run`"},
      {{"run"}, "name a file"},
      {{"run", launch, launch}, "too many"},
      {{"run", launch, "--jsn", "-"}, "did you mean `--json`"},
      {{"run", launch, "--thread", "2"}, "no flag --thread"},
      {{"run", launch, "--json", "--cold"}, "--json"},
      {{"run", launch, "--threads", "0"}, "from 1 to"},
      {{"run", launch, "--gpu", "h101"}, "did you mean `h100`"},
      {{"run", launch, "--set", "sm_count=0"}, "range"},
      {{"run", launch, "--kernel", "1"}, "0 calls(int*, int)"},
      {{"run", launch, "--json", "-", "--csv", "-"}, "overwrite"},
      {{"run", launch, "--json", "absent/r.json"}, "cannot write absent/r.json"},
      {{"trace", launch, "-o", "./launch.toml"}, "overwrite"},
      {{"trace", launch}, "-o OUT.smt"},
      {{"run", "absent.toml"}, "cannot open absent.toml"},
      {{"run", "k.cubin"}, "launch file"},
      {{"run", "crowd.toml"}, "cooperative"},
      {{"run", "cut.smt"}, "cut.smt is damaged"},
      {{"run", "good.smt", "--dump-buffers", "."}, "no values"},
  };
  for (const auto& [words, message] : mistakes) {
    const Outcome outcome = smsim(words);
    EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Cli, TheUsagePutsFlagsBeforeAProgram) {
  EXPECT_THAT(smsim({"exec", "--help"}).out, HasSubstr("smsim exec [FLAGS] -- PROGRAM [ARGUMENT...]\n"));
  EXPECT_THAT(smsim({"run", "--help"}).out, HasSubstr("smsim run INPUT [FLAGS]\n"));
}

TEST_F(Cli, ConvertTakesTheFormatFromTheOutputsName) {
  ASSERT_EQ(smsim({"convert", calls(), "-o", "a.smt"}).status, 0);
  EXPECT_EQ(cycles(result({"a.smt"})), cycles(result({calls()})));
}

TEST_F(Cli, ACubinsKernelGoesByAPartThatNoOtherHas) {
  const std::string cubin = SMSIM_SOURCE_DIR "/tests/kernels/module.cubin";
  const Outcome whole = smsim({"patch", cubin, "--kernel", "talking_stopwatch"});
  ASSERT_EQ(whole.status, 0);
  EXPECT_EQ(smsim({"patch", cubin, "--kernel", "talking"}).out, whole.out);
  EXPECT_EQ(smsim({"patch", cubin, "--kernel", "stopwatch"}).status, 0);
  EXPECT_EQ(smsim({"patch", cubin, "--kernel", "watch"}).status, 2);
}

TEST_F(Cli, HelpVersionAndConfigGoToStdout) {
  EXPECT_THAT(smsim({"--version"}).out, ::testing::MatchesRegex("smsim [0-9.]+\n"));
  EXPECT_THAT(smsim({"--help"}).out, HasSubstr("smsim run saxpy.toml"));
  EXPECT_THAT(smsim({"help", "run"}).out, HasSubstr("--dump-buffers DIR"));
  EXPECT_THAT(smsim({"config"}).out, AllOf(HasSubstr("h100"), HasSubstr("h200")));
  scratch_.write("h200.toml", smsim({"config", "h200"}).out);
  EXPECT_EQ(result({calls(), "--gpu", "h200.toml"}), result({calls(), "--gpu", "H200"}));
}

TEST_F(Cli, ARunSaysWhetherItsGpuWasCalibrated) {
  EXPECT_EQ(result({calls()}).at("gpu_basis"), "calibrated");
  EXPECT_THAT(smsim({"run", calls()}).out, HasSubstr("calibrated on hardware (h100)"));
  scratch_.write("next.toml", "extends = 'b200'");
  EXPECT_EQ(json::parse(smsim({"run", calls(), "--gpu", "next.toml", "--json", "-"}).out).at("gpu_basis"), "published");
  EXPECT_THAT(smsim({"run", calls(), "--gpu", "next.toml"}).out, HasSubstr("built from published figures"));
}

TEST_F(Cli, ThePageOnAddingAGpuTakesOneFile) {
  const std::string page = read_file(SMSIM_SOURCE_DIR "/docs/adding-a-gpu.md");
  const std::size_t start = page.find("```toml\n") + 8;
  scratch_.write("my5070ti.toml", page.substr(start, page.find("```", start) - start));
  const Outcome mine = smsim({"config", "my5070ti.toml", "--sheet", "--json", "-"});
  ASSERT_EQ(mine.status, 0) << mine.err;
  const Outcome built_in = smsim({"config", "rtx5070ti", "--sheet", "--json", "sheet.json"});
  EXPECT_THAT(built_in.out, AllOf(HasSubstr("70 SMs at 2588 MHz"), HasSubstr("896 GB/s")));
  EXPECT_EQ(json::parse(mine.out).at("sheet"), json::parse(contents("sheet.json")).at("sheet"));
}

TEST_F(Cli, ASheetNamesTheSettingsThatItWasMadeWith) {
  EXPECT_THAT(smsim({"config", "t4", "--sheet", "--set", "sm_count=12", "--json", "sheet.json"}).out,
              StartsWith("t4 with sm_count=12: "));
  EXPECT_EQ(json::parse(contents("sheet.json")).at("set"), json::array{"sm_count=12"});
}

TEST_F(Cli, AV100RunsASourceAsTuringsCode) {
  scratch_.write("k.ptx", ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }");
  const Outcome outcome =
      smsim({"run", scratch_.write("k.toml", "source = 'k.ptx'\nkernel = 'k'\ngrid = 1\nblock = 1"), "--gpu", "v100"});
  if (outcome.err.find("needs NVIDIA's ptxas") != std::string::npos) GTEST_SKIP() << "ptxas is absent";
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the code is for sm_75, and runs on v100"));
}

TEST_F(Cli, PublishedFiguresStandBesideSimulatedOnes) {
  const Outcome outcome = smsim({"validate", "--published", "--gpu", "RTX4090", "--json", "rows.json"});
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("L40, on rtx4090 with sm_count=142"), HasSubstr("set from this: l1.latency")));
  EXPECT_LT(json::parse(contents("rows.json")).at_pointer("/generations/0/high/mean_error_percent").as_double(), 5);
  EXPECT_THAT(smsim({"validate", "--published", "--gpu", "gtx480"}).err, HasSubstr("run on a100, b200"));
  EXPECT_THAT(smsim({"validate", "--published", "--threads", "2"}).err, HasSubstr("does not go with"));
}

TEST_F(Cli, ATerminalShowsProgressAndIsLeftClean) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  ASSERT_EQ(spawn({SMSIM_PROGRAM, "run", sample_}, ptsname(terminal)).status, 0);
  std::string shown;
  for (char letter = 0; read(terminal, &letter, 1) == 1;) shown += letter;
  close(terminal);
  EXPECT_THAT(shown, AllOf(::testing::ContainsRegex("saxpy .[#.]+. +[0-9]+%"), ::testing::EndsWith("\r\x1b[K")));
}

TEST_F(Cli, TheInstalledProgramRunsTheInstalledSample) {
  const Outcome install = spawn({SMSIM_CMAKE, "--install", SMSIM_BINARY_DIR, "--prefix", scratch_.path() / "prefix"});
  ASSERT_EQ(install.status, 0) << install.err;
  const testing::Variable no_cache("XDG_CACHE_HOME", scratch_.path());
  const Outcome outcome = spawn({scratch_.path() / "prefix/bin/smsim", "run", "prefix/share/smsim/samples/saxpy.toml"});
  EXPECT_THAT(outcome.out, StartsWith("saxpy on h100")) << outcome.err;
  const Outcome validated = spawn({scratch_.path() / "prefix/bin/smsim", "validate", "--only", "rmsnorm"});
  EXPECT_THAT(validated.out, StartsWith("development: measured on")) << validated.err;
}

}  // namespace
}  // namespace smsim
