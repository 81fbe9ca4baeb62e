// NVIDIA does not document the container. The layout here is that of the files which nvcc 13.0 writes.
#include "sim/runtime/fat_binary.h"

#include <elf.h>
#include <fatbinary_section.h>
#include <fmt/core.h>
#include <lz4.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "sim/runtime/failure.h"
#include "traces/support/cache.h"
#include "traces/support/compression.h"
#include "traces/support/cuda_tool.h"
#include "traces/support/files.h"

namespace smsim::runtime {
namespace {

constexpr std::uint32_t kFatMagic = 0xba55ed50;
constexpr std::uint64_t kLargestImage = 1 << 30;

struct FatHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t bytes;
};

struct EntryHeader {
  enum Kind : std::uint16_t { kPtx = 1, kCubin = 2 };
  enum Flag : std::uint64_t { kLz4 = 0x2000, kZstd = 0x8000, kSpecific = 0x100000, kFamily = 0x200000 };

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::int32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_bytes;
};

template <class T>
T read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

void check_whole(bool whole) {
  if (!whole) throw Failure{cudaErrorInvalidKernelImage, "the program's device code is damaged"};
}

struct Entry : EntryHeader {
  const char* suffix() const { return (flags & kSpecific) != 0 ? "a" : (flags & kFamily) != 0 ? "f" : ""; }

  // CUDA's rules: a cubin runs on later GPUs of its major version, plain PTX on any later one.
  bool runs_on(int gpu) const {
    if ((flags & kSpecific) != 0) return architecture == gpu;
    return architecture <= gpu && (architecture / 10 == gpu / 10 || (kind == kPtx && (flags & kFamily) == 0));
  }

  std::string contents() const {
    if ((flags & (kLz4 | kZstd)) == 0) return std::string(payload);
    check_whole(compressed_bytes <= payload.size() && plain_bytes <= kLargestImage);
    if ((flags & kZstd) != 0) {
      std::optional<std::string> plain = decompress(payload.substr(0, compressed_bytes), "a fat binary");
      check_whole(plain.has_value());
      return std::move(*plain);
    }
    std::string plain(plain_bytes, '\0');
    const int size = static_cast<int>(plain_bytes);
    check_whole(LZ4_decompress_safe(payload.data(), plain.data(), static_cast<int>(compressed_bytes), size) == size);
    return plain;
  }

  std::string_view payload;
};

std::vector<Entry> entries_of(const char* image) {
  const auto header = read<FatHeader>(image);
  std::vector<Entry> entries;
  for (std::string_view rest(image + header.header_bytes, header.bytes); !rest.empty();) {
    check_whole(rest.size() >= sizeof(EntryHeader));
    const auto entry = read<EntryHeader>(rest.data());
    check_whole(entry.header_bytes >= sizeof entry && entry.header_bytes <= rest.size() &&
                entry.padded_bytes <= rest.size() - entry.header_bytes);
    if (entry.kind == Entry::kPtx || entry.kind == Entry::kCubin)
      entries.push_back({entry, rest.substr(entry.header_bytes, entry.padded_bytes)});
    rest.remove_prefix(entry.header_bytes + entry.padded_bytes);
  }
  return entries;
}

// The driver has its own assembler and linker. Here the Toolkit's make the cubin.
std::string make_cubin(const char* name, const std::string& purpose, const std::vector<LinkInput>& inputs,
                       int architecture) {
  // From sm_90 on, the `a` target takes all code that the GPU can run.
  const std::string target = fmt::format("sm_{}{}", architecture, architecture >= 90 ? "a" : "");
  const CudaTool tool(name, purpose, "It comes with the CUDA Toolkit");
  std::string key = tool.run({"--version"}, ".").output;
  for (const LinkInput& input : inputs) key += input.extension + content_hash(input.bytes);
  const std::string entry = fmt::format("{}-1/{}-{}", name, target, content_hash(key));
  if (auto kept = read_cache(entry)) return std::move(*kept);
  const TemporaryPath folder;
  make_folder(folder.path());
  std::vector<std::string> arguments{"-arch", target, "-o", "module.cubin"};
  for (std::size_t index = 0; index < inputs.size(); ++index)
    write_file(folder.path() / arguments.emplace_back(fmt::format("input{}.{}", index, inputs[index].extension)),
               inputs[index].bytes);
  const CudaTool::Outcome outcome = tool.run(arguments, folder.path());
  if (outcome.status != 0)
    throw Failure{cudaErrorInvalidPtx, fmt::format("{} refuses the program's code:\n{}", name, outcome.errors)};
  std::string cubin = read_file(folder.path() / "module.cubin");
  write_cache(entry, cubin);
  return cubin;
}

std::string assemble(const std::string& ptx, int architecture) {
  return make_cubin("ptxas", fmt::format("a program with PTX and no code for sm_{}", architecture), {{"ptx", ptx}},
                    architecture);
}

DeviceCode choose(const std::vector<Entry>& entries, int architecture) {
  const auto merit = [&](const Entry& entry) {
    return std::tuple(entry.runs_on(architecture), entry.kind == Entry::kCubin, entry.architecture,
                      entry.flags & (Entry::kSpecific | Entry::kFamily));
  };
  const auto best = std::ranges::max_element(entries, {}, merit);
  if (best == entries.end() || !best->runs_on(architecture)) {
    std::string message = fmt::format("the GPU is sm_{}, and the program has code only for", architecture);
    for (const Entry& entry : entries)
      message +=
          fmt::format(" {}_{}{}", entry.kind == Entry::kPtx ? "compute" : "sm", entry.architecture, entry.suffix());
    throw Failure{cudaErrorNoKernelImageForDevice,
                  fmt::format("{}; build it with -arch=sm_{}, or choose another --gpu", message, architecture)};
  }
  std::string code = best->contents();
  if (best->kind == Entry::kCubin) return {std::move(code)};
  return {assemble(code.substr(0, code.find('\0')), architecture), best->architecture};
}

// A cubin's tables of sections and segments come last.
std::uint64_t cubin_bytes(const char* image) {
  const auto header = read<Elf64_Ehdr>(image);
  const std::uint64_t bytes = std::max(header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize,
                                       header.e_phoff + std::uint64_t{header.e_phnum} * header.e_phentsize);
  require(bytes <= kLargestImage, cudaErrorInvalidKernelImage);
  return bytes;
}

}  // namespace

void check_image(std::string_view file) {
  check_whole(file.size() >= sizeof(FatHeader));
  const auto header = read<FatHeader>(file.data());
  check_whole(header.magic != FATBINC_MAGIC);  // it holds an address
  if (header.magic == kFatMagic)
    check_whole(header.bytes <= file.size() && header.header_bytes <= file.size() - header.bytes);
  if (file.starts_with(ELFMAG))
    check_whole(file.size() >= sizeof(Elf64_Ehdr) && cubin_bytes(file.data()) <= file.size());
}

DeviceCode cubin_for(const void* image, int architecture) {
  const auto* bytes = static_cast<const char*>(image);
  require(strnlen(bytes, 4) == 4, cudaErrorInvalidKernelImage);
  if (read<std::uint32_t>(bytes) == FATBINC_MAGIC)
    return cubin_for(read<__fatBinC_Wrapper_t>(bytes).data, architecture);
  if (read<std::uint32_t>(bytes) == kFatMagic) return choose(entries_of(bytes), architecture);
  if (std::memcmp(bytes, ELFMAG, SELFMAG) == 0) return {{bytes, cubin_bytes(bytes)}};
  require(std::strstr(bytes, ".version") != nullptr, cudaErrorInvalidKernelImage);
  return {assemble(bytes, architecture)};
}

std::string link(const std::vector<LinkInput>& inputs, int architecture) {
  return make_cubin("nvlink", "a program that links device code as it runs", inputs, architecture);
}

}  // namespace smsim::runtime
