// .nv.callgraph has no public description. In the cubins of CUDA 12 and 13 it is pairs of words, in parts that each
// begin with a pair of 0 and the part's negative number.
#include "traces/sass/call_graph.h"

#include <map>

namespace smsim::sass {

std::vector<IndirectCalls> read_indirect_calls(const Cubin& cubin) {
  constexpr std::int32_t kTargetsPart = -2;
  constexpr std::int32_t kCallersPart = -3;
  struct {
    std::uint32_t symbol = 0;
    std::int32_t prototype = 0;
  } pair;
  const Section* const graph = cubin.find_section(".nv.callgraph");
  std::map<std::int32_t, IndirectCalls> by_prototype;
  std::int32_t part = 0;
  for (std::size_t at = 0; graph != nullptr && at + sizeof pair <= graph->bytes.size(); at += sizeof pair) {
    graph->bytes.copy(reinterpret_cast<char*>(&pair), sizeof pair, at);
    if (pair.symbol == 0) part = pair.prototype;
    if (pair.symbol == 0 || (part != kTargetsPart && part != kCallersPart)) continue;
    if (pair.symbol >= cubin.symbols().size()) cubin.damaged("its call graph refers to nothing");
    IndirectCalls& calls = by_prototype[pair.prototype];
    (part == kTargetsPart ? calls.targets : calls.callers).push_back(pair.symbol);
  }
  std::vector<IndirectCalls> all;
  for (auto& entry : by_prototype) all.push_back(std::move(entry.second));
  return all;
}

}  // namespace smsim::sass
