// Does what the driver does when it loads a module, for one of its kernels.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "traces/launch/launch.h"
#include "traces/sass/cubin.h"

namespace smsim {

class Linker {
 public:
  // Lays out the kernel, the functions that it may call, and the module's variables. `kernel` indexes the symbols.
  // The variables that `addresses` names lie there.
  Linker(const sass::Cubin& cubin, std::uint32_t kernel, const std::map<std::string, std::uint64_t>& addresses = {});

  // A variable's initial contents, to be changed before `link`.
  std::span<std::byte> contents(std::uint32_t variable);
  // For contents that come from a GPU: where the cubin has a function's address, puts smsim's back.
  void relink_functions(std::uint32_t variable);
  // Its generic address.
  std::uint64_t address(std::uint32_t variable);
  // Fills in all of `launch` that the cubin decides, but the parameters.
  void link(Launch& launch);

 private:
  void place_code(std::uint32_t section);
  void place_callees(const sass::Section& section);
  void place_indirect_callees();
  void place_data(std::uint32_t section);
  std::uint64_t resolve(const sass::Relocation& relocation);
  std::uint64_t address_in(std::uint32_t section, std::uint64_t offset);
  void relocate(const sass::Section& section, std::span<std::byte> bytes);
  void link_code(Launch& launch);
  void link_lines(sass::Program& program) const;
  void add_variables(std::uint32_t section, std::vector<Allocation>& allocations);

  struct Data {
    std::uint64_t address = 0;
    int bank = -1;           // of constant memory; -1 for global memory
    bool addressed = false;  // a constant bank that something reaches by a generic address
    std::vector<std::byte> bytes;
    std::map<std::uint64_t, const sass::Symbol*> moved;  // variables at given addresses, by offset
  };

  const sass::Cubin& cubin_;
  std::uint32_t kernel_;
  std::map<std::string, std::uint64_t> addresses_;
  std::map<std::uint32_t, std::uint64_t> code_offsets_;  // by section
  std::uint64_t code_size_ = 0;
  std::map<std::uint32_t, Data> data_;  // by section, at ascending addresses
  std::uint64_t data_size_ = 0;
  std::map<std::uint64_t, std::string> external_calls_;
};

}  // namespace smsim
