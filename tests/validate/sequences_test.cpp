// Holds the SM to the sequences that an H100 or an H200 timed. They have the same SM.
#include "validate/replay/sequences.h"

#include <gtest/gtest.h>

#include <boost/algorithm/string/replace.hpp>

#include "sim/config/load.h"

namespace smsim {
namespace {

struct Family {
  const char* name;
  double mean;  // percent
  std::string gpu = "h100";
};

class Sequences : public ::testing::TestWithParam<Family> {};
INSTANTIATE_TEST_SUITE_P(
    Measured, Sequences,
    ::testing::Values(Family{"pipe", 1}, Family{"bank", 2}, Family{"random", 3}, Family{"issue", 3}, Family{"wide", 2},
                      Family{"collide", 1}, Family{"loop", 2}, Family{"diverge", 3}, Family{"fetch/34k", 3.5},
                      Family{"pair", 1.5}, Family{"latency", 3}, Family{"rate", 5}, Family{"burst", 5},
                      Family{"pattern", 3}, Family{"release", 3}, Family{"released", 8}, Family{"slot", 0.2},
                      Family{"meet", 0.1}, Family{"blend", 2}, Family{"feed", 4}, Family{"excerpt", 1.8, "h200"},
                      Family{"forward", 0.1, "h200"}, Family{"tight", 4, "h200"}),
    [](const auto& test) { return boost::replace_all_copy(std::string(test.param.name), "/", "_"); });

TEST_P(Sequences, TakeTheCyclesThatTheGpuTook) {
  const GpuConfig config = load_gpu("h100");
  Gpu gpu(config);
  const auto sequences = read_sequences(SMSIM_SOURCE_DIR "/validate/measured/sequences-" + GetParam().gpu + ".json",
                                        "^" + std::string(GetParam().name) + "/");
  ASSERT_FALSE(sequences.empty());
  double errors = 0;
  for (const Sequence& sequence : sequences)
    errors += std::abs(error_of(sequence, simulate_sequence(sequence, config, gpu)));
  EXPECT_LE(errors / static_cast<double>(sequences.size()), GetParam().mean);
}

TEST(Turns, WarpsEndInTheOrderThatTheyDidOnTheGpu) {
  const GpuConfig config = load_gpu("h100");
  Gpu gpu(config);
  for (const auto& [pattern, most] : {std::pair{"/runs/.*w16", 0.5}, {"/pause/.*w16", 1.5}, {"/port/.*/0/w16", 1.0}}) {
    const auto sequences = read_sequences(SMSIM_SOURCE_DIR "/validate/measured/sequences-turns-h100.json", pattern);
    ASSERT_FALSE(sequences.empty());
    double errors = 0;
    for (const Sequence& sequence : sequences)
      errors += order_error_of(sequence, simulate_sequence(sequence, config, gpu));
    EXPECT_LE(errors / static_cast<double>(sequences.size()), most) << pattern;
  }
}

}  // namespace
}  // namespace smsim
