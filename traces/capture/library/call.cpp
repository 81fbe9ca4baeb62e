#include "traces/capture/library/call.h"

#include <algorithm>
#include <cstring>

namespace smsim::capture {

bool Call::is_function() const {
  const char* name = nullptr;
  return SMSIM_TRY(cuFuncGetName, &name, handle) == CUDA_SUCCESS;
}

std::string Call::name() const {
  const char* name = nullptr;
  if (SMSIM_TRY(cuFuncGetName, &name, handle) != CUDA_SUCCESS)
    SMSIM_TRY(cuKernelGetName, &name, reinterpret_cast<CUkernel>(handle));
  return name != nullptr ? name : "";
}

CUfunction Call::function() const {
  CUfunction function = handle;
  if (!is_function()) SMSIM_CALL(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(handle));
  SMSIM_TRY(cuFuncLoad, function);
  return function;
}

// The offset and size of each parameter. The driver tells their number only by refusing the next.
std::vector<std::pair<std::size_t, std::size_t>> Call::slots() const {
  std::vector<std::pair<std::size_t, std::size_t>> all;
  const bool plain = is_function();
  for (std::size_t offset = 0, size = 0;; all.emplace_back(offset, size)) {
    const CUresult status =
        plain ? SMSIM_TRY(cuFuncGetParamInfo, handle, all.size(), &offset, &size)
              : SMSIM_TRY(cuKernelGetParamInfo, reinterpret_cast<CUkernel>(handle), all.size(), &offset, &size);
    if (status == CUDA_ERROR_INVALID_VALUE || (status != CUDA_SUCCESS && !all.empty())) return all;
    check(status, "cuFuncGetParamInfo");
  }
}

void Call::apply(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      if (const Dim3 shape{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z}; shape.count() > 0)
        record.cluster = shape;
      break;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      record.cooperative = value.cooperative != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      record.programmatic = value.programmaticStreamSerializationAllowed != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      record.priority = value.priority;
      own_priority = true;
      break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      if (value.sharedMemCarveout <= 100) record.carve_out = value.sharedMemCarveout;  // the default is -1
      break;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      if (const CUaccessPolicyWindow& window = value.accessPolicyWindow; window.num_bytes > 0) {
        record.access_policy = {reinterpret_cast<std::uint64_t>(window.base_ptr), window.num_bytes, window.hitRatio,
                                window.hitProp, window.missProp};
      }
      break;
    default:  // events, and hints that change neither a kernel's results nor its shape
      break;
  }
}

void Call::take_parameters(void** each, void** extra) {
  std::string& bytes = record.parameters;
  const auto places = slots();
  std::size_t end = 0;
  for (const auto& [offset, size] : places) end = std::max(end, offset + size);
  bytes.assign(end, '\0');
  if (each != nullptr) {
    for (std::size_t index = 0; index < places.size(); ++index)
      std::memcpy(&bytes[places[index].first], each[index], places[index].second);
    return;
  }
  const char* buffer = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  // A first parameter that is aligned to more than 16 bytes has padding before it, which the buffer may leave out.
  const std::size_t start = !places.empty() && places[0].first + size <= end ? places[0].first : 0;
  if (buffer != nullptr) bytes.replace(start, size, buffer, size);
}

void Call::launch() const {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes.emplace_back().id = id;
    return attributes.back().value;
  };
  if (record.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (const auto& shape = record.cluster)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {shape->x, shape->y, shape->z};
  const CUlaunchConfig config{record.grid.x,         record.grid.y,
                              record.grid.z,         record.block.x,
                              record.block.y,        record.block.z,
                              record.dynamic_shared, nullptr,
                              attributes.data(),     static_cast<unsigned>(attributes.size())};
  std::string bytes = record.parameters;
  std::vector<void*> each;
  for (const auto& slot : slots()) each.push_back(&bytes[slot.first]);
  SMSIM_CALL(cuLaunchKernelEx, &config, handle, each.data(), nullptr);
}

}  // namespace smsim::capture
