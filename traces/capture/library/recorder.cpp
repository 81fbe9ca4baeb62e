#include "traces/capture/library/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "traces/capture/library/nvtx.h"
#include "traces/support/text.h"

namespace smsim::capture {
namespace {

constexpr std::uint64_t kLargeMemory = std::uint64_t{4} << 30;

std::string gpu_name() {
  CUdevice device = 0;
  std::array<char, 256> name{};
  if (SMSIM_TRY(cuCtxGetDevice, &device) == CUDA_SUCCESS) SMSIM_TRY(cuDeviceGetName, name.data(), name.size(), device);
  return name.data();
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& folder, Tally& tally)
    : tally_(&tally), folder_(folder), chooser_(folder_.manifest().choice) {}

bool Recorder::number(Call& call, CUstream stream) {
  Record& launch = call.record;
  launch.ranges = open_ranges();
  launch.index = tally_->numbered++;
  if (!chooser_.takes(launch)) return false;
  launch.gpu = gpu_name();
  launch.process = getpid();
  launch.prefetched = std::exchange(prefetched_, {});
  if (open_stream_captures > 0) return true;
  unsigned long long id = 0;
  SMSIM_TRY(cuStreamGetId, stream, &id);
  launch.stream = id;
  if (!call.own_priority) SMSIM_TRY(cuStreamGetPriority, stream, &launch.priority);
  return true;
}

bool Recorder::admit(Call& call, CUstream stream) {
  const StreamOrder::Stream queue = identify(stream);
  const std::lock_guard lock(choosing_);
  const StreamOrder::Node node{number(call, stream) ? &call.record : nullptr};
  order.launched(queue, {&node, 1});
  return node.launch != nullptr;
}

std::vector<std::size_t> Recorder::admit(std::vector<Step>& steps, CUstream stream) {
  const StreamOrder::Stream queue = identify(stream);
  const std::lock_guard lock(choosing_);
  std::vector<std::size_t> chosen;
  std::vector<StreamOrder::Node> nodes;
  for (Step& step : steps) {
    auto* const call = std::get_if<Call>(&step.work);
    const bool taken = call != nullptr && step.enabled && number(*call, stream);
    if (taken) chosen.push_back(nodes.size());
    nodes.push_back({taken ? &call->record : nullptr, step.back});
  }
  order.launched(queue, nodes);
  return chosen;
}

void Recorder::prefetched(std::uint64_t address, std::uint64_t bytes, bool to_gpu) {
  const std::lock_guard lock(choosing_);
  note_prefetch(prefetched_, address, bytes, to_gpu);
}

void Recorder::prefers(const void* function, CUfunc_cache cache) {
  const std::lock_guard lock(choosing_);
  preferences_[function] = cache;
}

void Recorder::attribute_set(const void* function, CUfunction_attribute attribute, int value) {
  const int axis = attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
  const std::lock_guard lock(choosing_);
  if (axis >= 0 && axis < 3) clusters_[function][axis] = value;
}

std::optional<Dim3> Recorder::cluster_of(const Call& call, CUfunction function) {
  const std::lock_guard lock(choosing_);
  for (const void* handle : {function, call.handle}) {
    if (const auto [x, y, z] = clusters_[handle]; std::min({x, y, z}) > 0) return Dim3{x, y, z};
  }
  return std::nullopt;
}

// A percentage comes first, then the function's choice of cache, then the context's.
std::optional<int> Recorder::carve_out_of(const Call& call, CUfunction function) {
  int percent = -1;
  SMSIM_TRY(cuFuncGetAttribute, &percent, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function);
  if (percent >= 0) return percent;
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
  SMSIM_TRY(cuCtxGetCacheConfig, &cache);
  const std::lock_guard lock(choosing_);
  for (const void* handle : {call.handle, function}) {
    if (preferences_[handle] != CU_FUNC_CACHE_PREFER_NONE) cache = preferences_[handle];
  }
  return carve_out_of_cache(cache);
}

StreamOrder::Stream Recorder::identify(CUstream stream) const {
  using Kind = StreamOrder::Stream::Kind;
  thread_local const char own = 0;
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return {nullptr, Kind::kLegacy};
  if (stream == CU_STREAM_PER_THREAD) return {&own, Kind::kBlocking};
  unsigned flags = 0;
  if (open_stream_captures == 0) SMSIM_TRY(cuStreamGetFlags, stream, &flags);
  return {stream, (flags & CU_STREAM_NON_BLOCKING) != 0 ? Kind::kNonBlocking : Kind::kBlocking};
}

void Recorder::wait_for_gpu() const {
  // Waiting would make the driver give that graph up.
  if (open_stream_captures > 0) throw Obstacle("another stream was being captured into a graph");
  if (const CUresult status = SMSIM_TRY(cuCtxSynchronize); status != CUDA_SUCCESS)
    throw Obstacle("the GPU had failed before it: " + describe(status));
}

std::vector<Region> Recorder::begin(Call& call) {
  Record& launch = call.record;
  if (!launch.missing.empty()) return {};
  try {
    wait_for_gpu();
    CUfunction function = call.function();
    const Modules::Code code = modules.code_of(function, launch.kernel);
    if (code.image->hash.empty()) code.image->hash = folder_.store(code.image->bytes);
    launch.cubin = code.image->hash;
    if (!launch.cluster) launch.cluster = cluster_of(call, function);
    if (!launch.carve_out) launch.carve_out = carve_out_of(call, function);
    std::size_t set_aside = 0;
    if (launch.access_policy && SMSIM_TRY(cuCtxGetLimit, &set_aside, CU_LIMIT_PERSISTING_L2_CACHE_SIZE) == CUDA_SUCCESS)
      launch.access_policy->set_aside = set_aside;
    std::vector<Region> memory = allocations.list(code.variables);
    std::uint64_t bytes = 0;
    for (const Region& region : memory) bytes += region.bytes;
    if (bytes > kLargeMemory && !std::exchange(warned_of_size_, true)) {
      warn(fmt::format("the program holds {} GiB, which are read twice for each captured launch; --first 1 takes fewer",
                       bytes >> 30));
    }
    copier_.store_before(memory);
    return memory;
  } catch (const Obstacle& obstacle) {
    launch.missing = obstacle.what();
    return {};
  }
}

void Recorder::end(Record& launch, std::vector<Region> memory) {
  if (!launch.missing.empty()) return write(launch);
  try {
    // A fault stays with the context, so the program still learns of it.
    const CUresult status = SMSIM_TRY(cuCtxSynchronize);
    if (status == CUDA_SUCCESS) copier_.store_written(memory);
    if (status != CUDA_SUCCESS) launch.gpu_error = describe(status);
    launch.memory = folder_.store(memory);
  } catch (const Obstacle& obstacle) {
    launch.missing = obstacle.what();
  }
  write(launch);
}

void Recorder::write(const Record& launch) {
  folder_.add(launch);
  ++(launch.missing.empty() ? tally_->captured : tally_->missing);
}

}  // namespace smsim::capture
