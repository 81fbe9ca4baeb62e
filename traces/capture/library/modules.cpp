#include "traces/capture/library/modules.h"

#include <elf.h>

#include <cstring>
#include <utility>

namespace smsim::capture {
namespace {

constexpr int kEntryFlag = 0x10;  // in st_other: the function is a kernel

thread_local std::uint64_t last_load = 0;
thread_local bool fresh_load = false;

template <class T>
T read_at(std::string_view bytes, std::uint64_t offset) {
  T value{};
  if (offset < bytes.size() && sizeof value <= bytes.size() - offset) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// sass::Cubin would bring libelf into the program's process.
void read_names(Modules::Image& image) {
  const std::string& bytes = image.bytes;
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto text = [&](std::size_t table, std::size_t offset) {
    return std::string_view(&bytes[std::min(section(table).sh_offset + offset, bytes.size())]);
  };
  const std::size_t count = header.e_shnum != 0 ? header.e_shnum : section(0).sh_size;
  const std::size_t names = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : section(0).sh_link;
  std::uint64_t far_indices = 0;  // a word for each symbol, where there are too many sections for st_shndx
  for (std::size_t index = 0; index < std::min(count, bytes.size()); ++index) {
    if (section(index).sh_type == SHT_SYMTAB_SHNDX && section(section(index).sh_link).sh_type == SHT_SYMTAB)
      far_indices = section(index).sh_offset;
  }
  for (std::size_t index = 0; index < std::min(count, bytes.size()); ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    for (std::size_t at = 0; at < std::min(table.sh_size, bytes.size()); at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(bytes, table.sh_offset + at);
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const int type = ELF64_ST_TYPE(symbol.st_info);
      const auto far = read_at<Elf64_Word>(bytes, far_indices + at / sizeof(Elf64_Sym) * sizeof(Elf64_Word));
      const std::string_view home = text(names, section(symbol.st_shndx == SHN_XINDEX ? far : symbol.st_shndx).sh_name);
      if (type == STT_FUNC && (symbol.st_other & kEntryFlag) != 0)
        image.kernels.emplace(text(table.sh_link, symbol.st_name));
      if (type == STT_OBJECT && symbol.st_size > 0 && (home.starts_with(".nv.global") || home == ".nv.constant3"))
        image.variables.emplace(text(table.sh_link, symbol.st_name));
    }
  }
}

}  // namespace

void Modules::loaded(CUcontext context, std::uint32_t id, std::string_view bytes) {
  auto image = std::make_shared<Image>(Image{std::string(bytes)});
  const std::lock_guard lock(mutex_);
  last_load = ++loads_;
  fresh_load = true;
  entries_[last_load] = {context, id, std::move(image)};
}

void Modules::unloaded(CUcontext context, std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& each) { return each.second.context == context && each.second.id == id; });
}

bool Modules::just_loaded() { return std::exchange(fresh_load, false); }

void Modules::bind_last(CUmodule module) {
  const std::lock_guard lock(mutex_);
  if (const auto last = entries_.find(last_load); last != entries_.end()) last->second.image->module = module;
}

// Many cubins may have a kernel of one name, as Triton's variants and PyTorch's templates do.
std::shared_ptr<Modules::Image> Modules::find(CUmodule module, const std::string& name) {
  unsigned kernels = 0;
  SMSIM_TRY(cuModuleGetFunctionCount, &kernels, module);
  const auto likelihood = [&](const Image& image) {
    return std::tuple(image.module == module, image.module == nullptr, image.kernels.size() == kernels);
  };
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Image> best;
  for (const auto& [order, entry] : entries_) {
    Image& image = *entry.image;
    if (!std::exchange(image.read, true)) read_names(image);
    if (image.kernels.contains(name) && (!best || likelihood(image) >= likelihood(*best))) best = entry.image;
  }
  if (!best) throw Obstacle("CUPTI showed no cubin that has this kernel");
  return best;
}

Modules::Code Modules::code_of(CUfunction function, const std::string& name) {
  CUmodule module = nullptr;
  SMSIM_CALL(cuFuncGetModule, &module, function);
  if (just_loaded()) bind_last(module);
  Code code{find(module, name), {}};
  for (const std::string& symbol : code.image->variables) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (SMSIM_TRY(cuModuleGetGlobal, &address, &bytes, module, symbol.c_str()) == CUDA_SUCCESS && bytes > 0)
      code.variables.push_back({Place::kVariable, address, bytes, symbol});
  }
  return code;
}

}  // namespace smsim::capture
