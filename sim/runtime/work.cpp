#include "sim/runtime/work.h"

#include <cuda.h>

#include <algorithm>
#include <cstring>

namespace smsim::runtime {
namespace {

bool within(Dim3 shape, Dim3 most) {
  return shape.count() != 0 && shape.x <= most.x && shape.y <= most.y && shape.z <= most.z;
}

void apply(Context& context, const cudaLaunchAttribute& attribute, capture::Record& record) {
  const cudaLaunchAttributeValue& value = attribute.val;
  switch (attribute.id) {
    case cudaLaunchAttributeCooperative:
      record.cooperative = value.cooperative != 0;
      return;
    case cudaLaunchAttributeClusterDimension:
      record.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      if (*record.cluster == Dim3{0, 0, 0}) record.cluster.reset();
      return;
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      record.programmatic = value.programmaticStreamSerializationAllowed != 0;
      return;
    case cudaLaunchAttributePriority:
      record.priority = value.priority;
      return;
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
      require(value.sharedMemCarveout <= 100 || value.sharedMemCarveout == ~0U);  // the default is -1
      if (value.sharedMemCarveout <= 100) record.carve_out = value.sharedMemCarveout;
      return;
    case cudaLaunchAttributeAccessPolicyWindow:
      record.access_policy = policy_of(value.accessPolicyWindow);
      return;
    case cudaLaunchAttributePreferredClusterDimension:
      return context.note_unmodelled("a preferred cluster shape");
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
      return context.note_unmodelled("a cluster scheduling policy");
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeMemSyncDomain:  // these two keep one kernel's writes from slowing another's fences
    case cudaLaunchAttributeMemSyncDomainMap:
      return;
    default:
      lack("launch attribute " + std::to_string(attribute.id));
  }
}

void check_cluster(const Context& context, const Function& function, const capture::Record& record,
                   const Kernel& kernel) {
  const sass::Attributes& attributes = function.attributes;
  require(record.cluster || !attributes.needs_cluster, cudaErrorInvalidClusterSize);
  if (!record.cluster) return;
  const Dim3 cluster = *record.cluster;
  const std::uint32_t most = context.sizes().architecture < 90 ? 1
                             : function.large_clusters         ? kMostClusterBlocks
                                                               : kPortableCluster;
  require(within(cluster, {most, most, most}) && cluster.count() <= most &&
              cluster == attributes.required_cluster.value_or(cluster),
          cudaErrorInvalidClusterSize);
  const Dim3 grid = record.grid;
  require(attributes.grid_counts_clusters ||
              (grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0),
          cudaErrorInvalidClusterSize);
  require(context.simulator.blocks_at_once(kernel) > 0, cudaErrorInvalidClusterSize);
}

void check_launch(const Context& context, const Function& function, const capture::Record& record) {
  const sass::Attributes& attributes = function.attributes;
  require(within(record.grid, kLargestGrid) && within(record.block, kLargestBlock) &&
          record.block.count() <= kMostThreads);
  require(record.block.count() <= attributes.largest_block.value_or(record.block).count() &&
          record.block == attributes.required_block.value_or(record.block));
  require(record.dynamic_shared <= static_cast<unsigned>(most_dynamic_shared(context, function)));
  const Kernel kernel = kernel_of(function, record);
  require(context.simulator.blocks_per_sm(kernel) > 0, cudaErrorLaunchOutOfResources);
  check_cluster(context, function, record, kernel);
  require(!record.cooperative || record.grid.count() <= context.simulator.blocks_at_once(kernel),
          cudaErrorCooperativeLaunchTooLarge);
}

std::string pack(const std::vector<sass::ParameterSlot>& slots, void** arguments, void** extra) {
  std::size_t bytes = 0;
  for (const sass::ParameterSlot& slot : slots) bytes = std::max<std::size_t>(bytes, slot.offset + slot.size);
  std::string packed(bytes, '\0');
  if (slots.empty()) return packed;
  require((arguments == nullptr) != (extra == nullptr));
  if (arguments != nullptr) {
    for (const sass::ParameterSlot& slot : slots)
      std::memcpy(&packed[slot.offset], &given(static_cast<const char*>(*arguments++)), slot.size);
    return packed;
  }
  const char* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    require(*extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = static_cast<const std::size_t*>(extra[1]);
  }
  std::memcpy(packed.data(), &given(buffer), std::min(given(size), bytes));
  return packed;
}

bool is_empty(cudaExtent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

// From the first byte to the last.
std::uint64_t reach(Rows rows, cudaExtent extent) {
  return ((extent.depth - 1) * rows.rows + extent.height - 1) * rows.pitch + extent.width;
}

std::byte* bytes_of(const Context& context, Rows rows, cudaExtent extent) {
  const bool one_row = extent.height == 1 && extent.depth == 1;
  require(one_row || (extent.width <= rows.pitch && rows.pitch <= kMostPitch), cudaErrorInvalidPitchValue);
  require(extent.width <= rows.pitch);
  require(extent.depth == 1 || extent.height <= rows.rows);
  const std::size_t slice = extent.depth == 1 ? extent.height : rows.rows;
  require(slice <= INT32_MAX && extent.depth <= INT32_MAX / slice);  // so that the reach does not wrap
  return context.memory.bytes_at(address_of(rows.start), reach(rows, extent));
}

template <class Visit>
void for_each_row(cudaExtent extent, Visit visit) {
  for (std::size_t slice = 0; slice < extent.depth; ++slice) {
    for (std::size_t row = 0; row < extent.height; ++row)
      visit([&](Rows rows) { return (slice * rows.rows + row) * rows.pitch; });
  }
}

double volume(cudaExtent extent) { return static_cast<double>(extent.width * extent.height * extent.depth); }

// What a copy or a fill writes on the GPU stays in L2, and is no longer on the host if it is managed.
void note_write(Context& context, Rows rows, cudaExtent extent) {
  const std::uint64_t address = address_of(rows.start);
  context.simulator.note_copy(address, reach(rows, extent));
  if (const auto* buffer = context.memory.find(address); buffer != nullptr && buffer->place == Place::kManaged)
    context.simulator.note_prefetch(address, reach(rows, extent), true);
}

Course within_gpu(const Context& context, double bytes) {
  const Sizes& gpu = context.sizes();
  return Course::of_transfer(gpu.launch_ns, gpu.launch_ns + bytes / gpu.dram_bytes_per_ns);
}

Course across_link(const Context& context, double bytes) {
  const double end = context.sizes().launch_ns + bytes / context.sizes().link_bytes_per_ns;
  return Course::of_transfer(end, end);
}

// A position and the extent count elements where they are an array's, and otherwise bytes.
Rows side_of(const Context& context, cudaArray_t array, cudaPitchedPtr pointer, cudaPos at, cudaExtent extent) {
  require((array == nullptr) != (pointer.ptr == nullptr));
  Rows rows{pointer.ptr, pointer.pitch, pointer.ysize};
  if (array != nullptr) {
    const Image& image = context.arrays.at(array).image;
    const Image::Level level = image.level(0);
    require(at.x + extent.width <= level.size[0] && at.y + extent.height <= level.size[1] &&
            at.z + extent.depth <= level.size[2]);
    rows = {pointer_to(image.address), level.pitch, level.size[1]};
    at.x *= image.format.bytes();
  }
  rows.start = pointer_to(address_of(rows.start) + (at.z * rows.rows + at.y) * rows.pitch + at.x);
  return rows;
}

}  // namespace

std::optional<capture::AccessPolicy> policy_of(const cudaAccessPolicyWindow& window) {
  if (window.num_bytes == 0) return std::nullopt;
  require(window.hitRatio >= 0 && window.hitRatio <= 1 && window.num_bytes <= kLargestPolicyWindow);
  return capture::AccessPolicy{address_of(window.base_ptr), window.num_bytes, window.hitRatio, window.hitProp,
                               window.missProp};
}

int most_dynamic_shared(const Context& context, const Function& function) {
  const int room = std::min(kDefaultSharedBytes, context.sizes().shared - context.sizes().reserved_shared);
  return function.most_dynamic_shared.value_or(std::max(room - static_cast<int>(function.attributes.static_shared), 0));
}

int most_threads(const Context& context, const Function& function) {
  const sass::Attributes& attributes = function.attributes;
  Kernel kernel = function.needs();
  kernel.block.x = kMostThreads;
  while (kernel.block.x > 0 && context.simulator.blocks_per_sm(kernel) == 0) kernel.block.x -= kLanes;
  const Dim3 bound = attributes.required_block.value_or(attributes.largest_block.value_or(kernel.block));
  return static_cast<int>(std::min(bound.count(), kernel.block.count()));
}

capture::Record describe_launch(Context& context, const Function& function, const cudaLaunchConfig_t& config) {
  capture::Record record;
  record.kernel = function.name;
  record.grid = shape_of(config.gridDim);
  record.block = shape_of(config.blockDim);
  // A kernel with __block_size__ is launched with a block of one thread, which stands for its own.
  if (record.block == Dim3{}) record.block = function.attributes.required_block.value_or(Dim3{});
  require(config.dynamicSmemBytes <= kMostSharedBytes);
  record.dynamic_shared = static_cast<std::uint32_t>(config.dynamicSmemBytes);
  const int cache = function.cache_preference != 0 ? function.cache_preference : context.cache_preference;
  record.carve_out = function.carve_out ? function.carve_out : capture::carve_out_of_cache(cache);
  record.priority = context.streams.at(config.stream).priority;
  record.access_policy = context.streams.at(config.stream).access_policy;
  for (unsigned index = 0; index < config.numAttrs; ++index) apply(context, (&given(config.attrs))[index], record);
  if (!record.cluster) record.cluster = function.attributes.required_cluster;
  return record;
}

Kernel kernel_of(const Function& function, const capture::Record& record) {
  Kernel kernel = function.needs();
  kernel.grid = record.grid;
  kernel.block = record.block;
  kernel.cluster = record.cluster;
  kernel.dynamic_shared = record.dynamic_shared;
  kernel.carve_out = record.carve_out;
  return kernel;
}

Work launch_work(Context& context, const void* function, const cudaLaunchConfig_t& config, void** arguments,
                 void** extra) {
  capture::Record record = describe_launch(context, context.function(function), config);
  check_launch(context, context.function(function), record);
  record.parameters = pack(context.function(function).attributes.parameters, arguments, extra);
  const auto launch = [&context, function, record](std::uint64_t stream) mutable {
    record.stream = stream;
    return context.run(context.function(function), record);
  };
  return {.type = cudaGraphNodeTypeKernel, .perform = launch, .programmatic = record.programmatic};
}

Work copy_work(Context& context, Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (is_empty(extent)) return {};
  bytes_of(context, to, extent);
  bytes_of(context, from, extent);
  const auto* target = context.memory.find(address_of(to.start));
  const auto* source = context.memory.find(address_of(from.start));
  require(target != nullptr || (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToDevice));
  require(source != nullptr || (kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyDeviceToDevice));
  const bool to_gpu = target != nullptr && !target->on_host();
  const bool from_gpu = source != nullptr && !source->on_host();
  const Engine engine = to_gpu ? (from_gpu ? Engine::kNone : Engine::kToDevice) : Engine::kToHost;
  return {cudaGraphNodeTypeMemcpy, engine, [=, &context](std::uint64_t) {
            if (context.faulted()) return Course{};
            std::byte* out = bytes_of(context, to, extent);
            const std::byte* in = bytes_of(context, from, extent);
            for_each_row(extent, [&](auto offset) { std::memmove(out + offset(to), in + offset(from), extent.width); });
            if (to_gpu) note_write(context, to, extent);
            return engine == Engine::kNone ? within_gpu(context, 2 * volume(extent))
                                           : across_link(context, volume(extent));
          }};
}

Work copy_work(Context& context, const cudaMemcpy3DParms& copy) {
  const auto element = [&](cudaArray_t array) {
    return array != nullptr ? context.arrays.at(array).image.format.bytes() : 0;
  };
  const int to = element(copy.dstArray);
  const int from = element(copy.srcArray);
  require(to == 0 || from == 0 || to == from);
  // CUDA corrects a direction that would put an array on the host.
  const bool inferred = to + from != 0 && copy.kind < cudaMemcpyDeviceToDevice;
  return copy_work(context, side_of(context, copy.dstArray, copy.dstPtr, copy.dstPos, copy.extent),
                   side_of(context, copy.srcArray, copy.srcPtr, copy.srcPos, copy.extent),
                   {copy.extent.width * std::max({to, from, 1}), copy.extent.height, copy.extent.depth},
                   inferred ? cudaMemcpyDefault : copy.kind);
}

Work fill_work(Context& context, Rows to, cudaExtent extent, unsigned value, unsigned element_bytes) {
  if (is_empty(extent)) return {};
  if (extent.height == 1 && extent.depth == 1) to.pitch = extent.width;
  require((element_bytes == 1 || element_bytes == 2 || element_bytes == 4) &&
          (address_of(to.start) | to.pitch) % element_bytes == 0);
  require(context.memory.find(address_of(to.start)) != nullptr && extent.width <= to.pitch);
  bytes_of(context, to, extent);
  const bool on_host = context.memory.find(address_of(to.start))->on_host();
  return {cudaGraphNodeTypeMemset, on_host ? Engine::kToHost : Engine::kNone, [=, &context](std::uint64_t) {
            if (context.faulted()) return Course{};
            std::byte* out = bytes_of(context, to, extent);
            for_each_row(extent, [&](auto offset) {
              std::byte* row = out + offset(to);
              std::memcpy(row, &value, element_bytes);
              for (std::size_t done = element_bytes; done < extent.width; done *= 2)
                std::memcpy(row + done, row, std::min(done, extent.width - done));
            });
            if (on_host) return across_link(context, volume(extent));
            note_write(context, to, extent);
            return within_gpu(context, volume(extent));
          }};
}

Work prefetch_work(Context& context, const void* start, std::size_t bytes, bool to_gpu) {
  return {cudaGraphNodeTypeMemcpy, to_gpu ? Engine::kToDevice : Engine::kToHost, [=, &context](std::uint64_t) {
            context.simulator.note_prefetch(address_of(start), bytes, to_gpu);
            return across_link(context, static_cast<double>(bytes));
          }};
}

Work host_work(Context& context, const std::function<void()>& function) {
  return {cudaGraphNodeTypeHost, Engine::kNone, [&context, function](std::uint64_t) {
            if (!context.faulted()) Inside::call_back(function);
            return Course{};
          }};
}

Work allocation_work(Context& context, void*& pointer, std::size_t bytes) {
  require(bytes != 0);
  GraphMemory& all = context.graph_memory;
  const GraphMemory::Hold hold =
      all.own(context.memory, context.allocate(Place::kGraph, bytes, "a graph's", all.usage).address);
  pointer = pointer_to(*hold);
  const auto allocate = [&all, hold](std::uint64_t) {
    all.make_live(hold);
    return Course{};
  };
  return {.type = cudaGraphNodeTypeMemAlloc, .perform = allocate, .allocation = *hold};
}

Work free_work(Context& context, const void* pointer) {
  const GraphMemory::Hold hold = context.graph_memory.find(address_of(pointer));
  require(hold != nullptr);
  const auto free = [&context, hold](std::uint64_t) {
    context.graph_memory.free(*hold);
    return Course{};
  };
  return {.type = cudaGraphNodeTypeMemFree, .perform = free, .allocation = *hold};
}

}  // namespace smsim::runtime
