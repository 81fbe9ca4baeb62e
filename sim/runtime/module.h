// A program's device code, loaded when it is first needed. Throws Failure and InputError.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sim/runtime/device_memory.h"
#include "traces/sass/attributes.h"

namespace smsim::runtime {

class Module;

struct Function {
  // What it takes from an SM, with no code and no shape.
  Kernel needs() const;

  Module* module = nullptr;
  std::string name;
  std::uint32_t symbol = 0;
  sass::Attributes attributes;
  std::optional<Launch> linked{};
  // The program may set these.
  std::optional<int> most_dynamic_shared{};
  std::optional<int> carve_out{};
  int cache_preference = 0;  // a cudaFuncCache
  bool large_clusters = false;
};

class Module {
 public:
  // `image` is as for cubin_for, and must last until `load`.
  Module(const void* image, int architecture, DeviceMemory& memory)
      : image_(image), architecture_(architecture), memory_(&memory) {}

  const sass::Cubin& load();
  // Of the PTX that the code was made from. Libraries choose their algorithms by it.
  int source_architecture() const { return source_architecture_; }
  // Null where there is none.
  Function* function(const std::string& name);
  const DeviceMemory::Buffer* variable(const std::string& name);
  const std::map<std::string, std::uint64_t>& variables() const { return addresses_; }

  // The function's code, with the constants as they are now.
  Launch& link(Function& function);
  // Gives the variables their first values.
  void initialise();
  void unload();

 private:
  const void* image_;
  int architecture_;
  int source_architecture_ = 0;
  DeviceMemory* memory_;
  std::shared_ptr<sass::Cubin> cubin_;
  std::map<std::string, Function> functions_;
  std::map<std::string, std::uint64_t> addresses_;
  std::vector<std::uint32_t> variable_symbols_;
};

}  // namespace smsim::runtime
