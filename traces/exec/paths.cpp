#include "traces/exec/paths.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "traces/exec/vector.h"
#include "traces/sass/instruction.h"

namespace smsim::exec {
namespace {

// Calls `visit` with each distinct value among `lanes` and the lanes that hold it, lowest lane first.
template <class Visit>
void for_each_group(LaneMask lanes, const Words& values, Visit visit) {
  while (lanes != 0) {
    const Word value = values[std::countr_zero(lanes)];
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
  // Lanes that are ready at one place do not merge: only a barrier brings them together.
  if (same == parked_.end() || path.state < State::kAtBarrier) {
    parked_.push_back(path);
  } else {
    same->lanes |= path.lanes;
  }
}

// The smaller group runs first; of equal ones, that which does not branch.
void Paths::diverge(LaneMask lanes, std::uint32_t target) {
  if (target == pc) return;

  if (2 * std::popcount(lanes) >= std::popcount(active)) return park({target, lanes});
  park({pc, active & ~lanes});
  pc = target;
}

// The group with the lowest lane runs first.
void Paths::scatter(LaneMask lanes, const PerLane<std::uint32_t>& targets) {
  const Words all = per_lane([&](int lane) { return has_lane(lanes, lane) ? targets[lane] : pc; });
  const auto before = static_cast<std::ptrdiff_t>(parked_.size());
  for_each_group(active, all, [&](std::uint32_t target, LaneMask group) {
    parked_.insert(parked_.begin() + before, {target, group});
  });

  if (std::ssize(parked_) > before) resume(std::prev(parked_.end()));
}

void Paths::exit(LaneMask lanes) {
  live &= ~lanes;
  active &= ~lanes;
  settle();
}

void Paths::join_barrier(int barrier, LaneMask lanes) {
  if (lanes == active && (barriers[barrier] & live & ~lanes) == 0) return;
  if ((lanes & barriers[barrier]) == 0) return;
  const Path path{pc, lanes, State::kAtBarrier, static_cast<std::uint32_t>(barrier)};
  park(path);
  if (open_barrier(path, arrived(State::kYielded, 0)) && active == 0) resume(std::prev(parked_.end()));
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

void Paths::synchronize(LaneMask lanes, const PerLane<LaneMask>& members, bool exclusive) {
  if (lanes != live || exclusive) park_by_members(lanes, members, State::kSynchronizing);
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

// Frees `lanes` from the wait that `path` is in. Those at one place go on together.
void Paths::release(const Path& path, LaneMask lanes) {
  Path together{path.pc};
  for (std::size_t i = 0, count = parked_.size(); i < count; ++i) {
    const Path freed{parked_[i].pc, parked_[i].lanes & lanes};
    parked_[i].lanes &= ~lanes;
    if (freed.pc == path.pc || path.state == State::kAtCollective) {
      together.lanes |= freed.lanes;
    } else {
      parked_.push_back(freed);
    }
  }
  parked_.push_back(together);
  std::erase_if(parked_, [](const Path& other) { return other.lanes == 0; });
}

LaneMask Paths::missing(const Path& path) const {
  const LaneMask members = path.state == State::kAtBarrier ? barriers[path.awaited] : path.awaited;
  return members & live & ~arrived(path.state, path.awaited);
}

// A callee may reuse the barrier that outer lanes are waiting at, so only its members go on. The outer lanes try again,
// and pass if it does not name them by then (inferred from one recursive search's instruction count). Members that it
// did not wait for will find it empty.
bool Paths::open_barrier(const Path& path, LaneMask excused) {
  LaneMask& members = barriers[path.awaited];
  if ((path.lanes & members) == 0 || (missing(path) & ~excused) != 0) return false;
  release(path, arrived(path.state, path.awaited) & std::exchange(members, 0));
  for (Path& other : parked_) {
    if (other.state == State::kAtBarrier && other.awaited == path.awaited) other = {other.pc - 1, other.lanes};
  }
  return true;
}

bool Paths::release_one() {
  for (const Path path : parked_) {
    if (path.state == State::kAtBarrier && open_barrier(path, 0)) return true;
    if (path.state > State::kAtBarrier && missing(path) == 0) {
      release(path, arrived(path.state, path.awaited));
      return true;
    }
  }
  return false;
}

void Paths::resume(std::vector<Path>::iterator path) {
  pc = path->pc;
  active = path->lanes;
  parked_.erase(path);
}

void Paths::settle() {
  while (release_one()) {
  }
  if (active != 0) return;
  const auto ready = std::ranges::min_element(parked_.rbegin(), parked_.rend(), {}, [](const Path& path) {
    return path.state == State::kReady ? std::popcount(path.lanes) : kLanes + 1;
  });
  if (ready != parked_.rend() && ready->state == State::kReady) return resume(std::prev(ready.base()));
  // Lanes that wait only for yielded ones try their barrier again.
  const LaneMask yielded = arrived(State::kYielded, 0);
  const auto blocked = std::ranges::find_if(parked_, [&](const Path& path) {
    return path.state == State::kAtBarrier && (barriers[path.awaited] & path.lanes) != 0 &&
           (missing(path) & ~yielded) == 0;
  });
  if (blocked != parked_.end()) {
    --blocked->pc;
    return resume(blocked);
  }
  const auto aside = std::ranges::find_if(parked_, [](const Path& path) { return path.state < State::kAtBarrier; });
  if (aside != parked_.end()) return resume(aside);
  // Those at a barrier that has since been armed for others have no one left to wait for.
  const auto lost = std::ranges::find_if(parked_, [this](const Path& path) {
    return path.state == State::kAtBarrier && (barriers[path.awaited] & path.lanes) == 0;
  });
  if (lost != parked_.end()) resume(lost);
}

void Paths::stand_aside(State state) {
  if (active == live) return;
  park({pc, active, state});
  settle();
}

std::string Paths::describe_parked() const {
  std::string text;
  for (const Path& path : parked_) {
    if (path.state < State::kAtBarrier) continue;
    text += fmt::format("; lanes {:#010x} wait at {:#06x} for lanes {:#010x}", path.lanes,
                        (path.pc - 1) * sass::kInstructionBytes, missing(path));
  }
  return text;
}

}  // namespace smsim::exec
