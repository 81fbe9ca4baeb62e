// One kernel launch, complete and linked: all that the executor needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "traces/format/kernel.h"
#include "traces/launch/texture.h"

namespace smsim {

// Where instruction 0 lies for code that takes absolute addresses.
inline constexpr std::uint64_t kCodeAddress = 0x7e00'0000'0000;

// A buffer of the launch file or a variable of the module, at its address on the GPU.
struct Allocation {
  std::string name;
  std::uint64_t address = 0;
  std::vector<std::byte> bytes;
  bool dumped = true;  // the launch file names it, so --dump-buffers writes it
};

// Memory that outlives the launch, as a whole program's does.
struct Mapping {
  std::string name;
  std::uint64_t address = 0;
  std::span<std::byte> bytes;
};

struct Launch {
  Kernel kernel;
  std::uint32_t parameter_offset = 0;  // in constant bank 0, whose other words the executor fills in
  std::vector<std::byte> parameters;
  std::map<int, std::vector<std::byte>> constant_banks;  // all but bank 0, relocated
  std::vector<Allocation> allocations;                   // ascending, disjoint
  std::vector<Mapping> mappings;                         // disjoint from those too
  std::map<std::uint64_t, std::string> external_calls;   // the addresses given to vprintf, __assertfail and the like
  // A function's address is the same for all kernels of its module. This gives its first instruction.
  std::map<std::uint64_t, std::uint32_t> function_pointers;
  std::map<std::uint32_t, Texture> textures;  // and surfaces, by the low word of their handles
};

}  // namespace smsim
