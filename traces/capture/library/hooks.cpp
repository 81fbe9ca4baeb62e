#include "traces/capture/library/hooks.h"

#include <cupti.h>

#include <map>

#include "traces/capture/library/rehearsal.h"
#include "traces/support/text.h"

namespace smsim::capture {
namespace {

void share(Visit& visit) { visit.shared = std::shared_lock(visit.gate); }

CUstream meant_by(const Visit& visit, CUstream stream) {
  return stream == nullptr && visit.per_thread_stream ? CU_STREAM_PER_THREAD : stream;
}

StreamOrder::Stream queue_of(const Visit& visit, CUstream stream) {
  return visit.recorder.identify(meant_by(visit, stream));
}

// Nothing while the stream is being captured into a graph: what is launched on it then does not run.
std::optional<CUstream> running_stream(const Visit& visit, CUstream named) {
  CUstream stream = meant_by(visit, named);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  SMSIM_TRY(cuStreamIsCapturing, stream, &status);
  return status == CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(stream) : std::nullopt;
}

void enter_launch(Visit& visit, Call given, CUstream named, void** each, void** extra) {
  const std::optional<CUstream> stream = running_stream(visit, named);
  if (!stream) return;
  Call& call = visit.call.emplace(std::move(given));
  visit.chosen = visit.recorder.admit(call, *stream);
  if (!visit.chosen) return share(visit);
  visit.alone = std::unique_lock(visit.gate);
  CUlaunchAttributeValue policy{};
  constexpr CUlaunchAttributeID kPolicy = CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW;
  if (!call.record.access_policy && SMSIM_TRY(cuStreamGetAttribute, *stream, kPolicy, &policy) == CUDA_SUCCESS)
    call.apply(kPolicy, policy);
  visit.memory = visit.recorder.begin(call);
  try {
    if (call.record.missing.empty()) call.take_parameters(each, extra);
  } catch (const Obstacle& obstacle) {
    call.record.missing = obstacle.what();
  }
}

void enter_plain_launch(Visit& visit) {
  const auto& given = visit.given<cuLaunchKernel_params>();
  enter_launch(visit, Call(given.f, given), given.hStream, given.kernelParams, given.extra);
}

void enter_cooperative_launch(Visit& visit) {
  const auto& given = visit.given<cuLaunchCooperativeKernel_params>();
  Call call(given.f, given);
  call.record.cooperative = true;
  enter_launch(visit, std::move(call), given.hStream, given.kernelParams, nullptr);
}

void enter_extended_launch(Visit& visit) {
  const auto& given = visit.given<cuLaunchKernelEx_params>();
  if (given.config == nullptr) return;
  Call call(given.f, *given.config);
  for (const CUlaunchAttribute& each : std::span(given.config->attrs, given.config->numAttrs))
    call.apply(each.id, each.value);
  enter_launch(visit, std::move(call), given.config->hStream, given.kernelParams, given.extra);
}

void bind_function(Visit& visit, CUfunction function) {
  CUmodule module = nullptr;
  if (SMSIM_TRY(cuFuncGetModule, &module, function) == CUDA_SUCCESS) visit.recorder.modules.bind_last(module);
}

void leave_launch(Visit& visit) {
  if (!visit.call) return;
  if (!visit.succeeded) {
    ++visit.tally.refused;
  } else if (visit.chosen) {
    visit.recorder.end(visit.call->record, std::move(visit.memory));
  } else if (Modules::just_loaded()) {
    bind_function(visit, visit.call->function());
  }
}

// What waits for the kernel's trigger is taken to wait for its end.
void leave_extended_launch(Visit& visit) {
  leave_launch(visit);
  if (!visit.call || !visit.succeeded) return;
  const CUlaunchConfig& config = *visit.given<cuLaunchKernelEx_params>().config;
  for (const CUlaunchAttribute& each : std::span(config.attrs, config.numAttrs)) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
      visit.recorder.order.recorded(each.value.programmaticEvent.event, queue_of(visit, config.hStream));
  }
}

void enter_graph_launch(Visit& visit) {
  const auto& given = visit.given<cuGraphLaunch_params>();
  const std::optional<CUstream> stream = running_stream(visit, given.hStream);
  if (!stream) return;
  std::vector<Step> steps = visit.recorder.graphs.steps(given.hGraph);
  cuuint64_t flags = 0;
  SMSIM_TRY(cuGraphExecGetFlags, given.hGraph, &flags);
  for (Step& step : steps) {
    if (auto* call = std::get_if<Call>(&step.work))
      call->own_priority = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0;
  }
  const std::vector<std::size_t> chosen = visit.recorder.admit(steps, *stream);
  if (chosen.empty()) return share(visit);
  visit.alone = std::unique_lock(visit.gate);
  rehearse(visit.recorder, given.hGraph, steps, chosen);
}

// `Action` takes the recorder and CUPTI's struct.
template <class Parameters, class Action>
Hook after(Action /*action*/) {
  return {nullptr, [](Visit& visit) {
            if (visit.succeeded) Action{}(visit.recorder, visit.given<Parameters>());
          }};
}

// Memory is forgotten before it goes, since another thread may be given its address at once.
template <class Parameters, class Action>
Hook freeing(Action /*action*/) {
  return {[](Visit& visit) {
    share(visit);
    Action{}(visit.recorder.allocations, visit.given<Parameters>());
  }};
}

// With lazy loading, a cubin arrives in whichever call first needs it. `Owner` gives that call's module or function.
template <class Parameters, class Owner>
Hook loading(Owner /*owner*/) {
  return {nullptr, [](Visit& visit) {
            if (!visit.succeeded || !Modules::just_loaded()) return;
            const auto owner = Owner{}(visit.given<Parameters>());
            if constexpr (std::is_same_v<decltype(owner), const CUmodule>) {
              visit.recorder.modules.bind_last(owner);
            } else {
              bind_function(visit, owner);
            }
          }};
}

Place place_of(CUmemGenericAllocationHandle handle) {
  CUmemAllocationProp properties{};
  SMSIM_TRY(cuMemGetAllocationPropertiesFromHandle, &properties, handle);
  if (properties.location.type > CU_MEM_LOCATION_TYPE_DEVICE) return Place::kHost;
  return properties.allocFlags.compressionType != 0 ? Place::kCompressible : Place::kDevice;
}

void add_imported(Recorder& recorder, CUdeviceptr address) {
  std::size_t bytes = 0;
  SMSIM_CALL(cuMemGetAddressRange, &address, &bytes, address);
  recorder.allocations.add(Place::kDevice, address, bytes);
}

void set_node(Recorder& recorder, const cuGraphExecNodeSetParams_params& given) {
  const CUgraphNodeParams& node = *given.nodeParams;
  const auto set = [&](const auto& work) { recorder.graphs.set(given.hGraphExec, given.hNode, work); };
  const auto& fill = node.memset;
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) set(call_of_node(node.kernel));
  if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY) set(node.memcpy.copyParams);
  if (node.type == CU_GRAPH_NODE_TYPE_MEMSET)
    set(CUDA_MEMSET_NODE_PARAMS{fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, fill.height});
  if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) set(Step::Opaque{"a change to a child graph"});
}

// A kernel may be given the address of another module's variable. The program need not have asked for its size.
template <class Owner>
void add_variable(Recorder& recorder, Place place, CUresult (*find)(CUdeviceptr*, std::size_t*, Owner, const char*),
                  Owner owner, const char* name) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  if (find(&address, &bytes, owner, name) == CUDA_SUCCESS) recorder.allocations.add(place, address, bytes);
}

// Each location holds from its index on.
[[maybe_unused]] constexpr auto kPrefetchBatch = [](Recorder& to, const auto& given) {
  for (std::size_t index = 0, next = 0; index < given.count; ++index) {
    if (next < given.numPrefetchLocs && given.prefetchLocIdxs[next] == index) ++next;
    to.prefetched(given.dptrs[index], given.sizes[index],
                  given.prefetchLocs[next - 1].type == CU_MEM_LOCATION_TYPE_DEVICE);
  }
};

using Table = std::map<std::string_view, Hook>;

Table memory_hooks() {
  const auto device = [](Recorder& to, const auto& given) {
    to.allocations.add(Place::kDevice, *given.dptr, given.bytesize);
  };
  const auto host = [](Recorder& to, const auto& given) { to.allocations.add_host(*given.pp, given.bytesize); };
  const auto free_device = [](Allocations& from, const auto& given) { from.remove(given.dptr); };
  const auto free_host = [](Allocations& from, const auto& given) { from.remove_host(given.p); };
  return {
    {"cuMemAlloc_v2", after<cuMemAlloc_v2_params>(device)}, {"cuMemAllocAsync", after<cuMemAllocAsync_params>(device)},
        {"cuMemAllocFromPoolAsync", after<cuMemAllocFromPoolAsync_params>(device)},
        {"cuMemAllocPitch_v2", after<cuMemAllocPitch_v2_params>([](Recorder& to, const auto& given) {
           to.allocations.add(Place::kDevice, *given.dptr, *given.pPitch * given.Height);
         })},
        {"cuMemAllocManaged", after<cuMemAllocManaged_params>([](Recorder& to, const auto& given) {
           to.allocations.add(Place::kManaged, *given.dptr, given.bytesize);
         })},
        {"cuMemMap", after<cuMemMap_params>([](Recorder& to, const auto& given) {
           to.allocations.add(place_of(given.handle), given.ptr, given.size, true);
         })},
        {"cuMemHostAlloc", after<cuMemHostAlloc_params>(host)},
        {"cuMemAllocHost_v2", after<cuMemAllocHost_v2_params>(host)},
        {"cuMemHostRegister_v2", after<cuMemHostRegister_v2_params>([](Recorder& to, const auto& given) {
           to.allocations.add_host(given.p, given.bytesize);
         })},
        {"cuIpcOpenMemHandle_v2",
         after<cuIpcOpenMemHandle_v2_params>([](Recorder& to, const auto& given) { add_imported(to, *given.pdptr); })},
        {"cuMemPoolImportPointer", after<cuMemPoolImportPointer_params>(
                                       [](Recorder& to, const auto& given) { add_imported(to, *given.ptr_out); })},
        {"cuExternalMemoryGetMappedBuffer",
         after<cuExternalMemoryGetMappedBuffer_params>([](Recorder& to, const auto& given) {
           to.allocations.add(Place::kDevice, *given.devPtr, given.bufferDesc->size);
         })},
        {"cuModuleGetGlobal_v2", after<cuModuleGetGlobal_v2_params>([](Recorder& to, const auto& given) {
           add_variable(to, Place::kDevice, SMSIM_FIND(cuModuleGetGlobal), given.hmod, given.name);
         })},
        {"cuLibraryGetGlobal", after<cuLibraryGetGlobal_params>([](Recorder& to, const auto& given) {
           add_variable(to, Place::kDevice, SMSIM_FIND(cuLibraryGetGlobal), given.library, given.name);
         })},
        {"cuLibraryGetManaged", after<cuLibraryGetManaged_params>([](Recorder& to, const auto& given) {
           add_variable(to, Place::kManaged, SMSIM_FIND(cuLibraryGetManaged), given.library, given.name);
         })},
        {"cuMemPrefetchAsync", after<cuMemPrefetchAsync_params>([](Recorder& to, const auto& given) {
           to.prefetched(given.devPtr, given.count, given.dstDevice != CU_DEVICE_CPU);
         })},
        {"cuMemPrefetchAsync_v2", after<cuMemPrefetchAsync_v2_params>([](Recorder& to, const auto& given) {
           to.prefetched(given.devPtr, given.count, given.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
         })},
#if CUDA_VERSION >= 13000
        {"cuMemPrefetchBatchAsync", after<cuMemPrefetchBatchAsync_params>(kPrefetchBatch)},
        {"cuMemDiscardAndPrefetchBatchAsync", after<cuMemDiscardAndPrefetchBatchAsync_params>(kPrefetchBatch)},
#endif
        {"cuMemFree_v2", freeing<cuMemFree_v2_params>(free_device)},
        {"cuMemFreeAsync", freeing<cuMemFreeAsync_params>(free_device)},
        {"cuIpcCloseMemHandle", freeing<cuIpcCloseMemHandle_params>(free_device)},
        {"cuMemUnmap",
         freeing<cuMemUnmap_params>([](Allocations& from, const auto& given) { from.remove(given.ptr, given.size); })},
        {"cuMemFreeHost", freeing<cuMemFreeHost_params>(free_host)},
        {"cuMemHostUnregister", freeing<cuMemHostUnregister_params>(free_host)},
  };
}

Table code_hooks() {
  // All four have the module first.
  const Hook load = loading<cuModuleLoadData_params>([](const auto& given) { return *given.module; });
  return {
      {"cuLaunchKernel", {enter_plain_launch, leave_launch}},
      {"cuLaunchKernelEx", {enter_extended_launch, leave_extended_launch}},
      {"cuLaunchCooperativeKernel", {enter_cooperative_launch, leave_launch}},
      {"cuFuncSetCacheConfig", after<cuFuncSetCacheConfig_params>(
                                   [](Recorder& to, const auto& given) { to.prefers(given.hfunc, given.config); })},
      {"cuKernelSetCacheConfig", after<cuKernelSetCacheConfig_params>(
                                     [](Recorder& to, const auto& given) { to.prefers(given.kernel, given.config); })},
      {"cuFuncSetAttribute", after<cuFuncSetAttribute_params>([](Recorder& to, const auto& given) {
         to.attribute_set(given.hfunc, given.attrib, given.value);
       })},
      {"cuKernelSetAttribute", after<cuKernelSetAttribute_params>([](Recorder& to, const auto& given) {
         to.attribute_set(given.kernel, given.attrib, given.val);
       })},
      {"cuModuleLoad", load},
      {"cuModuleLoadData", load},
      {"cuModuleLoadDataEx", load},
      {"cuModuleLoadFatBinary", load},
      {"cuModuleGetFunction", loading<cuModuleGetFunction_params>([](const auto& given) { return given.hmod; })},
      {"cuLibraryGetModule", loading<cuLibraryGetModule_params>([](const auto& given) { return *given.pMod; })},
      {"cuKernelGetFunction", loading<cuKernelGetFunction_params>([](const auto& given) { return *given.pFunc; })},
  };
}

Table graph_hooks() {
  // Every version starts with the same two or three parameters.
  const Hook instantiate = after<cuGraphInstantiateWithFlags_params>(
      [](Recorder& to, const auto& given) { to.graphs.instantiated(*given.phGraphExec, given.hGraph); });
  const Hook update = after<cuGraphExecUpdate_v2_params>(
      [](Recorder& to, const auto& given) { to.graphs.updated(given.hGraphExec, given.hGraph); });
  // The first version of a kernel node lacks only members that are read where `func` is null.
  const Hook set_kernel = after<cuGraphExecKernelNodeSetParams_v2_params>([](Recorder& to, const auto& given) {
    to.graphs.set(given.hGraphExec, given.hNode, call_of_node(*given.nodeParams));
  });
  return {
      {"cuGraphLaunch", {enter_graph_launch}},
      {"cuGraphInstantiate", instantiate},
      {"cuGraphInstantiate_v2", instantiate},
      {"cuGraphInstantiateWithFlags", instantiate},
      {"cuGraphInstantiateWithParams", instantiate},
      {"cuGraphExecUpdate", update},
      {"cuGraphExecUpdate_v2", update},
      {"cuGraphExecKernelNodeSetParams", set_kernel},
      {"cuGraphExecKernelNodeSetParams_v2", set_kernel},
      {"cuGraphExecNodeSetParams",
       after<cuGraphExecNodeSetParams_params>([](Recorder& to, const auto& given) { set_node(to, given); })},
      {"cuGraphExecMemcpyNodeSetParams",
       after<cuGraphExecMemcpyNodeSetParams_params>(
           [](Recorder& to, const auto& given) { to.graphs.set(given.hGraphExec, given.hNode, *given.copyParams); })},
      {"cuGraphExecMemsetNodeSetParams",
       after<cuGraphExecMemsetNodeSetParams_params>(
           [](Recorder& to, const auto& given) { to.graphs.set(given.hGraphExec, given.hNode, *given.memsetParams); })},
      {"cuGraphExecChildGraphNodeSetParams",
       after<cuGraphExecChildGraphNodeSetParams_params>([](Recorder& to, const auto& given) {
         to.graphs.set(given.hGraphExec, given.hNode, Step::Opaque{"a change to a child graph"});
       })},
      {"cuGraphNodeSetEnabled", after<cuGraphNodeSetEnabled_params>([](Recorder& to, const auto& given) {
         to.graphs.enable(given.hGraphExec, given.hNode, given.isEnabled != 0);
       })},
      {"cuGraphExecDestroy",
       {[](Visit& visit) { visit.recorder.graphs.destroyed(visit.given<cuGraphExecDestroy_params>().hGraphExec); }}},
  };
}

// `Action` takes the order, CUPTI's struct and the stream that it names. Inside a graph's capture nothing runs.
template <class Parameters, class Action>
Hook ordering(Action /*action*/) {
  return {nullptr, [](Visit& visit) {
            if (!visit.succeeded) return;
            const auto& given = visit.given<Parameters>();
            if (const auto stream = running_stream(visit, given.hStream))
              Action{}(visit.recorder.order, given, visit.recorder.identify(*stream));
          }};
}

// A query succeeds only once the work has ended. Twins have the same parameters, or more after those.
Table order_hooks() {
  const Hook record = ordering<cuEventRecord_params>(
      [](StreamOrder& order, const auto& given, auto stream) { order.recorded(given.hEvent, stream); });
  const Hook stream_ended = ordering<cuStreamSynchronize_params>(
      [](StreamOrder& order, const auto& /*given*/, auto stream) { order.stream_ended(stream); });
  const Hook event_ended =
      after<cuEventSynchronize_params>([](Recorder& to, const auto& given) { to.order.event_ended(given.hEvent); });
  return {
      {"cuEventRecord", record},
      {"cuEventRecordWithFlags", record},
      {"cuStreamWaitEvent", ordering<cuStreamWaitEvent_params>([](StreamOrder& order, const auto& given, auto stream) {
         order.awaited(given.hEvent, stream);
       })},
      {"cuStreamSynchronize", stream_ended},
      {"cuStreamQuery", stream_ended},
      {"cuEventSynchronize", event_ended},
      {"cuEventQuery", event_ended},
  };
}

void leave_device_wait(Visit& visit) { visit.recorder.order.all_ended(); }

bool in_device(CUmemorytype type, CUdeviceptr address) {
  if (type == CU_MEMORYTYPE_UNIFIED) SMSIM_TRY(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
  return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_ARRAY;
}

// Of a copy or a fill that is not Async, the host waits only for one that touches its own memory.
void leave_default_stream(Visit& visit, bool waits) {
  if (!visit.succeeded) return;
  StreamOrder& order = visit.recorder.order;
  waits ? order.stream_ended(queue_of(visit, nullptr)) : order.queued(queue_of(visit, nullptr));
}

void leave_unified_copy(Visit& visit) {
  const auto& given = visit.given<cuMemcpy_params>();
  leave_default_stream(visit,
                       !in_device(CU_MEMORYTYPE_UNIFIED, given.dst) || !in_device(CU_MEMORYTYPE_UNIFIED, given.src));
}

template <class Parameters>
void leave_shaped_copy(Visit& visit) {
  if (!visit.succeeded) return;
  const auto& copy = *visit.given<Parameters>().pCopy;
  leave_default_stream(
      visit, !in_device(copy.dstMemoryType, copy.dstDevice) || !in_device(copy.srcMemoryType, copy.srcDevice));
}

Hook transfer_hook(std::string_view function) {
  const auto has = [&](const char* part) { return function.find(part) != std::string_view::npos; };
  if (has("Async")) return {share};
  if (function == "cuMemcpy") return {share, leave_unified_copy};
  if (has("cpy2D") && has("_v2")) return {share, leave_shaped_copy<cuMemcpy2D_v2_params>};
  if (has("cpy3DPeer")) return {share, leave_shaped_copy<cuMemcpy3DPeer_params>};
  if (has("cpy3D_v2")) return {share, leave_shaped_copy<cuMemcpy3D_v2_params>};
  if (has("Hto") || has("toH")) return {share, [](Visit& visit) { leave_default_stream(visit, true); }};
  return {share, [](Visit& visit) { leave_default_stream(visit, false); }};
}

void leave_begin_capture(Visit& visit) { visit.recorder.open_stream_captures += visit.succeeded ? 1 : 0; }

// A capture that has failed ends too, with an error.
void enter_end_capture(Visit& visit) {
  visit.chosen = !running_stream(visit, visit.given<cuStreamEndCapture_params>().hStream);
}

void leave_end_capture(Visit& visit) {
  if (visit.chosen && running_stream(visit, visit.given<cuStreamEndCapture_params>().hStream))
    --visit.recorder.open_stream_captures;
}

void enter_retired_launch(Visit& /*visit*/) {
  warn("a launch through cuLaunch, cuLaunchGrid or cuLaunchCooperativeKernelMultiDevice is not captured");
}

}  // namespace

std::optional<Hook> hook_for(std::string_view function) {
  static const Table* const kHooks = [] {
    auto* all = new Table(memory_hooks());
    all->merge(code_hooks());
    all->merge(graph_hooks());
    all->merge(order_hooks());
    return all;
  }();
  if (const auto found = kHooks->find(function); found != kHooks->end()) return found->second;
  // A wait for a value, and an event of a whole context, are taken to order everything.
  if (function.starts_with("cuCtxSynchronize") || function.starts_with("cuStreamWaitValue") ||
      function.starts_with("cuStreamBatchMemOp") || function.ends_with("CtxRecordEvent") ||
      function.ends_with("CtxWaitEvent"))
    return Hook{nullptr, leave_device_wait};
  if (function.starts_with("cuMemcpy") || function.starts_with("cuMemset")) return transfer_hook(function);
  if (function.starts_with("cuStreamBeginCapture")) return Hook{share, leave_begin_capture};
  if (function == "cuStreamEndCapture") return Hook{enter_end_capture, leave_end_capture};
  if (function == "cuLaunch" || function.starts_with("cuLaunchGrid") || function.ends_with("KernelMultiDevice"))
    return Hook{enter_retired_launch};
  return std::nullopt;
}

}  // namespace smsim::capture
