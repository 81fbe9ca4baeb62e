#include <gmock/gmock.h>

#include "fuzz/fuzz.h"

namespace smsim::fuzz {
namespace {

using ::testing::HasSubstr;

TEST(Fuzzing, InputsReachTheReadersAndTheExecutor) {
  EXPECT_THAT(try_input("gpu\nsm_count = 0"), HasSubstr("outside its range"));
  EXPECT_EQ(try_input("sass\n90\nnot SASS\nLDG.E R0, [R2.64]"), "");
  EXPECT_THAT(try_input("sass\n90\nLDG.E R0, [R2.64+0x2000]"), HasSubstr("out-of-bounds read"));
}

}  // namespace
}  // namespace smsim::fuzz
