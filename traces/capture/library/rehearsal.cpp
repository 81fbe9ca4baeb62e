#include "traces/capture/library/rehearsal.h"

#include <algorithm>
#include <set>

namespace smsim::capture {
namespace {

class Rehearsal {
 public:
  Rehearsal(Recorder& recorder, CUgraphExec graph) : recorder_(recorder), graph_(graph) {}

  // The program's other threads may be filling host memory, so only what the graph names of it is put back.
  void save(std::span<const Step> steps) {
    recorder_.wait_for_gpu();
    std::vector<Region> variables;
    std::set<CUfunction> seen;
    for (const Step& step : steps) {
      const auto* call = std::get_if<Call>(&step.work);
      if (call == nullptr || !step.enabled || !seen.insert(call->handle).second) continue;
      Modules::Code code = recorder_.modules.code_of(call->function(), call->record.kernel);
      std::ranges::move(code.variables, std::back_inserter(variables));
    }
    std::vector<Region> memory = recorder_.allocations.list(variables);
    std::erase_if(memory, [&](const Region& region) {
      const auto names = [&](const Step& step) { return step.names(region); };
      return region.place == Place::kHost && std::ranges::none_of(steps, names);
    });
    recorder_.copier().store_before(memory);
    writable_ = std::move(memory);
    saved_ = writable_.size();
  }

  void perform(Step& step, bool chosen) {
    if (!step.enabled) return;
    if (const auto* allocation = std::get_if<Step::Allocation>(&step.work)) return stand_in_for(*allocation);
    step.relocate(allocations_);
    if (!chosen) return step.run(writable_);
    Call& call = std::get<Call>(step.work);
    std::vector<Region> memory = recorder_.begin(call);
    call.launch();
    recorder_.end(call.record, std::move(memory));
  }

  void undo() {
    if (writable_.empty() || SMSIM_TRY(cuCtxSynchronize) != CUDA_SUCCESS) return;
    for (const Region& region : std::span(writable_).first(saved_)) recorder_.copier().restore(region);
    SMSIM_CALL(cuCtxSynchronize);
    for (const Step::Allocation& allocation : allocations_) {
      recorder_.allocations.remove(allocation.substitute);
      SMSIM_CALL(cuMemFree, allocation.substitute);
    }
  }

 private:
  void stand_in_for(Step::Allocation allocation) {
    if (allocations_.empty()) {
      // This maps the graph's own memory, so that a pointer to it that is not a parameter does no harm.
      SMSIM_CALL(cuGraphUpload, graph_, nullptr);
      SMSIM_CALL(cuCtxSynchronize);
    }
    SMSIM_CALL(cuMemAlloc, &allocation.substitute, allocation.bytes);
    allocations_.push_back(allocation);
    writable_.push_back({Place::kDevice, allocation.substitute, allocation.bytes});
    recorder_.allocations.add(Place::kDevice, allocation.substitute, allocation.bytes);
  }

  Recorder& recorder_;
  CUgraphExec graph_;
  std::vector<Region> writable_;  // what is saved, then the substitutes
  std::size_t saved_ = 0;
  std::vector<Step::Allocation> allocations_;
};

}  // namespace

void rehearse(Recorder& recorder, CUgraphExec graph, std::vector<Step>& steps, const std::vector<std::size_t>& chosen) {
  Rehearsal rehearsal(recorder, graph);
  auto next = chosen.begin();
  std::string reason;
  try {
    rehearsal.save(std::span(steps).first(chosen.back() + 1));
    for (std::size_t position = 0; next != chosen.end(); ++position) {
      rehearsal.perform(steps[position], position == *next);
      if (position == *next) ++next;
    }
  } catch (const Obstacle& obstacle) {
    reason = obstacle.what();
  } catch (...) {
    rehearsal.undo();
    throw;
  }
  rehearsal.undo();
  for (; next != chosen.end(); ++next) {
    Record& launch = std::get<Call>(steps[*next].work).record;
    launch.missing = reason;
    recorder.end(launch, {});
  }
}

}  // namespace smsim::capture
