// Decides from the code what each try of an mbarrier does when the phase has not ended.
#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "traces/exec/async/mbarrier.h"

namespace smsim::exec {
namespace {

// Follows a try's answer to the branch that it decides.
class TryFinder {
 public:
  TryFinder(std::span<const Facts> facts, std::span<const Op> ops) : facts_(facts), ops_(ops) {}

  PhaseCheck::Role role_of(std::uint32_t start) const {
    if (only_retries(start)) return PhaseCheck::Role::kInsists;
    std::vector<Place> places{{start + 1, facts_[start].writes, false}};
    for (std::size_t i = 0; i < places.size() && i < kReach; ++i) {
      Place place = places[i];
      if (place.index >= facts_.size() || place.answer.none()) continue;
      const Facts& facts = facts_[place.index];
      const bool depends = ((facts.reads | facts.guard) & place.answer).any();
      if (depends && facts.target && fails_into_wait(start, place.index)) {
        return place.acted ? PhaseCheck::Role::kDefers : PhaseCheck::Role::kInsists;
      }
      if (depends && (facts.target || facts.acts)) return PhaseCheck::Role::kAnswers;
      if (depends) place.answer |= facts.writes;
      if (!depends && facts.guard.none()) place.answer &= ~facts.writes;
      const auto visit = [&](std::uint32_t next) {
        if (std::ranges::count(places, next, &Place::index) != 0) return;
        places.push_back({next, place.answer, place.acted || facts.acts});
      };
      if (!facts.ends_path) visit(place.index + 1);
      if (facts.target) visit(*facts.target);
    }
    return PhaseCheck::Role::kAnswers;
  }

 private:
  static constexpr std::size_t kReach = 512;  // instructions from the try to the branch
  static constexpr int kApproach = 24;        // and from there to the loop

  struct Place {
    std::uint32_t index = 0;
    Facts::Registers answer;
    bool acted = false;
  };

  // True if, while the same try keeps failing, nothing follows but counting, sleeping or a trap. cuda::barrier backs
  // off like this, by the clock, so it is no wait loop to mark_waits.
  bool only_retries(std::uint32_t start) const {
    using Failing = std::pair<std::uint32_t, std::uint8_t>;  // an instruction, and the predicate known to be false
    const Facts::Registers operands = facts_[start].reads;
    const std::int32_t offset = ops_[start].details<PhaseCheck>().address.offset;
    std::vector<Failing> places{{start + 1, ops_[start].verdicts[0]}};
    for (std::size_t i = 0; i < places.size(); ++i) {
      auto [index, answer] = places[i];
      if (i == kReach || index >= facts_.size()) return false;
      const Facts& facts = facts_[index];
      const Op& op = ops_[index];
      const bool decided = op.guard.index == answer;
      const bool runs = !decided || op.guard.invert;
      if (runs && checks_phase(op) && facts.reads == operands && op.details<PhaseCheck>().address.offset == offset) {
        answer = decided || facts.guard.none() ? op.verdicts[0] : kSinkPredicate;
      } else if (runs) {
        if (facts.acts || facts.polls || facts.may_exit || (facts.writes & operands).any()) return false;
        if (answer != kSinkPredicate && facts.writes[Facts::kFirstPredicate + answer]) answer = kSinkPredicate;
      }
      const auto visit = [&, known = answer](std::uint32_t next) {
        if (std::ranges::count(places, Failing{next, known}) == 0) places.emplace_back(next, known);
      };
      const bool surely_jumps = decided && runs && facts.target && op.conditions[0].index == kTrue;
      if (!facts.ends_path && !surely_jumps) visit(index + 1);
      if (runs && facts.target) visit(*facts.target);
    }
    return true;
  }

  bool fails_into_wait(std::uint32_t start, std::uint32_t branch) const {
    const Predicate guard = ops_[branch].guard;
    const bool taken = leads_to_wait(*facts_[branch].target);
    const bool skipped = leads_to_wait(branch + 1);
    if (guard.index != ops_[start].verdicts[0]) return taken || skipped;
    return guard.invert ? taken : skipped;
  }

  bool leads_to_wait(std::uint32_t index) const {
    for (int step = 0; step < kApproach && index < facts_.size(); ++step) {
      const Facts& facts = facts_[index];
      if (checks_phase(ops_[index])) return ops_[index].in_wait;
      if (facts.acts || (facts.target ? !facts.ends_path : facts.ends_path)) return false;
      index = facts.target.value_or(index + 1);
    }
    return false;
  }

  std::span<const Facts> facts_;
  std::span<const Op> ops_;
};

bool yields_before_retry(const sass::Program& program, std::span<const Op> ops, std::uint32_t start) {
  constexpr std::size_t kBackOff = 32;  // instructions
  bool yields = false;
  for (std::size_t index = start + 1; index < std::min(start + kBackOff, program.code.size()); ++index) {
    if (checks_phase(ops[index])) return yields;
    yields = yields || program.code[index].opcode == "YIELD";
  }
  return false;
}

}  // namespace

// A try that insists is itself a wait for any try before it, hence two passes.
void mark_mbarrier_tries(const sass::Program& program, std::span<const Facts> facts, std::span<Op> ops) {
  const TryFinder finder(facts, ops);
  for (int pass = 0; pass < 2; ++pass) {
    for (auto index = static_cast<std::uint32_t>(facts.size()); index-- != 0;) {
      Op& op = ops[index];
      if (!checks_phase(op) || op.in_wait) continue;
      auto check = op.details<PhaseCheck>();
      check.role = finder.role_of(index);
      check.yields = yields_before_retry(program, ops, index);
      std::memcpy(op.detail_bytes.data(), &check, sizeof check);
      if (check.role == PhaseCheck::Role::kInsists) op.heads_wait = op.in_wait = op.polled = true;
    }
  }
}

}  // namespace smsim::exec
