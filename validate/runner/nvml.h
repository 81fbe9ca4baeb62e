// NVIDIA's management library, loaded at run time. Names, numbers and layouts are those of nvml.h.
#pragma once

#include <dlfcn.h>

#include "validate/runner/untyped_call.h"

namespace smsim::validate {

class Nvml {
 public:
  // A container may have the driver and lack this. dlerror() then says why.
  bool loaded() const { return library_ != nullptr; }

  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    constexpr int kNoSuchFunction = 13;
    void* const found = loaded() ? dlsym(library_, function) : nullptr;
    return found == nullptr ? kNoSuchFunction : call_untyped(found, arguments...);
  }

 private:
  void* library_ = dlopen("libnvidia-ml.so.1", RTLD_NOW);
};

}  // namespace smsim::validate
