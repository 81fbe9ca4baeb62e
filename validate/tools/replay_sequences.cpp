// replay_sequences FILE [PATTERN [KEY=VALUE]...]: measured beside simulated cycles, and the mean error of each family.
#include <fmt/ranges.h>

#include <cmath>
#include <exception>
#include <map>

#include "sim/config/load.h"
#include "validate/replay/sequences.h"

int main(int argc, char** argv) try {
  using namespace smsim;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const GpuConfig config = load_gpu("h100", std::span(words).subspan(std::min<std::size_t>(words.size(), 2)));
  Gpu gpu(config);
  std::map<std::string, std::pair<double, int>> families;
  for (const Sequence& sequence : read_sequences(words.at(0), words.size() > 1 ? words[1] : "")) {
    const SequenceClocks clocks = simulate_sequence(sequence, config, gpu);
    const double error = error_of(sequence, clocks);
    fmt::print("{} {} {} {:+.1f}%", sequence.name, span_of(sequence.measured), span_of(clocks), error);
    if (sequence.warps > config.sm.sub_cores) fmt::print(" order {:.1f}%", order_error_of(sequence, clocks));
    if (clocks[0].size() > 2) fmt::print(" {} {}", sequence.measured[0], clocks[0]);
    fmt::print("\n");
    auto& [sum, count] = families[sequence.name.substr(0, sequence.name.find('/'))];
    sum += std::abs(error);
    ++count;
  }
  for (const auto& [name, errors] : families)
    fmt::print("# {}: {:.2f}% over {}\n", name, errors.first / errors.second, errors.second);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
