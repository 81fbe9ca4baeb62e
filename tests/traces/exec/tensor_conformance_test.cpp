// Holds the executor to what an H100 computed for the kernels of validate/conformance/tensor.
#include <gtest/gtest.h>

#include <boost/algorithm/string/split.hpp>
#include <boost/crc.hpp>
#include <fstream>

#include "traces/exec/execution.h"
#include "traces/launch/launch_file.h"

namespace smsim::testing {
namespace {

class TensorConformance : public ::testing::TestWithParam<std::string> {};

TEST_P(TensorConformance, GivesTheBitsOfAnH100) {
  enum Column : std::uint8_t { kGpu, kLaunch, kCase, kWords, kCrc };
  const std::vector<std::uint32_t> out =
      Execution(load_launch(SMSIM_SOURCE_DIR "/validate/conformance/tensor/kernels/" + GetParam() + ".toml")).out();
  std::span<const std::uint32_t> rest = out;
  std::ifstream measured(SMSIM_SOURCE_DIR "/validate/measured/conformance-tensor-h100.csv");
  for (std::string line; std::getline(measured, line);) {
    std::vector<std::string> row;
    boost::split(row, line, [](char letter) { return letter == ','; });
    if (row.at(kLaunch) != GetParam()) continue;
    const std::size_t words = std::stoul(row.at(kWords));
    ASSERT_LE(words, rest.size());
    boost::crc_32_type crc;
    crc.process_bytes(rest.data(), words * sizeof rest[0]);
    EXPECT_EQ(crc.checksum(), std::stoul(row.at(kCrc))) << row[kCase];
    rest = rest.subspan(words);
  }
  EXPECT_EQ(rest.size(), 0) << "words that were not measured";
}

INSTANTIATE_TEST_SUITE_P(, TensorConformance,
                         ::testing::Values("mma", "wgmma", "exchange", "loads", "stores", "reductions",
                                           "bulk_reductions", "narrow_boxes", "im2col_loads", "im2col_stores",
                                           "interleaved_loads", "interleaved_stores"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace smsim::testing
