#include "traces/exec/paths.h"

#include <fmt/format.h>

#include <algorithm>

#include "traces/exec/vector.h"
#include "traces/sass/instruction.h"

namespace smsim::exec {
namespace {

// Calls `visit` with each distinct value among `lanes` and the lanes that hold it, highest lane first.
template <class Visit>
void for_each_group(LaneMask lanes, const Words& values, Visit visit) {
  while (lanes != 0) {
    const Word value = values[std::bit_width(lanes) - 1];
    const LaneMask group = lanes & lanes_where([&](int lane) { return values[lane] == value; });
    visit(value, group);
    lanes &= ~group;
  }
}

}  // namespace

void Paths::start(LaneMask lanes) {
  pc = 0;
  active = live = lanes;
  barriers = {};
  parked_.clear();
}

void Paths::park(const Path& path) {
  active &= ~path.lanes;
  const auto same = std::ranges::find_if(parked_, [&](const Path& other) {
    return other.pc == path.pc && other.state == path.state && other.awaited == path.awaited;
  });
  if (same == parked_.end()) {
    parked_.push_back(path);
  } else {
    same->lanes |= path.lanes;
  }
}

void Paths::diverge(LaneMask lanes, std::uint32_t target) {
  if (target != pc) park({target, lanes});
}

void Paths::scatter(LaneMask lanes, const PerLane<std::uint32_t>& targets) {
  for_each_group(lanes, targets, [&](std::uint32_t target, LaneMask group) { branch(group, target); });
}

void Paths::exit(LaneMask lanes) {
  live &= ~lanes;
  active &= ~lanes;
  settle();
}

void Paths::join_barrier(int barrier, LaneMask lanes) {
  if (lanes == active && (barriers[barrier] & live & ~lanes) == 0) return;
  park({pc, lanes, State::kAtBarrier, static_cast<std::uint32_t>(barrier)});
  settle();
}

void Paths::leave_barrier(int barrier, LaneMask lanes) {
  barriers[barrier] &= ~lanes;
  settle();
}

void Paths::park_by_members(LaneMask lanes, const PerLane<LaneMask>& members, State state) {
  for_each_group(lanes, members, [&](LaneMask awaited, LaneMask group) { park({pc, group, state, awaited}); });
  settle();
}

void Paths::synchronize(LaneMask lanes, const PerLane<LaneMask>& members) {
  if (lanes != live) park_by_members(lanes, members, State::kSynchronizing);
}

void Paths::begin_collective(LaneMask lanes, const PerLane<LaneMask>& members, std::uint32_t resume) {
  for_each_bit(lanes, [&](int lane) { resume_[lane] = resume; });
  park_by_members(lanes, members, State::kAtCollective);
}

void Paths::end_collective() { scatter(active, resume_); }

LaneMask Paths::arrived(State state, std::uint32_t awaited) const {
  LaneMask lanes = 0;
  for (const Path& path : parked_) {
    if (path.state == state && path.awaited == awaited) lanes |= path.lanes;
  }
  return lanes;
}

LaneMask Paths::ready() const { return arrived(State::kReady, 0); }

bool Paths::release_one() {
  for (const Path path : parked_) {
    if (path.state == State::kReady) continue;
    const LaneMask members = (path.state == State::kAtBarrier ? barriers[path.awaited] : path.awaited) & live;
    // A callee may reuse the barrier that outer lanes are waiting at.
    const LaneMask lanes = path.state == State::kAtBarrier ? path.lanes & members : path.lanes;
    const LaneMask present = arrived(path.state, path.awaited);
    if (lanes == 0 || (members & ~present) != 0) continue;
    const LaneMask leaving = path.state == State::kAtBarrier ? members : present;
    for (std::size_t i = 0, count = parked_.size(); i < count; ++i) {
      const LaneMask freed = parked_[i].lanes & leaving;
      parked_[i].lanes &= ~leaving;
      if (freed != 0) park({path.state == State::kAtCollective ? path.pc : parked_[i].pc, freed});
    }
    std::erase_if(parked_, [](const Path& other) { return other.lanes == 0; });
    return true;
  }
  return false;
}

void Paths::settle() {
  while (release_one()) {
  }
  if (active != 0 || (ready() == 0 && !abandon_barriers())) return;
  const auto next =
      std::find_if(parked_.rbegin(), parked_.rend(), [](const Path& p) { return p.state == State::kReady; });
  pc = next->pc;
  active = next->lanes;
  parked_.erase(std::prev(next.base()));
}

bool Paths::yield() {
  if (ready() == 0) return false;
  park({pc, active});
  if (parked_.back().pc == pc) std::rotate(parked_.begin(), parked_.end() - 1, parked_.end());
  settle();
  return true;
}

bool Paths::abandon_barriers() {
  bool any = false;
  for (Path& path : parked_) {
    if (path.state != State::kAtBarrier) continue;
    barriers[path.awaited] &= ~path.lanes;
    path = {path.pc, path.lanes};
    any = true;
  }
  return any;
}

std::string Paths::describe_parked() const {
  std::string text;
  for (const Path& path : parked_) {
    if (path.state == State::kReady) continue;
    text += fmt::format("; lanes {:#010x} wait at {:#06x} for lanes {:#010x}", path.lanes,
                        (path.pc - 1) * sass::kInstructionBytes,
                        (path.state == State::kAtBarrier ? barriers[path.awaited] : path.awaited) & live & ~path.lanes);
  }
  return text;
}

}  // namespace smsim::exec
