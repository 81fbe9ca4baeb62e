// `smsim validate` and `smsim patch`, on the sample's cubin.
#include <fmt/core.h>

#include "sim/cli/saxpy.h"

namespace smsim {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

class Validate : public Saxpy {
 protected:
  // The mock GPU's real outputs, with cycles that make the simulator `errors` percent off.
  json::value measured(const std::map<std::string, double>& errors) const {
    Words words{"measure", "-o", "-", "--no-counters"};
    for (const auto& entry : errors) words.push_back(saxpy(entry.first, 4));
    json::value file = json::parse(smsim(words).out);
    file.at("device").at("sm_count") = 132;  // as its name says
    const json::value metrics = result({words.back()}).at("kernels").at(0).at("metrics");
    for (const auto& [name, error] : errors) {
      json::value& own = file.at("launches").at(name).at("metrics") = metrics;
      own.at("sm__cycles_active.max") = own.at("sm__cycles_active.max").to_number<double>() / (1 + error / 100);
    }
    return file;
  }
  Outcome validate(const json::value& file, Words flags = {}) const {
    scratch_.write("measured.json", json::serialize(file));
    flags.insert(flags.begin(), {"validate", "."});
    return smsim(flags);
  }
};

TEST_F(Validate, PutsTheWorstFirstAndFailsPastALimit) {
  const json::value file = measured({{"fair", 4}, {"good", -1}, {"poor", -25}});
  const Outcome outcome = validate(file, {"--max-mean", "10.1", "--max-worst", "25.1"});
  EXPECT_EQ(std::tuple(outcome.status, outcome.err), std::tuple(0, ""));
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("poor .* -25.0% .* exact\n +fair .* \\+4.0% .*\n +good .* -1.0%"),
                                 ContainsRegex("3 +10.0% +4.0% +25.0% +3 ")));
  for (const char* limit : {"--max-mean=9.9", "--max-worst=24.9"}) {
    const Outcome failed = validate(file, {limit});
    EXPECT_EQ(std::tuple(failed.status, failed.out), std::tuple(1, outcome.out));
    EXPECT_THAT(failed.err, HasSubstr("over the limit"));
  }
  const json::value set = json::parse(validate(file, {"--only", "f*r", "--json", "-"}).out).at("sets").at(0);
  EXPECT_EQ(set.at("launches").as_array().size(), 1);
  EXPECT_NEAR(set.at_pointer("/cycles/mean").as_double(), 4, 1e-9);
}

TEST_F(Validate, ALimitDoesNotPassForWantOfCycles) {
  json::value file = measured({{"a", 0}});
  file.at("launches").at("a").as_object().erase("metrics");
  EXPECT_EQ(validate(file).status, 0);
  const Outcome outcome = validate(file, {"--max-mean", "5"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no launch has measured cycles"));
}

TEST_F(Validate, TellsRoundingFromWrongValuesAndFromAGpuThatDoesNotRepeatItself) {
  json::value file = measured({{"a", 0}});
  json::value& y = file.at("launches").at("a").at("outputs").at("y");
  const auto expect = [&](const char* verdict, int status, int lenient_status) {
    const Outcome outcome = validate(file);
    EXPECT_THAT(outcome.out, ContainsRegex(fmt::format("%  {}\n", verdict)));
    EXPECT_EQ(std::tuple(outcome.status, validate(file, {"--allow-close"}).status), std::tuple(status, lenient_status));
  };
  y.at("sha256") = "another";
  y.at("sample_bits").at(0).as_int64() += 1;
  expect("close", 1, 0);
  y.at("sample_bits").at(0) = std::bit_cast<std::int32_t>(1e6F);
  expect("wrong", 1, 1);
  y.at("repeatable") = false;
  expect("unrepeatable", 0, 0);
}

TEST_F(Validate, ALaunchThatCannotRunIsAllWrong) {
  const json::value file = measured({{"a", 0}, {"b", 0}});
  scratch_.write("b.toml", "");
  const Outcome outcome = validate(file);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("b +failed: "), ContainsRegex("2 +50.0% +50.0% +100.0%")));
}

TEST_F(Validate, ThePageStandsAloneAndNamesStayText) {
  validate(measured({{"<b>&", 10}}), {"--html", "page.html"});
  EXPECT_THAT(contents("page.html"),
              AllOf(HasSubstr("<title>&lt;b&gt;&amp;: "), HasSubstr("<h3>gpc__cycles_elapsed.max</h3><svg"),
                    Not(HasSubstr("<b>")), Not(HasSubstr("http")), Not(HasSubstr("nan"))));
}

TEST_F(Validate, SimulatesTheGpuThatWasMeasuredAndTakesClocksWhereThereAreNoCounters) {
  json::value file = json::parse(smsim({"measure", saxpy("a", 4), "-o", "-", "--no-counters"}).out);
  file.at("gpu") = "NVIDIA H200 NVL, 580.1";
  EXPECT_THAT(validate(file).out,
              AllOf(HasSubstr("with the SMs' clocks; simulated as h200"), ContainsRegex("a +400 ")));
  file.at("gpu") = "NVIDIA RTX A1000, 580.1";
  EXPECT_THAT(validate(file).err, HasSubstr("no built-in GPU"));
  for (const std::string& gpu : Words{"h200", scratch_.write("mine.toml", "extends = 'base/h200'")})
    EXPECT_THAT(smsim({"validate", "--gpu", gpu, "--only", "rmsnorm"}).out,
                StartsWith("development: measured on NVIDIA H200"));
}

TEST_F(Validate, RefusesWhatItCannotReadAndOverwritesNoInput) {
  EXPECT_THAT(smsim({"validate", "."}).err, HasSubstr("holds no measurements"));
  EXPECT_THAT(smsim({"validate", "aps"}).err, HasSubstr("did you mean `apps`"));
  EXPECT_THAT(validate(json::parse(R"({"format": 2})")).err, HasSubstr("needs a newer smsim"));
  EXPECT_THAT(validate(json::parse(R"({"launches": {"a": {"metrics": []}}})")).err,
              HasSubstr("launch `a`: `metrics` has the wrong type"));
  EXPECT_EQ(validate(json::parse("[]")).status, 2);
  const json::value file = measured({{"a", 0}});
  EXPECT_THAT(validate(file, {"--json", "measured.json"}).err, HasSubstr("would overwrite"));
  EXPECT_THAT(validate(file, {"--max-mean", "5%"}).err, HasSubstr("takes a number"));
}

//   0x0060 stall=13         ISETP.GE.AND P0, PT, R7, UR4, PT
//   0x0070                  @P0 EXIT
//   0x00b0 write=1          LDC.64 R4, c[0x0][0x220]
//   0x00c0 stall=6          IMAD.WIDE R2, R7, 0x4, R2
//   0x00d0 write=2          LDG.E R2, desc[UR4][R2.64]
//   0x00e0 wait=1           IMAD.WIDE R4, R7, 0x4, R4
//   0x00f0 stall=2 write=2  LDG.E R7, desc[UR4][R4.64]
//   0x0100 stall=5 wait=2   FFMA R7, R2, UR6, R7
//   0x0110                  STG.E desc[UR4][R4.64], R7
class Patch : public Saxpy {
 protected:
  Outcome patch(Words words) const {
    words.insert(words.begin(), {"patch", cubin_});
    return smsim(words);
  }
};

TEST_F(Patch, AListingPutsBackWhatEditsChanged) {
  std::string listing = "\xEF\xBB\xBF";
  for (const char letter : patch({}).out) listing += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  const Outcome edited =
      patch({"imad.wide 0xc0-0xd0 STALL=9 yield=0 wait=0,5 reuse=a", "0xd0 read=4", "-o", "other.cubin"});
  EXPECT_EQ(std::tuple(edited.out, edited.err), std::tuple("Wrote other.cubin: 2 of 32 instructions changed.\n", ""));
  EXPECT_THAT(smsim({"patch", "other.cubin"}).out,
              ContainsRegex("0x00c0 stall=9  yield=0 .* wait=0,5 +reuse=a +# IMAD.WIDE R2, R7.reuse"));
  smsim({"patch", "other.cubin", "--edits", scratch_.write("edits", listing), "-o", "back.cubin"});
  EXPECT_EQ(contents("back.cubin"), read_file(cubin_));
}

TEST_F(Patch, ALongerStallCostsItsCyclesAndNewRegistersKeepTheValues) {
  const std::int64_t before = cycles(result({saxpy("a", 1), "--dump-buffers", "before"}));
  const Outcome outcome = patch({"0x100 stall=15", "all R4=R40 R5=R41 R7=R0 R0=R7", "-o", "other.cubin"});
  EXPECT_THAT(outcome.out, HasSubstr("now takes 44 registers"));
  EXPECT_EQ(outcome.err, "");
  cubin_ = "other.cubin";
  const json::value after = result({saxpy("b", 1), "--dump-buffers", "after"});
  EXPECT_NEAR(cycles(after), before + 10, 2);
  EXPECT_EQ(contents("after/y.bin"), contents("before/y.bin"));
}

TEST_F(Patch, WarnsOfEachKindOfBrokenDependence) {
  for (const auto& [edit, warning] : std::vector<std::pair<std::string, std::string>>{
           {"0x100 stall=2", "0x0110 `STG.* needs the result of 0x0100 `FFMA.* give 2"},
           {"0x60 stall=6", "0x0070 `@P0 EXIT` needs the result of 0x0060 .* takes 13 cycles"},
           {"0x100 wait=none", "0x0100 .* does not wait for the result of 0x00d0 `LDG"},
           {"0xf0 write=3", "0x0100 .* does not wait for the result of 0x00f0 `LDG"},
           {"0xf0 stall=1", "0x0100 .* waits for a counter that 0x00f0 .* has not raised"},
           {"0xe0 op0=R2", "0x00e0 .* overwrites a register that 0x00d0 .* may not have read"},
           {"0x100 yield=0 reuse=c", "0x0100 .* keeps for reuse a register that it overwrites"},
           {"0x110 op1=R2", "0x0110 .* no longer reads the result of 0x0100.*\n.* now reads the result of 0x00d0"}}) {
    const Outcome outcome = patch({edit});
    EXPECT_EQ(outcome.status, 0) << edit;
    EXPECT_THAT(outcome.err, ContainsRegex(warning));
  }
  EXPECT_EQ(patch({"0xd0 write=none"}).err, "") << "loads return in order, so the second one's counter covers both";
  EXPECT_EQ(patch({"0x100 stall=2", "--strict", "-o", "other.cubin"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(scratch_.path() / "other.cubin"));
}

TEST_F(Patch, RefusesAnEditThatCannotBeMade) {
  for (const auto& [edit, complaint] :
       std::vector<std::pair<std::string, std::string>>{{"0x100 stal=2", "did you mean `stall`"},
                                                        {"0x100 stall=16", "0 to 15"},
                                                        {"0x100 stall = 2", "no setting"},
                                                        {"0x104 stall=2", "an instruction's address"},
                                                        {"0x900 stall=2", "the last instruction of saxpy is at 0x01f0"},
                                                        {"HMMA stall=2", "no instruction"},
                                                        {"stall=2", "says where"},
                                                        {"all R99=R3", "names R99"},
                                                        {"0x100 op2=R3", "no register that can be set"},
                                                        {"0xc0 op0=R3", "multiple of 2"},
                                                        {"0x100 op0=R254", "goes past R252"},
                                                        {"0x100 stall=15 yield=0", "not legal"}}) {
    const Outcome outcome = patch({edit});
    EXPECT_EQ(outcome.status, 2) << edit;
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
  EXPECT_THAT(patch({"--edits", scratch_.write("edits", "# fine\n0x10 wait=6\n")}).err, HasSubstr("edits:2: `wait=6`"));
  EXPECT_THAT(patch({"all stall=9", "-o", cubin_}).err, HasSubstr("would overwrite"));
  EXPECT_THAT(patch({"--gpu", "h1000"}).err, HasSubstr("no GPU is named"));
}

}  // namespace
}  // namespace smsim
