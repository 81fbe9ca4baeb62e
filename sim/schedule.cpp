#include "sim/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "traces/support/lanes.h"

namespace smsim {
namespace {

double next_mark(const Course& course, double done) {
  double mark = course.end;
  for (const double each : {course.blocks_start, course.releases, course.waits}) {
    if (each > done) mark = std::min(mark, each);
  }
  return mark;
}

}  // namespace

Course Course::of_kernel(const KernelResult& kernel, int sm_count) {
  Course course;
  const double cycles = kernel.metrics.at("sm__cycles_active.max");
  const double active = std::min(cycles / kernel.metrics.at("gpc__cycles_elapsed.max"), 1.0);
  course.end = kernel.metrics.at("gpu__time_duration.sum");
  const auto at = [&](double share) { return course.end * (1 - active * (1 - share)); };
  course.blocks_start = at(0);
  course.releases = at(kernel.releases_at);
  course.waits = at(kernel.waits_at);
  const double warps = std::ceil(static_cast<double>(kernel.block.count()) / kLanes) * kernel.blocks_per_sm * sm_count;
  course.places = std::min(kernel.metrics.at("smsp__warps_active.sum") / (warps * cycles), 1.0);
  const double sms = kernel.metrics.at("sm__cycles_active.avg") / cycles;
  for (const UnitLoad& load : kernel.units)
    course.loads[load.unit] = std::min(load.busy * (load.in_sm ? sms : 1 / active), 1.0);
  return course;
}

Schedule::Id Schedule::add(Course course, std::span<const Id> follows, std::optional<Id> primary) {
  const Id id = times_.size();
  times_.emplace_back();
  Open& work = open_[id] = {std::move(course), primary};
  for (const Id earlier : follows) {
    if (!open_.contains(earlier)) continue;
    open_.at(earlier).followers.push_back(id);
    ++work.awaited;
  }
  if (primary && open_.contains(*primary) && !open_.at(*primary).released) {
    open_.at(*primary).dependents.push_back(id);
    ++work.awaited;
  }
  count_down(id);
  return id;
}

double Schedule::finish(std::optional<Id> work) {
  const double before = now_;
  while (work ? open_.contains(*work) : !open_.empty()) step();
  return now_ - before;
}

void Schedule::count_down(Id work) {
  Open& open = open_.at(work);
  if (--open.awaited != 0) return;
  started_[work] = &open;
  times_[work].first = now_;
}

bool Schedule::is_held(const Open& work) const {
  return work.done >= work.course.waits && work.primary && open_.contains(*work.primary);
}

void Schedule::set_rates() {
  std::vector<Open*> on_sms;
  for (const auto& [id, work] : started_) {
    work->rate = is_held(*work) ? 0 : 1;
    if (work->rate != 0 && work->done >= work->course.blocks_start && work->done < work->course.end)
      on_sms.push_back(work);
  }
  std::ranges::stable_sort(on_sms, {}, [](const Open* work) { return work->course.priority; });
  std::map<std::string_view, double> loads;
  double room = 1;
  double most = 1;
  for (Open* const work : on_sms) {
    const double granted = std::min(work->course.places, room);
    room -= granted;
    work->rate = granted / work->course.places;
    for (const auto& [unit, load] : work->course.loads) most = std::max(most, loads[unit] += load * work->rate);
  }
  for (Open* const work : on_sms) work->rate /= most;
}

// Up to the next moment at which any rate may change.
void Schedule::step() {
  set_rates();
  const auto time_to_mark = [](const Open& work) {
    return work.rate > 0 ? (next_mark(work.course, work.done) - work.done) / work.rate
                         : std::numeric_limits<double>::infinity();
  };
  double passed = std::numeric_limits<double>::infinity();
  for (const auto& [id, work] : started_) passed = std::min(passed, time_to_mark(*work));
  now_ += passed;
  std::vector<Id> freed;
  for (auto next = started_.begin(); next != started_.end();) {
    const auto [id, work] = *next++;
    const double mark = next_mark(work->course, work->done);
    work->done = time_to_mark(*work) <= passed ? mark : std::min(work->done + passed * work->rate, mark);
    work->released = work->done >= work->course.releases;
    if (work->released) std::ranges::copy(std::exchange(work->dependents, {}), std::back_inserter(freed));
    if (work->done < work->course.end || is_held(*work)) continue;
    std::ranges::copy(work->followers, std::back_inserter(freed));
    times_[id].second = now_;
    started_.erase(id);
    open_.erase(id);
  }
  for (const Id id : freed) count_down(id);
}

}  // namespace smsim
