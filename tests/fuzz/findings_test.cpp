#include <gmock/gmock.h>

#include "fuzz/fuzz.h"
#include "support/constructed_trace.h"
#include "traces/exec/survey.h"
#include "traces/support/error.h"

namespace smsim::fuzz {
namespace {

using ::testing::HasSubstr;

TEST(Fuzzing, InputsReachTheReadersAndTheExecutor) {
  EXPECT_THAT(try_input("gpu\nsm_count = 0"), HasSubstr("outside its range"));
  EXPECT_EQ(try_input("sass\n90\nnot SASS\nLDG.E R0, [R2.64]"), "");
  EXPECT_THAT(try_input("sass\n90\nLDG.E R0, [R2.64+0x2000]"), HasSubstr("out-of-bounds read"));
}

TEST(Fuzzing, AnAccessInTheLastLineOfMemoryIsTimedAndDrawn) {
  for (const std::uint64_t stride : {0, 4}) {
    const testing::Decorate last_line = [&](const testing::Place& place, StreamWriter& writer) {
      if (place.index == 0) writer.access(Space::kGlobal, 4, 0xf, testing::strided(~std::uint64_t{31}, stride));
    };
    MemoryTrace trace =
        testing::straight_trace(testing::kernel_of({"1 w0: LDG.E R0, [R2.64]", "5 b0: EXIT"}, 1), last_line);
    EXPECT_NO_THROW(time_trace(trace, true));
  }
}

TEST(Fuzzing, ALabelInACommentIsNoTarget) { EXPECT_EQ(try_input("listing\ntop:\nNOP\n@P0 BRA top# BRA other"), ""); }

TEST(Fuzzing, AConversionOfTypesThatItsFormCannotHoldIsRefused) {
  for (const char* text : {"F2FP.F32.E5M2.UNPACK_B R0, R1", "F2FP.F16.F32.UNPACK_B R0, R1",
                           "F2FP.TF32.F32.PACK_AB R0, R1, R2", "F2FP.F16.BF16.PACK_AB R0, R1, R2"})
    EXPECT_TRUE(exec::refusal_of(sass::parse_instruction(text), 90)) << text;
}

TEST(Fuzzing, AGridThatItsClustersDoNotFillIsRefused) {
  Kernel kernel = testing::kernel_of({"5: EXIT"}, 1, 2);
  kernel.cluster = Dim3{1, 2, 1};
  MemoryTrace trace = testing::straight_trace(kernel);
  EXPECT_THAT([&] { time_trace(trace, false); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("no whole number of clusters")));
}

}  // namespace
}  // namespace smsim::fuzz
