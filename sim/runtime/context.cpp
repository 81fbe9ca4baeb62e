#include "sim/runtime/context.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <mutex>
#include <utility>

#include "sim/runtime/host_clock.h"
#include "sim/runtime/settings.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::runtime {
namespace {

constexpr int kBadInput = 2;

// A program may make calls as it exits, so none of these is ever destroyed.
std::recursive_mutex mutex;
Context* the_context = nullptr;
pid_t owner = 0;  // a forked child has a copy of the results, and must not report them
int depth = 0;
std::fenv_t programs_environment;

// The executor's diagnosis says what went wrong.
cudaError_t code_of_fault(std::string_view diagnosis) {
  constexpr std::pair<std::string_view, cudaError_t> kCauses[] = {
      {": assertion `", cudaErrorAssert},
      {": misaligned ", cudaErrorMisalignedAddress},
      {": out-of-bounds ", cudaErrorIllegalAddress},
      {", which is in constant memory", cudaErrorIllegalAddress},
      {"which is no instruction", cudaErrorInvalidPc},
      {"still running after", cudaErrorLaunchTimeout}};
  for (const auto& [words, code] : kCauses) {
    if (diagnosis.find(words) != std::string_view::npos) return code;
  }
  return cudaErrorLaunchFailure;
}

bool calls(const Launch& launch, std::string_view function) {
  return std::ranges::any_of(launch.external_calls, [&](const auto& call) { return call.second == function; });
}

// What a kernel prints, added to `text` at the end.
class Printed {
 public:
  explicit Printed(std::string& text) : text_(text), file_(open_memstream(&bytes_, &size_)) {}
  Printed(const Printed&) = delete;
  Printed& operator=(const Printed&) = delete;
  ~Printed() {
    std::fclose(file_);
    text_.append(bytes_, size_);
    std::free(bytes_);
  }

  std::FILE* file() const { return file_; }

 private:
  std::string& text_;
  char* bytes_ = nullptr;
  std::size_t size_ = 0;
  std::FILE* file_;
};

// After the program's own destructors, which may still launch kernels.
[[gnu::destructor]] void report_at_exit() {
  if (the_context == nullptr || owner != getpid()) return;
  query([](Context& context) { context.finish(); }, "the report");
}

}  // namespace

Context::Context() : memory(setting("check-bounds").has_value()) { reset(); }

void Context::reset() {
  flush_printed();
  graph_memory.free_all();
  memory.release_all();
  for (const auto& [handle, module] : modules.all()) module->initialise();
  arrays = {};
  textures.clear();
  heap_.reset();
  cache_preference = cudaFuncCachePreferNone;
  limits = {{cudaLimitStackSize, 1024},
            {cudaLimitPrintfFifoSize, 1 << 20},
            {cudaLimitMallocHeapSize, DeviceHeap::kDefaultBytes},
            {cudaLimitDevRuntimePendingLaunchCount, 2048},
            {cudaLimitMaxL2FetchGranularity, 64},
            {cudaLimitPersistingL2CacheSize, 0}};
  if (sizes().architecture < 90) limits[cudaLimitDevRuntimeSyncDepth] = 2;
  has_printf_ = false;
  fault_ = sticky_ = cudaSuccess;
}

Function& Context::function(const void* handle) const {
  const auto name = functions.find(handle);
  Function* found = name == functions.end() ? nullptr : name->second.module->function(name->second.symbol);
  require(found != nullptr, cudaErrorInvalidDeviceFunction);
  return *found;
}

const DeviceMemory::Buffer& Context::variable(const void* handle) const {
  const auto name = variables.find(handle);
  const auto* found = name == variables.end() ? nullptr : name->second.module->variable(name->second.symbol);
  require(found != nullptr, cudaErrorInvalidSymbol);
  return *found;
}

DeviceMemory::Buffer& Context::allocate(Place place, std::uint64_t bytes, const char* call,
                                        std::shared_ptr<Usage> pool) {
  return memory.allocate(place, bytes, fmt::format("allocation {} ({})", allocations_++, call), std::move(pool));
}

DeviceHeap* Context::heap_for(const Launch& launch) {
  if (!heap_ && calls(launch, "malloc")) {
    const std::size_t bytes = std::max<std::size_t>(limits[cudaLimitMallocHeapSize], 1);
    heap_.emplace(memory.allocate(Place::kDevice, bytes, "the device heap").address, bytes);
  }
  return heap_ ? &*heap_ : nullptr;
}

Course Context::run(Function& function, capture::Record record) {
  if (faulted()) return {};
  try {
    Launch& launch = function.module->link(function);
    Kernel& kernel = launch.kernel;
    const Dim3 unit = function.attributes.grid_counts_clusters ? record.cluster.value_or(Dim3{}) : Dim3{};
    kernel.grid = {record.grid.x * unit.x, record.grid.y * unit.y, record.grid.z * unit.z};
    kernel.block = record.block;
    kernel.cluster = record.cluster;
    kernel.cooperative = record.cooperative;
    kernel.dynamic_shared = record.dynamic_shared;
    kernel.carve_out = record.carve_out;
    const auto parameters = std::as_bytes(std::span(record.parameters));
    launch.parameters.assign(parameters.begin(), parameters.end());
    launch.textures = textures;
    if (record.access_policy) record.access_policy->set_aside = limits[cudaLimitPersistingL2CacheSize];
    has_printf_ |= calls(launch, "vprintf");
    DeviceHeap* heap = heap_for(launch);
    const std::vector<DeviceMemory::Buffer> reachable = memory.reachable();
    launch.mappings.assign(reachable.begin(), reachable.end());
    const Printed printed(printed_);
    return simulator.run({launch, record, *function.module, reachable, heap, printed.file()});
  } catch (const KernelFault& fault) {
    fault_ = code_of_fault(fault.what());
    simulator.note_failure(record, fault.what());
  } catch (const InputError& error) {
    fault_ = cudaErrorNotSupported;
    simulator.note_failure(record, error.what());
  }
  return {};
}

void Context::flush_printed() {
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

void Context::wait_until(std::optional<Moment> moment) {
  host_clock::advance(streams.advance_to(moment));
  flush_printed();
  sticky_ = fault_;
  check_health();
}

void Context::note_unmodelled(const std::string& feature) {
  if (noted_.insert(feature).second) warn(feature + " is not modelled, so a GPU's times may differ");
}

void Context::finish() {
  std::fflush(stdout);
  if (!printed_.empty())
    warn("the program did not wait for its last kernel, so what that printed is lost; call cudaDeviceSynchronize()");
  simulator.finish();
}

Inside::Inside() {
  mutex.lock();
  if (depth++ > 0) return;
  host_clock::stop();
  std::fegetenv(&programs_environment);
  std::fesetenv(FE_DFL_ENV);
}

Inside::~Inside() {
  if (--depth == 0) {
    std::fesetenv(&programs_environment);
    host_clock::resume();
  }
  mutex.unlock();
}

Context& Inside::context() {
  if (the_context != nullptr) return *the_context;
  try {
    the_context = new Context;
  } catch (...) {
    fail("starting");
    _exit(kBadInput);
  }
  owner = getpid();
  return *the_context;
}

void Inside::call_back(const std::function<void()>& function) {
  std::fesetenv(&programs_environment);
  host_clock::resume();
  const int outer = std::exchange(depth, 0);
  function();
  depth = outer;
  host_clock::stop();
  std::fesetenv(FE_DFL_ENV);
}

cudaError_t& Inside::last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

cudaError_t Inside::fail(const char* call) {
  Failure failure{cudaErrorUnknown};
  try {
    throw;
  } catch (const Failure& thrown) {
    failure = thrown;
  } catch (const InputError& error) {
    failure = {cudaErrorInvalidKernelImage, error.what()};
  } catch (const std::bad_alloc&) {
    failure = {cudaErrorMemoryAllocation, "this machine is out of memory"};
  } catch (const std::exception& error) {
    failure.message = fmt::format("a bug in smsim: {}", error.what());
  }
  // A call in a loop need not say it each time.
  static auto& told = *new std::set<std::string>;
  if (!failure.message.empty() && told.insert(call + failure.message).second)
    std::fprintf(stderr, "smsim: %s: %s\n", call, failure.message.c_str());
  return last_error() = failure.code;
}

}  // namespace smsim::runtime
