#include "models/lsu/load_store_unit.h"

#include <algorithm>
#include <bit>

#include "models/lsu/coalescer.h"
#include "models/support/host_cache.h"
#include "traces/support/error.h"

namespace smsim {
namespace {

// The words of a wide result reach the registers one after another.
int writeback_cycles(const LsuRequest& request, const Wavefronts& wavefronts) {
  return request.instruction.kind == LsuKind::kLoad ? wavefronts.passes - 1 : 0;
}

// Where lanes share their data, a wavefront brings two registers of the whole warp.
Result result_of(const LsuRequest& request) {
  const LsuInstruction& instruction = request.instruction;
  if (request.idle) return {};
  const Wavefronts& wavefronts = request.cached ? request.data : request.shared;
  const bool paired = instruction.kind == LsuKind::kLoad && wavefronts.passes < instruction.results;
  return {static_cast<std::uint8_t>(instruction.results >> int{paired}), instruction.result_bank, paired};
}

// Field by field: the host is slow to copy a struct that it has only just written in pieces.
void post(Completions& completions, Cycle time, const Ticket& ticket, Completion::Kind kind) {
  Completion& completion = completions.emplace_back();
  completion.time = time;
  completion.ticket = ticket;
  completion.kind = kind;
}

}  // namespace

void LsuConfig::declare(Parameters& parameters) {
  parameters.section("mio", mio);
  parameters.section("shared_memory", banks);
  parameters.section("data_stage", data_stage);
  parameters.section("l1", l1);
  parameters.section("texture", texture);
  parameters.add("shared_memory.latency", &shared_latency, {2, 1000}, "cycles", "From the data stage to the result.");
  parameters.add("l1.latency", &cache_latency, {2, 1000}, "cycles", "From the tag stage to the result of a hit.");
  parameters.add("l1.copy_latency", &copy_latency, {0, 1000}, "cycles", "What an asynchronous copy adds to that.");
  parameters.section("l1", fences);
}

void LsuConfig::check() const {
  for (const auto& [key, value] : {std::pair{"shared_memory.banks", banks.banks},
                                   {"shared_memory.bank_bytes", banks.bank_bytes},
                                   {"l1.tags.banks", l1.tags.banks}}) {
    if (!std::has_single_bit(static_cast<unsigned>(value)))
      throw InputError(std::string(key) + " must be a power of two");
  }
}

LoadStoreUnit::LoadStoreUnit(const LsuConfig& config, const Layout& layout, MemoryPort& port, Completions& completions)
    : config_(&config),
      layout_(layout),
      completions_(&completions),
      queues_(layout.sub_cores, MioQueue(config.mio)),
      data_stage_(config.data_stage, layout.sub_cores),
      cache_(config.l1, layout.carve_out_bytes, layout.sub_cores, layout.warps_per_sub_core, port),
      banks_(config.banks),
      texture_(config.texture, config.mio, layout.sub_cores),
      fences_(config.fences) {}

[[gnu::flatten]] void LoadStoreUnit::accept(const Ticket& ticket, const LsuInstruction& instruction, const Step& step,
                                            Cycle now) {
  if (unused_.empty()) unused_.push_back(&pool_.emplace_back());
  LsuRequest& request = *unused_.back();
  unused_.pop_back();
  request.lines.clear();
  request.ticket = ticket;
  request.instruction = instruction;
  request.local = false;
  request.level = Level::kL1;
  request.idle = step.enabled == 0;
  request.shared = request.data = {};
  request.tag_wavefronts = request.looked_up = request.missing = 0;
  request.time = now;
  request.last_write = 0;
  if (instruction.texture) {
    texture_.accept(request, step);
    next_event_ = std::min(next_event_, std::max(texture_.ready_at(), now + 1));
    return;
  }
  request.cached = !request.idle && instruction.kind >= LsuKind::kCopy && instruction.kind != LsuKind::kExchange;
  if (const auto both = step.accesses(); instruction.kind == LsuKind::kCopy && instruction.bypass && both.size() == 2) {
    // Its data does not pass the data stage.
    const auto source = static_cast<std::size_t>(both[0].space != Space::kGlobal);
    coalesce_bypassing_copy(both[source], both[1 - source], request.lines);
  } else {
    for (const Access& access : both) digest(request, access);
  }
  if (request.cached) {
    cache_.prefetch(request);
    request.tag_wavefronts = static_cast<std::uint8_t>(cache_.tag_stage().wavefronts(request.lines));
  }
  MioQueue& queue = queues_[ticket.sub_core];
  queue.push(request);
  if (granted_slots_ < config_->mio.sm_queue)
    next_event_ = std::min(next_event_, std::max(queue.head_ready_at(), now + 1));
}

void LoadStoreUnit::digest(LsuRequest& request, const Access& access) {
  const LsuKind kind = request.instruction.kind;
  if (access.space == Space::kGlobal) {
    coalesce_global(access, kind, request.lines);
    request.data = banks_.wavefronts(access, Sharing::kFree);
  } else if (access.space == Space::kLocal) {
    const int warp =
        (layout_.sm * layout_.sub_cores + request.ticket.sub_core) * layout_.warps_per_sub_core + request.ticket.warp;
    coalesce_local(access, kind, warp, layout_.stack_bytes, request.lines);
    // Each lane has a bank to itself.
    const auto words = static_cast<std::uint8_t>(std::max(access.bytes / 4, 1));
    request.data = {words, words, words};
    request.local = true;
  } else {
    request.shared = banks_.wavefronts(access, shared_memory_sharing(request.instruction));
    if (request.instruction.conflict_free) request.shared.count = request.shared.ideal;
    return;
  }
  request.cached = true;
}

[[gnu::flatten]] void LoadStoreUnit::step(Cycle now) {
  if (cache_.next_reply() <= now) {
    cache_.take_replies(now);
    finish_stores(now);
  }
  if (granted_slots_ < config_->mio.sm_queue && arbiter_free_at_ <= now) arbitrate(now);
  if (!granted_.empty()) route(now);
  if (texture_.ready_at() <= now && before_tags_.size() < config_->mio.tag_queue) grant_texture(now);
  if (!before_tags_.empty() && cache_.free_at() <= now && cache_.accept(before_tags_.front(), now)) before_tags_.pop();
  ReadyQueues& ready = cache_.ready();
  if (!ready.empty() && last_stage_free_at(ready.front()) <= now) pass_cached(ready.pop(), now);
  next_event_ = std::max(earliest_work(), now + 1);
}

void LoadStoreUnit::arbitrate(Cycle now) {
  unsigned asking = 0;
  for (int each = 0; each < layout_.sub_cores; ++each) asking |= unsigned{queues_[each].head_ready_at() <= now} << each;
  if (asking == 0) return;
  const unsigned later = asking & ~1U << last_granted_;
  last_granted_ = std::countr_zero(later != 0 ? later : asking);
  MioQueue& queue = queues_[last_granted_];
  LsuRequest& request = queue.pop(now);
  post(*completions_, queue.sources_released(request, now), request.ticket, Completion::Kind::kSourcesRead);
  const int slots = config_->mio.slots_of(request);
  arbiter_free_at_ = now + std::max(config_->mio.grant_interval, slots);
  granted_slots_ += slots;
  granted_.push(request);
}

LsuRequest& LoadStoreUnit::take_granted() {
  granted_slots_ -= config_->mio.slots_of(granted_.front());
  return granted_.pop();
}

void LoadStoreUnit::route(Cycle now) {
  LsuRequest& request = granted_.front();
  if (!request.cached) {
    if (data_stage_.free_at(DataClient::kShared) <= now) pass_shared(take_granted(), now);
  } else if (before_tags_.size() < config_->mio.tag_queue) {
    before_tags_.push(take_granted());
  }
}

void LoadStoreUnit::grant_texture(Cycle now) {
  const auto [request, released] = texture_.grant(now);
  post(*completions_, released, request->ticket, Completion::Kind::kSourcesRead);
  before_tags_.push(*request);
}

Cycle LoadStoreUnit::last_stage_free_at(const LsuRequest& request) const {
  if (!request.instruction.texture) return data_stage_.free_at(DataClient::kCache);
  // Texture work waits for the filter in the queue in which it waited for L2, and so does not hold up the tags.
  return texture_.filter_free_at() - config_->l1.miss_wavefronts;
}

void LoadStoreUnit::pass_shared(LsuRequest& request, Cycle now) {
  const LsuInstruction& instruction = request.instruction;
  const bool exchange = instruction.kind == LsuKind::kExchange;
  const int wavefronts = exchange ? 1 : std::max(request.shared.count * instruction.passes, 1);
  const int passes = exchange ? instruction.passes : 1 + writeback_cycles(request, request.shared);
  const Cycle last = data_stage_.accept(DataClient::kShared, request.ticket.sub_core, wavefronts, passes, now,
                                        instruction.kind == LsuKind::kStore);
  if (observer_ != nullptr) observer_->passed(request, wavefronts, now, last + 1);
  counters_.wavefronts += wavefronts;
  counters_.shared_wavefronts += wavefronts;
  const int conflicts = request.shared.count - request.shared.ideal;
  if (instruction.kind == LsuKind::kLoad || instruction.kind == LsuKind::kMatrixLoad) {
    counters_.shared_load_wavefronts += request.shared.count;
    counters_.shared_load_conflicts += conflicts;
  } else if (instruction.kind == LsuKind::kStore) {
    counters_.shared_store_wavefronts += request.shared.count;
    counters_.shared_store_conflicts += conflicts;
  }
  const bool reads_nothing = request.idle || (instruction.operands == 0 && instruction.kind != LsuKind::kExchange);
  const int operand_cycles = reads_nothing ? -1 : static_cast<int>(instruction.has_data);
  finish(request, last + config_->shared_latency + operand_cycles + writeback_cycles(request, request.shared));
}

void LoadStoreUnit::pass_cached(LsuRequest& request, Cycle now) {
  const LsuInstruction& instruction = request.instruction;
  if (instruction.texture) {
    const Cycle filtered = texture_.filter(request, now);
    if (observer_ != nullptr) observer_->passed(request, request.filter_cycles, now, texture_.filter_free_at());
    return finish(request, filtered);
  }
  // A copy's wavefront reads the cache and writes shared memory at once.
  const int wavefronts = instruction.kind == LsuKind::kCopy ? std::max(request.data.count, request.shared.count)
                                                            : request.data.count + request.shared.count;
  const int passes = std::max(wavefronts, 1);
  Cycle done = data_stage_.accept(DataClient::kCache, request.ticket.sub_core, passes, request.data.passes, now);
  counters_.wavefronts += passes;
  if (observer_ != nullptr) observer_->passed(request, passes, now, done + 1);
  done = std::max(done, request.time) + config_->cache_latency + writeback_cycles(request, request.data);
  if (instruction.kind == LsuKind::kCopy || instruction.kind == LsuKind::kCopyCommit) done += config_->copy_latency;
  if (request.last_write == 0 && instruction.kind != LsuKind::kFence) return finish(request, done);
  request.time = done;
  leaving_.push(request);
  finish_stores(now);
}

// A warp cannot exit before its stores have left the SM, and a fence leaves behind all that came before it.
void LoadStoreUnit::finish_stores(Cycle now) {
  while (!leaving_.empty()) {
    const Cycle leaves = cache_.requests().leaves_at(leaving_.front().last_write);
    if (leaves == kNever) return;
    LsuRequest& request = leaving_.pop();
    const Cycle left = std::max({request.time, leaves, now + 1});
    const LsuInstruction& instruction = request.instruction;
    finish(request, instruction.kind == LsuKind::kFence ? fences_.join(left, instruction.system_scope) : left);
  }
}

void LoadStoreUnit::finish(LsuRequest& request, Cycle time) {
  post(*completions_, time, request.ticket, Completion::Kind::kDone);
  completions_->back().result = result_of(request);
  unused_.push_back(&request);
}

Cycle LoadStoreUnit::earliest_work() const {
  Cycle time = cache_.next_reply();
  if (granted_slots_ < config_->mio.sm_queue) {
    for (const MioQueue& queue : queues_) time = std::min(time, queue.head_ready_at());
  }
  if (!granted_.empty()) {
    if (!granted_.front().cached) {
      time = std::min(time, data_stage_.free_at(DataClient::kShared));
    } else if (before_tags_.size() < config_->mio.tag_queue) {
      return 0;
    }
  }
  if (!before_tags_.empty()) time = std::min(time, cache_.free_at());
  if (!cache_.ready().empty()) time = std::min(time, last_stage_free_at(cache_.ready().front()));
  if (before_tags_.size() < config_->mio.tag_queue) time = std::min(time, texture_.ready_at());
  return time;
}

void LoadStoreUnit::prefetch() const {
  prefetch_all(queues_, unused_);
  cache_.prefetch();
  for (const LsuRequest& request : pool_) prefetch_bytes(&request, sizeof request);
  for (const LsuRequest& request : pool_) prefetch_bytes(request.lines.data(), 1);
}

void LoadStoreUnit::report(Metrics& metrics) const {
  metrics.add(counters_);
  metrics.add(cache_.counters());
  metrics.add("l1tex__data_pipe_lsu_cycles_active.sum", static_cast<double>(data_stage_.busy_cycles()));
  metrics.add("l1tex__t_cycles_active.sum", static_cast<double>(cache_.tag_stage().busy_cycles()));
}

}  // namespace smsim
