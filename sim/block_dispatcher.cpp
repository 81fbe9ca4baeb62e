#include "sim/block_dispatcher.h"

#include <algorithm>

namespace smsim {

BlockDispatcher::BlockDispatcher(const DispatchConfig& config, const Kernel& kernel, const Occupancy& occupancy,
                                 int sub_cores, std::deque<Sm>& sms)
    : config_(&config),
      sms_(&sms),
      blocks_(kernel.grid.count()),
      warps_per_block_(kernel.warps_per_block()),
      room_(sms.size(), {occupancy.warps_per_sub_core * sub_cores, occupancy.block_places}) {
  for (int round = 0; round < occupancy.blocks; ++round) {
    for (int sm = 0; sm < static_cast<int>(sms.size()); ++sm) try_send(sm, 0);
  }
  first_wave_cycles_ = static_cast<double>(started_) * config.interval;
}

bool BlockDispatcher::try_send(int sm, Cycle time) {
  Room& room = room_[sm];
  if (all_started() || room.blocks == 0 || room.warps < warps_per_block_) return false;
  --room.blocks;
  room.warps -= warps_per_block_;
  (*sms_)[sm].send(started_++, time);
  return true;
}

void BlockDispatcher::refill() {
  for (Sm& sm : *sms_) {
    vacancies_.insert(vacancies_.end(), sm.vacancies().begin(), sm.vacancies().end());
    sm.vacancies().clear();
  }
  std::ranges::stable_sort(vacancies_, {}, &Vacancy::time);
  for (const Vacancy& vacancy : vacancies_) {
    room_[vacancy.sm].warps += vacancy.warps;
    room_[vacancy.sm].blocks += vacancy.blocks;
    finished_ += vacancy.blocks;
    last_end_ = vacancy.time;
    const double turn = std::max(free_at_, static_cast<double>(vacancy.time));
    if (try_send(vacancy.sm, static_cast<Cycle>(turn) + config_->turnaround)) free_at_ = turn + config_->interval;
  }
  vacancies_.clear();
}

}  // namespace smsim
