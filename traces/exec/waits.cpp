#include "traces/exec/waits.h"

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

namespace smsim::exec {
namespace {

constexpr std::size_t kLongestWait = 128;   // instructions in a pass
constexpr std::size_t kLongestLoop = 2048;  // with the ways round it that act, such as a critical section
constexpr std::uint32_t kPeeledReach = 48;  // how far before its loop the compiler may put a wait's first try

using Index = std::uint32_t;
using Members = std::bitset<kLongestWait>;  // by position in a loop's body

class FlowGraph {
 public:
  explicit FlowGraph(std::span<const Facts> facts) : facts_(facts), predecessors_(facts.size() + 1) {
    for (Index index = 0; index < facts.size(); ++index) {
      for (const Index next : successors(index)) predecessors_[next].push_back(index);
    }
  }

  const Facts& operator[](Index index) const { return facts_[index]; }
  const std::vector<Index>& predecessors(Index index) const { return predecessors_[index]; }
  std::vector<Index> successors(Index index) const {
    std::vector<Index> next;
    if (!facts_[index].ends_path) next.push_back(index + 1);
    if (facts_[index].target) next.push_back(*facts_[index].target);
    return next;
  }
  bool surely_acts(Index index) const { return facts_[index].acts && facts_[index].guard.none(); }

  // The instructions on the ways from `head` round to it again that need not act, ascending. Empty if there is no such
  // loop, or it is long.
  std::vector<Index> idle_loop(Index head) const {
    std::vector<Index> tails;
    std::ranges::copy_if(predecessors_[head], std::back_inserter(tails), [&](Index index) { return index >= head; });
    const auto back = [&](Index index) { return index == head ? tails : predecessors_[index]; };
    // Walking back from the tails finds the program's entry unless every way to them leads through the head.
    const auto whole = reach(head, back, [](Index) { return true; });
    if (whole.size() > kLongestLoop || (head != 0 && whole.front() == 0) || surely_acts(head)) return {};
    const auto idle = [&](Index index) { return std::ranges::binary_search(whole, index) && !surely_acts(index); };
    std::vector<Index> body;
    std::ranges::set_intersection(reach(
                                      head, [&](Index index) { return successors(index); }, idle),
                                  reach(head, back, idle), std::back_inserter(body));
    const auto inside = [&](Index index) { return std::ranges::binary_search(body, index); };
    return body.size() <= kLongestWait && std::ranges::any_of(tails, inside) ? body : std::vector<Index>{};
  }

 private:
  template <class Neighbours, class Admits>
  std::vector<Index> reach(Index from, Neighbours neighbours, Admits admits) const {
    std::set<Index> found{from};
    for (std::vector<Index> work{from}; !work.empty() && found.size() <= kLongestLoop;) {
      const std::vector<Index> nexts = neighbours(work.back());
      work.pop_back();
      for (const Index next : nexts) {
        if (admits(next) && found.insert(next).second) work.push_back(next);
      }
    }
    return {found.begin(), found.end()};
  }

  std::span<const Facts> facts_;
  std::vector<std::vector<Index>> predecessors_;
};

// The dependences among one loop's instructions, from pass to pass as well.
class Loop {
 public:
  Loop(const FlowGraph& graph, std::vector<Index> body) : graph_(graph), body_(std::move(body)) {
    for (std::size_t i = 0; i < body_.size(); ++i) {
      data_.push_back(writers(i, facts(i).reads));
      data_or_guard_.push_back(data_.back() | writers(i, facts(i).guard));
    }
  }

  // The polls that decide when the loop ends. None if a counter, a pointer chase, a clock or a compare-and-swap's own
  // last answer has a say too: such a loop is work.
  std::vector<Index> deciding_polls() const {
    Members exits;
    for (std::size_t i = 0; i < body_.size(); ++i) exits[i] = leaves(i);
    const Members deciding = sources(exits, data_or_guard_);
    std::vector<Index> polls;
    for (std::size_t i = 0; i < body_.size(); ++i) {
      if (!deciding[i]) continue;
      const Members inputs = sources(Members().set(i), data_);
      if (inputs[i] || facts(i).reads_clock) return {};
      if (!facts(i).polls) continue;
      for (std::size_t j = 0; j < body_.size(); ++j) {
        if (inputs[j] && facts(j).polls) return {};
      }
      polls.push_back(body_[i]);
    }
    return polls;
  }

 private:
  const Facts& facts(std::size_t i) const { return graph_[body_[i]]; }
  std::optional<std::size_t> position(Index index) const {
    const auto found = std::ranges::lower_bound(body_, index);
    if (found == body_.end() || *found != index) return std::nullopt;
    return found - body_.begin();
  }
  bool leaves(std::size_t i) const {
    return facts(i).may_exit ||
           std::ranges::any_of(graph_.successors(body_[i]), [&](Index next) { return !position(next); });
  }

  // The instructions whose results in `wanted` can reach instruction `user`.
  Members writers(std::size_t user, const Facts::Registers& wanted) const {
    Members found;
    std::vector<Facts::Registers> sought(body_.size());
    std::vector<std::pair<std::size_t, Facts::Registers>> work{{user, wanted}};
    while (!work.empty()) {
      const auto [at, registers] = work.back();
      work.pop_back();
      for (const Index index : graph_.predecessors(body_[at])) {
        const auto i = position(index);
        if (!i) continue;
        const Facts::Registers fresh = registers & ~sought[*i];
        if (fresh.none()) continue;
        sought[*i] |= fresh;
        if ((facts(*i).writes & fresh).any()) found.set(*i);
        work.emplace_back(*i, facts(*i).guard.any() ? fresh : fresh & ~facts(*i).writes);
      }
    }
    return found;
  }

  // All that `users` depend on, at any remove.
  Members sources(const Members& users, const std::vector<Members>& edges) const {
    Members found;
    for (Members before = ~found; found != before;) {
      before = found;
      for (std::size_t i = 0; i < body_.size(); ++i) {
        if (users[i] || found[i]) found |= edges[i];
      }
    }
    return found;
  }

  const FlowGraph& graph_;
  std::vector<Index> body_;
  std::vector<Members> data_;
  std::vector<Members> data_or_guard_;
};

// The compiler often peels a wait's first try off its loop, and it must wait for the same writes.
void mark_peeled_try(std::span<const Facts> facts, std::span<Op> ops, Index head, Index poll) {
  for (Index index = head; index > 0 && head - index < kPeeledReach && !facts[index - 1].acts; --index) {
    if (facts[index - 1].polls && ops[index - 1].run == ops[poll].run) {
      ops[index - 1].polled = true;
      return;
    }
  }
}

// A loop that also counts its tries or meets at a barrier is no wait, and keeps every pass. But a strong load of one
// global word in it must still let the writer run, and wait for what it saw. Returns whether there is such a load.
bool mark_spins(const sass::Program& program, std::span<const Facts> facts, std::span<Op> ops, Index head, Index tail) {
  if (tail - head > kLongestWait) return false;
  Facts::Registers changed;
  for (Index index = head; index <= tail; ++index) changed |= facts[index].writes;
  bool found = false;
  for (Index index = head; index <= tail; ++index) {
    const Facts& load = facts[index];
    if (!program.code[index].opcode.starts_with("LD") || !load.polled_spaces[static_cast<int>(Space::kGlobal)])
      continue;
    // The compiler may form the same address anew in every pass, from nothing that the loop carries.
    Facts::Registers inputs = load.reads;
    for (Index before = index; before-- > head;) {
      if ((facts[before].writes & inputs).none() || facts[before].guard.any()) continue;
      inputs = (inputs & ~facts[before].writes) | facts[before].reads;
    }
    if ((inputs & changed).any()) continue;
    ops[index].polled = found = true;
    mark_peeled_try(facts, ops, head, index);
  }
  return found;
}

}  // namespace

std::array<bool, kSpaces> mark_waits(const sass::Program& program, std::span<const Facts> facts, std::span<Op> ops) {
  std::array<bool, kSpaces> awaited{};
  if (std::ranges::none_of(facts, &Facts::polls)) return awaited;
  const FlowGraph graph(facts);
  for (Index tail = 0; tail < facts.size(); ++tail) {
    const Index head = facts[tail].target.value_or(tail + 1);
    if (head > tail || ops[head].heads_wait) continue;
    if (mark_spins(program, facts, ops, head, tail)) awaited[static_cast<int>(Space::kGlobal)] = true;
    const std::vector<Index> body = graph.idle_loop(head);
    if (std::ranges::none_of(body, [&](Index index) { return facts[index].polls; })) continue;
    for (const Index poll : Loop(graph, body).deciding_polls()) {
      ops[head].heads_wait = true;
      ops[poll].polled = true;
      for (const Index index : body) ops[index].in_wait = true;
      mark_peeled_try(facts, ops, head, poll);
      for (int space = 0; space < kSpaces; ++space) awaited[space] = awaited[space] || facts[poll].polled_spaces[space];
    }
  }
  return awaited;
}

}  // namespace smsim::exec
