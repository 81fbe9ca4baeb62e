#include "traces/sass/cubin.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::sass {
namespace {

constexpr int kEntryFlag = 0x10;  // in st_other: the function is a kernel

Symbol::Kind kind_of(const GElf_Sym& symbol) {
  if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT) return Symbol::Kind::kVariable;
  if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) return Symbol::Kind::kOther;
  return (symbol.st_other & kEntryFlag) != 0 ? Symbol::Kind::kKernel : Symbol::Kind::kFunction;
}

// SHT_REL, which code before sm_90 has, keeps the addend in the datum. An instruction that needs one gets SHT_RELA.
std::int64_t addend_in_place(const Section& section, std::uint64_t offset, std::uint32_t type) {
  constexpr std::array<std::size_t, 5> kBytesOfType{0, 4, 8, 4, 8};  // R_CUDA_NONE, 32, 64, G32 and G64
  std::int64_t addend = 0;
  if (type < kBytesOfType.size() && offset < section.bytes.size())
    section.bytes.copy(reinterpret_cast<char*>(&addend), kBytesOfType[type], offset);
  return addend;
}

}  // namespace

class Cubin::Reader {
 public:
  explicit Reader(Cubin& cubin) : cubin_(cubin) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(cubin.image_.data(), cubin.image_.size()));
  }

  void read() {
    read_header();
    std::size_t count = 0;
    std::size_t names = 0;
    check(elf_getshdrnum(elf_.get(), &count) == 0 && elf_getshdrstrndx(elf_.get(), &names) == 0);
    if (count == 0) cubin_.damaged("its table of sections is missing");
    headers_.resize(count);
    for (std::size_t index = 0; index < count; ++index) read_section(index, names);
    for (std::size_t index = 0; index < count; ++index) {
      if (headers_[index].sh_type == SHT_SYMTAB) read_symbols(index);
    }
    for (std::size_t index = 0; index < count; ++index) {
      if (headers_[index].sh_type == SHT_REL || headers_[index].sh_type == SHT_RELA) read_relocations(index);
    }
  }

 private:
  void check(bool good) const {
    if (!good) cubin_.damaged(elf_errmsg(-1));
  }

  std::string string_at(std::size_t table, std::size_t offset) const {
    const char* text = elf_strptr(elf_.get(), table, offset);
    check(text != nullptr);
    return text;
  }

  Elf_Data* data(std::size_t index) const {
    Elf_Data* found = elf_getdata(elf_getscn(elf_.get(), index), nullptr);
    check(found != nullptr);
    return found;
  }

  void read_header() {
    GElf_Ehdr header;
    if (gelf_getehdr(elf_.get(), &header) == nullptr || header.e_machine != EM_CUDA) {
      throw InputError(fmt::format("{} is not a cubin; make one with `nvcc -cubin -arch=sm_90`", cubin_.name_));
    }
    const int version = header.e_ident[EI_ABIVERSION];
    if (version != 7 && version != 8) {
      throw InputError(fmt::format("{} has ELF ABI version {}; smsim reads 7 and 8", cubin_.name_, version));
    }
    cubin_.architecture_ = static_cast<int>(header.e_flags >> (version == 7 ? 0 : 8) & 0xff);
    if (header.e_type == ET_REL) {
      throw InputError(
          fmt::format("{0} is relocatable code (-rdc); link it first: nvlink -arch=sm_{1} {0} -o linked.cubin",
                      cubin_.name_, cubin_.architecture_));
    }
  }

  void read_section(std::size_t index, std::size_t names) {
    GElf_Shdr& header = headers_[index];
    check(gelf_getshdr(elf_getscn(elf_.get(), index), &header) != nullptr);
    if (header.sh_type == SHT_NULL) header = {};  // its other members are undefined
    // Symbols and relocations give addresses, which are taken for offsets in their sections.
    if (header.sh_addr != 0) cubin_.damaged("a section has an address, as in code copied from a running program");
    Section section{string_at(names, header.sh_name), header.sh_flags, header.sh_info, header.sh_size, {}, {}};
    const std::string_view image = cubin_.image_;
    // The sections of NVIDIA's own types that hold no bytes lie under .nv.merc, which nothing here reads.
    if (header.sh_type != SHT_NOBITS && !section.name.starts_with(".nv.merc.")) {
      if (header.sh_offset > image.size() || header.sh_size > image.size() - header.sh_offset) {
        cubin_.damaged(fmt::format("section {} lies past its end", section.name));
      }
      section.bytes = image.substr(header.sh_offset, header.sh_size);
    }
    cubin_.sections_.push_back(std::move(section));
  }

  void read_symbols(std::size_t index) {
    Elf_Data* table = data(index);
    Elf_Data* far_indices = nullptr;  // where there are too many sections for st_shndx
    for (std::size_t other = 0; other < headers_.size(); ++other) {
      if (headers_[other].sh_type == SHT_SYMTAB_SHNDX && headers_[other].sh_link == index) far_indices = data(other);
    }
    GElf_Sym symbol;
    Elf32_Word far = 0;
    for (int i = 0; gelf_getsymshndx(table, far_indices, i, &symbol, &far) != nullptr; ++i) {
      std::uint32_t section = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : 0;
      if (symbol.st_shndx == SHN_XINDEX) section = far;
      if (section >= headers_.size()) section = 0;
      cubin_.symbols_.push_back({string_at(headers_[index].sh_link, symbol.st_name), kind_of(symbol), section,
                                 symbol.st_value, symbol.st_size});
    }
  }

  void read_relocations(std::size_t index) {
    const GElf_Shdr& header = headers_[index];
    if (header.sh_size == 0) return;
    Elf_Data* table = data(index);
    const auto add = [&](const auto& entry, std::optional<std::int64_t> addend) {
      const auto symbol = static_cast<std::uint32_t>(GELF_R_SYM(entry.r_info));
      if (header.sh_info >= headers_.size() || symbol >= cubin_.symbols_.size()) {
        cubin_.damaged("a relocation refers to nothing");
      }
      Section& target = cubin_.sections_[header.sh_info];
      const auto type = static_cast<std::uint32_t>(GELF_R_TYPE(entry.r_info));
      target.relocations.push_back(
          {entry.r_offset, type, symbol, addend ? *addend : addend_in_place(target, entry.r_offset, type)});
    };
    GElf_Rel plain;
    GElf_Rela added;
    for (int i = 0; gelf_getrel(table, i, &plain) != nullptr; ++i) add(plain, std::nullopt);
    for (int i = 0; gelf_getrela(table, i, &added) != nullptr; ++i) add(added, added.r_addend);
  }

  Cubin& cubin_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::vector<GElf_Shdr> headers_;
};

Cubin::Cubin(std::string image, std::string name) : image_(std::move(image)), name_(std::move(name)) {
  Reader(*this).read();
}

const Section* Cubin::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::uint32_t Cubin::find_symbol(std::string_view name, Symbol::Kind kind) const {
  const auto eligible = [kind](const Symbol& symbol) { return symbol.kind == kind && symbol.section != 0; };
  const auto exact = std::ranges::find_if(symbols_, [&](const Symbol& s) { return eligible(s) && s.name == name; });
  if (exact != symbols_.end()) return static_cast<std::uint32_t>(exact - symbols_.begin());

  std::vector<std::string> known;
  std::vector<std::string> meant;
  std::uint32_t found = 0;
  for (std::uint32_t index = 0; index < symbols_.size(); ++index) {
    if (!eligible(symbols_[index])) continue;
    known.push_back(demangle(symbols_[index].name));
    if (!names_symbol(name, symbols_[index].name)) continue;
    meant.push_back(fmt::format("{} ({})", symbols_[index].name, known.back()));
    found = index;
  }
  if (meant.size() == 1) return found;
  const char* noun = kind == Symbol::Kind::kKernel ? "kernel" : "variable";
  if (meant.empty()) throw InputError(fmt::format("{} has no {} `{}`{}", name_, noun, name, suggestion(name, known)));
  throw InputError(
      fmt::format("`{}` could be several {}s of {}; name one of:\n  {}", name, noun, name_, fmt::join(meant, "\n  ")));
}

void Cubin::damaged(std::string_view what) const {
  throw InputError(fmt::format("{} is damaged: {}; compile it again", name_, what));
}

}  // namespace smsim::sass
