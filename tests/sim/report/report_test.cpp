#include "sim/report/report.h"

#include <gmock/gmock.h>

namespace smsim {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

Results results_of(const std::string& name, double busiest = 0.9) {
  KernelResult kernel;
  kernel.name = name;
  kernel.grid = {8, 1, 1};
  kernel.block = {128, 1, 1};
  kernel.blocks_per_sm = 2;
  kernel.occupancy_limit = "registers";
  kernel.units = {{"DRAM", busiest}, {"FP64 pipe", 0}};
  for (const auto& [metric, value] :
       std::map<std::string, double>{{"sm__cycles_active.max", 1500},
                                     {"sm__cycles_active.avg", 1250.5},
                                     {"gpc__cycles_elapsed.max", 4000},
                                     {"gpu__time_duration.sum", 2020},
                                     {"smsp__inst_executed.sum", 2501},
                                     {"smsp__warps_active.sum", 20000},
                                     {"smsp__warps_issue_stalled_long_scoreboard.sum", 12000},
                                     {"smsp__warps_issue_stalled_barrier.sum", 3000},
                                     {"smsp__warps_issue_stalled_selected.sum", 2501},
                                     {"dram__bytes_read.sum", 1e12}}) {
    kernel.metrics.set(metric, value);
  }
  Results results;
  results.gpu.name = "h100";
  results.gpu.sm_count = 4;
  results.kernels.push_back({3, kernel});
  return results;
}

TEST(Summary, GivesCyclesOccupancyTheLimitAndTheLargestStalls) {
  const std::string text = text_report(results_of("_Z5scalePf"));
  EXPECT_THAT(text,
              AllOf(HasSubstr("scale(float*) on h100: 8 blocks of 128 threads"), ContainsRegex("Cycles +1,500 .4,000"),
                    ContainsRegex("Time +2.02 us"), ContainsRegex("IPC +0.50"),
                    HasSubstr("4.0 warps an SM on average; 8 fit (2 blocks, limited by registers)"),
                    ContainsRegex("Limited by +DRAM, at 90%")));
  EXPECT_THAT(text,
              AllOf(ContainsRegex("60% +long_scoreboard +data from global.*15% +barrier"), Not(HasSubstr("FP64"))));
}

TEST(Summary, WithNoBusyUnitTheLimitIsLatencyOrTheGrid) {
  Results results = results_of("k", 0.2);
  EXPECT_THAT(text_report(results), ContainsRegex("Limited by +latency.*waits most for data from global"));
  results.gpu.sm_count = 132;
  EXPECT_THAT(text_report(results), HasSubstr("only 8 of the 132 SMs"));
}

TEST(Json, WholeNumbersAreIntegersAndNamesAreEscaped) {
  EXPECT_THAT(json_report(results_of("a\"b")),
              AllOf(HasSubstr(R"({"format":1,"gpu":"h100")"), HasSubstr(R"("name":"a\"b","index":3,"grid":[8,1,1])"),
                    HasSubstr(R"("dram__bytes_read.sum":1000000000000,)"), HasSubstr(R"("units":[{"unit":"DRAM")")));
}

TEST(Csv, ANameStaysTextInASpreadsheet) {
  EXPECT_THAT(csv_report(results_of("=SUM(1,\"2\")")),
              AllOf(::testing::StartsWith("launch,kernel,gpu,dram__bytes_read.sum,gpc__"),
                    HasSubstr("\n3,\"'=SUM(1,\"\"2\"\")\",h100,1000000000000,4000,2020,1250.5,")));
}

}  // namespace
}  // namespace smsim
