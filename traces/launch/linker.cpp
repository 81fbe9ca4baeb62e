#include "traces/launch/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "traces/launch/host_memory.h"
#include "traces/sass/attributes.h"
#include "traces/sass/call_graph.h"
#include "traces/sass/disassembler.h"
#include "traces/sass/source_lines.h"
#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim {
namespace {

using sass::Section;
using sass::Symbol;

constexpr std::uint64_t kExternalAddress = kCodeAddress + (1U << 30);
constexpr std::uint64_t kVariableAddress = 0x7e80'0000'0000;
constexpr std::string_view kBankPrefix = ".nv.constant";
constexpr std::uint64_t kBankBytes = 1 << 16;

// R_CUDA_* in NVIDIA's tools.
enum RelocationType : std::uint32_t {
  k32 = 0x01,
  k64 = 0x02,
  kGeneric64 = 0x04,
  kAbs32At32 = 0x37,
  kAbs32LowAt32 = 0x38,
  kAbs32HighAt32 = 0x39,
  kCallTarget47 = 0x3a,  // up to sm_89
  kCallTarget55 = 0x4b,
};

// `bits` of the value from bit `from` go to bit `to` of the instruction or datum.
struct Field {
  int from;
  int bits;
  int to;
};

std::vector<Field> fields_of(std::uint32_t type) {
  switch (type) {
    case k32:
      return {{0, 32, 0}};
    case k64:
    case kGeneric64:
      return {{0, 64, 0}};
    case kAbs32At32:
    case kAbs32LowAt32:
      return {{0, 32, 32}};
    case kAbs32HighAt32:
      return {{32, 32, 32}};
    case kCallTarget47:
      return {{2, 47, 34}};
    case kCallTarget55:
      return {{2, 8, 16}, {10, 47, 34}};
    default:
      return {};
  }
}

void patch(const sass::Cubin& cubin, const sass::Relocation& relocation, std::uint64_t value,
           std::span<std::byte> bytes) {
  const std::vector<Field> fields = fields_of(relocation.type);
  if (fields.empty()) {
    throw InputError(fmt::format("{} has a relocation of type {:#x}, for `{}`, which smsim does not know", cubin.name(),
                                 relocation.type, cubin.symbols()[relocation.symbol].name));
  }
  for (const Field& field : fields) {
    if (relocation.offset >= bytes.size() || relocation.offset + (field.to + field.bits - 1) / 8 >= bytes.size()) {
      cubin.damaged("a relocation lies outside its section");
    }
    for (int bit = 0; bit < field.bits; ++bit) {
      std::byte& byte = bytes[relocation.offset + (field.to + bit) / 8];
      const std::byte mask = std::byte{1} << (field.to + bit) % 8;
      byte = (value >> (field.from + bit) & 1) != 0 ? byte | mask : byte & ~mask;
    }
  }
}

// The bank of ".nv.constant3" or ".nv.constant2.KERNEL"; -1 for any other section.
int bank_of(const Section& section) {
  int bank = -1;
  if (section.name.starts_with(kBankPrefix)) {
    std::from_chars(section.name.data() + kBankPrefix.size(), section.name.data() + section.name.size(), bank);
  }
  return bank;
}

// An operand gives a code address from the program's start, where a register or memory holds the whole of it.
bool is_call_target(const sass::Relocation& relocation) {
  return relocation.type == kCallTarget47 || relocation.type == kCallTarget55;
}

// Such a function follows a different kernel in each launch.
bool has_own_section(const sass::Cubin& cubin, const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kFunction && symbol.offset == 0 && cubin.sections()[symbol.section].is_code();
}

// The same for all kernels of the module.
std::uint64_t pointer_to(std::uint32_t function) {
  return kExternalAddress + std::uint64_t{function} * sass::kInstructionBytes;
}

}  // namespace

Linker::Linker(const sass::Cubin& cubin, std::uint32_t kernel, const std::map<std::string, std::uint64_t>& addresses)
    : cubin_(cubin), kernel_(kernel), addresses_(addresses) {
  const std::uint32_t code = cubin.symbols()[kernel].section;
  place_code(code);
  for (std::uint32_t index = 0; index < cubin.sections().size(); ++index) {
    const Section& section = cubin.sections()[index];
    const bool own_bank = bank_of(section) > 0 && (section.info == 0 || section.info == code);
    if (own_bank || section.name.starts_with(".nv.global")) place_data(index);
  }
  place_indirect_callees();
  for (const Symbol& symbol : cubin.symbols()) {
    const auto data = data_.find(symbol.section);
    if (data == data_.end() || symbol.kind != Symbol::Kind::kVariable || !addresses.contains(symbol.name)) continue;
    data->second.moved[symbol.offset] = &symbol;
    data->second.addressed = true;
  }
  for (auto& [index, data] : data_) relocate(cubin.sections()[index], data.bytes);
}

void Linker::place_code(std::uint32_t section) {
  const Section& code = cubin_.sections()[section];
  if (!code_offsets_.try_emplace(section, code_size_).second) return;
  if (code.bytes.empty() || code.size % sass::kInstructionBytes != 0) cubin_.damaged("a function has no whole code");
  code_size_ += code.size;
  place_callees(code);
}

void Linker::place_callees(const Section& section) {
  for (const sass::Relocation& relocation : section.relocations) {
    const Symbol& symbol = cubin_.symbols()[relocation.symbol];
    if (symbol.kind != Symbol::Kind::kKernel && cubin_.sections()[symbol.section].is_code()) place_code(symbol.section);
  }
}

// Another kernel may have left the pointer.
void Linker::place_indirect_callees() {
  const std::vector<sass::IndirectCalls> all = sass::read_indirect_calls(cubin_);
  const auto placed = [&](std::uint32_t symbol) { return code_offsets_.contains(cubin_.symbols()[symbol].section); };
  for (std::uint64_t before = 0; std::exchange(before, code_size_) != code_size_;) {
    for (const sass::IndirectCalls& calls : all) {
      if (std::ranges::none_of(calls.callers, placed)) continue;
      for (const std::uint32_t target : calls.targets) {
        if (has_own_section(cubin_, cubin_.symbols()[target])) place_code(cubin_.symbols()[target].section);
      }
    }
  }
}

void Linker::place_data(std::uint32_t section) {
  const Section& source = cubin_.sections()[section];
  Data& data = data_[section];
  data.bank = bank_of(source);
  if (data.bank > 0 && source.size > kBankBytes) cubin_.damaged("a constant bank is larger than 64 KiB");
  data.address = kVariableAddress + data_size_;
  data.bytes = allocate_zeroed(source.size);
  std::ranges::copy(std::as_bytes(std::span(source.bytes)), data.bytes.begin());
  data_size_ += round_up_to_page(source.size);
  place_callees(source);
}

std::span<std::byte> Linker::contents(std::uint32_t variable) {
  const Symbol& symbol = cubin_.symbols()[variable];
  const auto data = data_.find(symbol.section);
  if (data == data_.end())
    throw InputError(fmt::format("`{}` is neither a __device__ nor a __constant__ variable", symbol.name));
  const std::span<std::byte> bytes = data->second.bytes;
  if (symbol.offset > bytes.size() || symbol.size > bytes.size() - symbol.offset) {
    cubin_.damaged(fmt::format("`{}` lies outside its section", symbol.name));
  }
  return bytes.subspan(symbol.offset, symbol.size);
}

void Linker::relink_functions(std::uint32_t variable) {
  const Symbol& symbol = cubin_.symbols()[variable];
  for (const sass::Relocation& relocation : cubin_.sections()[symbol.section].relocations) {
    if (relocation.offset - symbol.offset >= symbol.size || data_.contains(cubin_.symbols()[relocation.symbol].section))
      continue;
    patch(cubin_, relocation, resolve(relocation) + relocation.addend, data_.at(symbol.section).bytes);
  }
}

std::uint64_t Linker::address(std::uint32_t variable) {
  const Symbol& symbol = cubin_.symbols()[variable];
  return address_in(symbol.section, symbol.offset);
}

std::uint64_t Linker::address_in(std::uint32_t section, std::uint64_t offset) {
  Data& data = data_.at(section);
  data.addressed = true;
  if (auto next = data.moved.upper_bound(offset); next != data.moved.begin()) {
    const Symbol& variable = *(--next)->second;
    if (offset - variable.offset < variable.size) return addresses_.at(variable.name) + (offset - variable.offset);
  }
  return data.address + offset;
}

std::uint64_t Linker::resolve(const sass::Relocation& relocation) {
  const Symbol& symbol = cubin_.symbols()[relocation.symbol];
  if (const auto code = code_offsets_.find(symbol.section); code != code_offsets_.end()) {
    const bool pointer = has_own_section(cubin_, symbol) && relocation.addend == 0 && !is_call_target(relocation);
    return pointer ? pointer_to(relocation.symbol) : kCodeAddress + code->second + symbol.offset;
  }
  if (const auto data = data_.find(symbol.section); data != data_.end()) {
    if (data->second.bank >= 0 && relocation.type != kGeneric64) return symbol.offset;
    // Where the symbol is the section's own, the addend says which variable is meant.
    const std::int64_t within = symbol.kind == Symbol::Kind::kVariable ? 0 : relocation.addend;
    return address_in(symbol.section, symbol.offset + within) - within;
  }
  if (symbol.kind == Symbol::Kind::kFunction || symbol.kind == Symbol::Kind::kKernel) {
    external_calls_[pointer_to(relocation.symbol)] = symbol.name;
    return pointer_to(relocation.symbol);
  }
  // The driver's part of shared memory, whose offsets the cubin gives.
  if (symbol.name.starts_with(".nv.reservedSmem.")) return symbol.offset;
  throw InputError(fmt::format("{} uses `{}` without defining it", cubin_.name(), symbol.name));
}

void Linker::relocate(const Section& section, std::span<std::byte> bytes) {
  for (const sass::Relocation& relocation : section.relocations) {
    const std::uint64_t origin = is_call_target(relocation) ? kCodeAddress : 0;
    patch(cubin_, relocation, resolve(relocation) + relocation.addend - origin, bytes);
  }
}

void Linker::link_code(Launch& launch) {
  Kernel& kernel = launch.kernel;
  std::vector<std::byte> code(code_size_);
  for (const auto& [index, offset] : code_offsets_) {
    const Section& section = cubin_.sections()[index];
    std::memcpy(&code[offset], section.bytes.data(), section.size);
    relocate(section, std::span(code).subspan(offset, section.size));
  }
  for (std::uint32_t index = 0; index < cubin_.symbols().size(); ++index) {
    const Symbol& symbol = cubin_.symbols()[index];
    const bool callee = has_own_section(cubin_, symbol) && code_offsets_.contains(symbol.section);
    if (index != kernel_ && !callee) continue;
    if (callee)
      launch.function_pointers[pointer_to(index)] = code_offsets_.at(symbol.section) / sass::kInstructionBytes;
    const sass::Attributes attributes = sass::read_attributes(cubin_, index);
    kernel.registers = std::max(kernel.registers, attributes.registers);
    kernel.barriers = std::max(kernel.barriers, attributes.barriers);
    kernel.stack_bytes = std::max(kernel.stack_bytes, attributes.stack_bytes);
    kernel.static_shared = std::max(kernel.static_shared, attributes.static_shared);
  }
  kernel.program.name = cubin_.symbols()[kernel_].name;
  kernel.program.architecture = cubin_.architecture();
  kernel.program.code = sass::disassemble(bytes_of(code), cubin_.architecture());
}

void Linker::link_lines(sass::Program& program) const {
  const Section* table = cubin_.find_section(".debug_line");
  if (table == nullptr || table->bytes.empty()) return;
  std::string image(cubin_.image());
  const auto bytes =
      std::as_writable_bytes(std::span(image)).subspan(table->bytes.data() - cubin_.image().data(), table->size);
  for (const sass::Relocation& relocation : table->relocations) {
    const Symbol& symbol = cubin_.symbols()[relocation.symbol];
    const auto code = code_offsets_.find(symbol.section);
    const std::uint64_t elsewhere = cubin_.sections()[symbol.section].is_code() ? code_size_ : 0;
    const std::uint64_t start = code == code_offsets_.end() ? elsewhere : code->second;
    patch(cubin_, relocation, start + symbol.offset + relocation.addend, bytes);
  }
  sass::read_source_lines(std::move(image), program);
}

// Each variable is an allocation of its own, so that a fault can name it.
void Linker::add_variables(std::uint32_t section, std::vector<Allocation>& allocations) {
  std::map<std::uint64_t, std::uint32_t> by_offset;
  for (std::uint32_t index = 0; index < cubin_.symbols().size(); ++index) {
    const Symbol& symbol = cubin_.symbols()[index];
    if (symbol.section == section && symbol.kind == Symbol::Kind::kVariable && symbol.size != 0)
      by_offset[symbol.offset] = index;
  }
  std::uint64_t end = 0;
  for (const auto& [offset, variable] : by_offset) {
    const std::span<std::byte> bytes = contents(variable);
    if (offset < end) cubin_.damaged("two variables overlap");
    end = offset + bytes.size();
    allocations.push_back({cubin_.symbols()[variable].name, address(variable), {bytes.begin(), bytes.end()}, false});
  }
}

void Linker::link(Launch& launch) {
  link_code(launch);
  link_lines(launch.kernel.program);
  for (const auto& [index, data] : data_) {
    if (data.bank < 0 || data.addressed) add_variables(index, launch.allocations);
    if (data.bank > 0) launch.constant_banks[data.bank] = data.bytes;
  }
  launch.external_calls = external_calls_;
}

}  // namespace smsim
