// Code that a program loads or links as it runs. A library is a module, and a kernel's handle is its function's.
#include "sim/runtime/api/driver.h"
#include "sim/runtime/fat_binary.h"
#include "traces/support/error.h"
#include "traces/support/files.h"

using namespace smsim;
using namespace smsim::runtime;

namespace {

// The options of a compilation. The program keeps both arrays, and reads its logs through them.
class Jit {
 public:
  Jit(Context& context, unsigned count, CUjit_option* options, void** values) {
    require(count == 0 || (options != nullptr && values != nullptr));
    for (unsigned index = 0; index < count; ++index) values_[options[index]] = &values[index];
    for (const auto& [option, value] : values_) {
      const bool reports = option >= CU_JIT_WALL_TIME && option <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
      if (!reports && option != CU_JIT_LOG_VERBOSE) context.note_unmodelled("JIT option " + std::to_string(option));
    }
    if (values_.contains(CU_JIT_WALL_TIME)) *values_[CU_JIT_WALL_TIME] = nullptr;
    log(CU_JIT_INFO_LOG_BUFFER, "");
    log(CU_JIT_ERROR_LOG_BUFFER, "");
  }

  void run(const std::function<void()>& compile) const try { compile(); } catch (const Failure& failure) {
    log(CU_JIT_ERROR_LOG_BUFFER, failure.message);
    throw;
  }

 private:
  // The next option is the buffer's size.
  void log(int buffer, const std::string& text) const {
    if (values_.contains(buffer) && values_.contains(buffer + 1) && *values_.at(buffer) != nullptr)
      std::snprintf(static_cast<char*>(*values_.at(buffer)), static_cast<unsigned>(address_of(*values_.at(buffer + 1))),
                    "%s", text.c_str());
  }

  std::map<int, void**> values_;
};

struct Link {
  Jit jit;
  std::vector<LinkInput> inputs{};
  std::string cubin{};
};

Handles<Link>& links() {
  static auto* const kAll = new Handles<Link>;
  return *kAll;
}

void add_input(CUlinkState state, CUjitInputType type, std::string bytes) {
  constexpr std::array kExtensions{"cubin", "ptx", "fatbin", "o", "a"};
  if (static_cast<unsigned>(type) >= kExtensions.size()) lack("input of type " + std::to_string(type));
  if (type == CU_JIT_INPUT_PTX) bytes.resize(std::min(bytes.size(), bytes.find('\0')));
  links().at(state).inputs.push_back({kExtensions[type], std::move(bytes)});
}

std::string contents_of(const char* path) try { return read_file(&given(path)); } catch (const InputError&) {
  throw Failure{cudaErrorFileNotFound};
}

// The program may free `image` as soon as this returns, so the module does not wait for its first use.
void load(Context& context, CUmodule& handle, const void* image) {
  Module module(&given(static_cast<const char*>(image)), context.sizes().architecture, context.memory);
  CUmodule made = nullptr;
  try {
    context.modules.add(made, std::move(module)).load();
  } catch (...) {
    context.modules.erase(made);
    throw;
  }
  handle = made;
}

void load_file(Context& context, CUmodule& handle, const char* path) {
  const std::string image = contents_of(path);
  check_image(image);
  load(context, handle, image.c_str());
}

CUmodule module_of(CUlibrary library) { return reinterpret_cast<CUmodule>(library); }
CUfunction function_of(CUkernel kernel) { return reinterpret_cast<CUfunction>(kernel); }

// The codes that these calls give have the same numbers in the runtime.
cudaError_t as_runtime(CUresult result) {
  return result == CUDA_SUCCESS ? cudaSuccess : Inside::last_error() = static_cast<cudaError_t>(result);
}

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned numOptions, CUjit_option* options,
                            void** optionValues) {
  return driver_call(
      [&](Context& context) {
        Jit(context, numOptions, options, optionValues).run([&] { load(context, given(module), image); });
      },
      "loading a module");
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* fatCubin) { return cuModuleLoadData(module, fatCubin); }

CUresult cuModuleLoad(CUmodule* module, const char* fname) {
  return driver_call([&](Context& context) { load_file(context, given(module), fname); });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return driver_call([&](Context& context) {
    Module& module = context.modules.at(hmod);
    std::erase_if(context.functions, [&](const auto& entry) { return entry.second.module == &module; });
    module.unload();
    context.modules.erase(hmod);
  });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return driver_call([&](Context& context) {
    Module& module = context.modules.at(hmod);
    Function* function = module.function(&given(name));
    require(function != nullptr, cudaErrorSymbolNotFound);
    given(hfunc) = reinterpret_cast<CUfunction>(function);
    context.functions[function] = {&module, name};
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return driver_call([&](Context& context) {
    const DeviceMemory::Buffer* variable = context.modules.at(hmod).variable(&given(name));
    require(variable != nullptr, cudaErrorSymbolNotFound);
    if (dptr != nullptr) *dptr = variable->address;
    if (bytes != nullptr) *bytes = variable->bytes.size();
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_call([&](Context&) { given(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuLinkCreate(unsigned numOptions, CUjit_option* options, void** optionValues, CUlinkState* stateOut) {
  return driver_call(
      [&](Context& context) { links().add(given(stateOut), {Jit(context, numOptions, options, optionValues)}); });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char*,
                       unsigned numOptions, CUjit_option* options, void** optionValues) {
  return driver_call([&](Context& context) {
    Jit(context, numOptions, options, optionValues).run([&] {
      add_input(state, type, {&given(static_cast<char*>(data)), size});
    });
  });
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path, unsigned numOptions,
                       CUjit_option* options, void** optionValues) {
  return driver_call([&](Context& context) {
    Jit(context, numOptions, options, optionValues).run([&] { add_input(state, type, contents_of(path)); });
  });
}

CUresult cuLinkComplete(CUlinkState state, void** cubinOut, size_t* sizeOut) {
  return driver_call([&](Context& context) {
    Link& own = links().at(state);
    own.jit.run([&] { own.cubin = link(own.inputs, context.sizes().architecture); });
    given(cubinOut) = own.cubin.data();
    if (sizeOut != nullptr) *sizeOut = own.cubin.size();
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return driver_call([&](Context&) { links().erase(state); });
}

// A library's own options only tell the driver what it need not copy.
CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jitOptions, void** jitOptionsValues,
                           unsigned numJitOptions, CUlibraryOption*, void**, unsigned) {
  return cuModuleLoadDataEx(reinterpret_cast<CUmodule*>(library), code, numJitOptions, jitOptions, jitOptionsValues);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* fileName, CUjit_option* jitOptions,
                               void** jitOptionsValues, unsigned numJitOptions, CUlibraryOption*, void**, unsigned) {
  return driver_call([&](Context& context) {
    Jit(context, numJitOptions, jitOptions, jitOptionsValues).run([&] {
      load_file(context, given(reinterpret_cast<CUmodule*>(library)), fileName);
    });
  });
}

CUresult cuLibraryGetModule(CUmodule* pMod, CUlibrary library) {
  return driver_call([&](Context& context) { given(pMod) = reinterpret_cast<CUmodule>(&context.modules.at(library)); });
}

CUresult cuKernelGetFunction(CUfunction* pFunc, CUkernel kernel) {
  return driver_call([&](Context& context) {
    context.function(kernel);
    given(pFunc) = function_of(kernel);
  });
}

CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(module_of(library)); }
CUresult cuLibraryGetKernel(CUkernel* pKernel, CUlibrary library, const char* name) {
  return cuModuleGetFunction(reinterpret_cast<CUfunction*>(pKernel), module_of(library), name);
}
CUresult cuLibraryGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return cuModuleGetGlobal(dptr, bytes, module_of(library), name);
}
CUresult cuLibraryGetManaged(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return cuLibraryGetGlobal(dptr, bytes, library, name);
}
CUresult cuKernelGetName(const char** name, CUkernel hfunc) { return cuFuncGetName(name, function_of(hfunc)); }
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return cuFuncGetParamInfo(function_of(kernel), paramIndex, paramOffset, paramSize);
}
CUresult cuKernelGetAttribute(int* pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev) {
  return dev == 0 ? cuFuncGetAttribute(pi, attrib, function_of(kernel)) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice dev) {
  return dev == 0 ? cuFuncSetCacheConfig(function_of(kernel), config) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev) {
  return dev == 0 ? cuFuncSetAttribute(function_of(kernel), attrib, val) : CUDA_ERROR_INVALID_DEVICE;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* jitOptions,
                                void** jitOptionsValues, unsigned numJitOptions, cudaLibraryOption*, void**, unsigned) {
  return as_runtime(cuLibraryLoadData(library, code, reinterpret_cast<CUjit_option*>(jitOptions), jitOptionsValues,
                                      numJitOptions, nullptr, nullptr, 0));
}
cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* fileName, cudaJitOption* jitOptions,
                                    void** jitOptionsValues, unsigned numJitOptions, cudaLibraryOption*, void**,
                                    unsigned) {
  return as_runtime(cuLibraryLoadFromFile(library, fileName, reinterpret_cast<CUjit_option*>(jitOptions),
                                          jitOptionsValues, numJitOptions, nullptr, nullptr, 0));
}
cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return as_runtime(cuLibraryUnload(library)); }
cudaError_t cudaLibraryGetKernel(cudaKernel_t* pKernel, cudaLibrary_t library, const char* name) {
  return as_runtime(cuLibraryGetKernel(pKernel, library, name));
}
cudaError_t cudaLibraryGetGlobal(void** dptr, size_t* bytes, cudaLibrary_t library, const char* name) {
  return as_runtime(cuLibraryGetGlobal(reinterpret_cast<CUdeviceptr*>(dptr), bytes, library, name));
}
cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attr, int value, int device) {
  return as_runtime(cuKernelSetAttribute(static_cast<CUfunction_attribute>(attr), value, kernel, device));
}
