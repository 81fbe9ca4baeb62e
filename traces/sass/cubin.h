// The ELF container that the CUDA compiler puts machine code in, ABI versions 7 and 8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace smsim::sass {

struct Relocation {
  std::uint64_t offset = 0;  // in its section
  std::uint32_t type = 0;
  std::uint32_t symbol = 0;  // a valid index
  std::int64_t addend = 0;
};

struct Section {
  std::string name;
  std::uint64_t flags = 0;
  std::uint32_t info = 0;  // for a section that belongs to one function, the index of that function's code
  std::uint64_t size = 0;
  std::string_view bytes;  // empty where the file holds only the size
  std::vector<Relocation> relocations;

  bool is_code() const { return name.starts_with(".text."); }
};

struct Symbol {
  enum class Kind : std::uint8_t { kKernel, kFunction, kVariable, kOther };

  std::string name;
  Kind kind = Kind::kOther;
  std::uint32_t section = 0;  // a valid index; 0 where the symbol is undefined
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

class Cubin {
 public:
  // Throws InputError, starting with `name`, where `image` is no linked cubin.
  Cubin(std::string image, std::string name);
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;
  ~Cubin() = default;

  int architecture() const { return architecture_; }
  std::string_view image() const { return image_; }
  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const Section* find_section(std::string_view name) const;
  // The index of the one kernel or variable that `name` means (see names_symbol). Throws InputError.
  std::uint32_t find_symbol(std::string_view name, Symbol::Kind kind) const;

  [[noreturn]] void damaged(std::string_view what) const;
  const std::string& name() const { return name_; }

 private:
  class Reader;

  std::string image_;
  std::string name_;
  int architecture_ = 0;
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
};

}  // namespace smsim::sass
