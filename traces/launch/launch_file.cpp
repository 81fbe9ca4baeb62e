#include "traces/launch/launch_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "traces/launch/arguments.h"
#include "traces/launch/compiler.h"
#include "traces/launch/fill.h"
#include "traces/launch/host_memory.h"
#include "traces/launch/launch_source.h"
#include "traces/launch/linker.h"
#include "traces/launch/texture_tables.h"
#include "traces/sass/attributes.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/toml_file.h"

namespace smsim {
namespace {

using toml_file::as_integer;
using toml_file::as_string;
using toml_file::blaming;
using toml_file::fail;
using toml_file::require;

constexpr std::uint64_t kBufferAddress = 0x7f00'0000'0000;

void check_keys(const toml::table& file) {
  toml_file::check_format(file, 1);
  if (const toml::node* key = file.get("inputs")) fail(*key, "this is a study, for `smsim sweep`");
  if (const toml::node* key = file.get("extends")) fail(*key, "this is a GPU, for --gpu");
  std::vector<std::string> keys{"format", "cubin",   "source",      "compiler_flags", "kernel",    "grid",
                                "block",  "cluster", "cooperative", "dynamic_smem",   "carve_out", "args"};
  const std::array lists{"buffer", "symbol", "tensor_map", "texture", "surface"};
  for (const char* list : lists) {
    for (const toml::table* table : tables_of(file, list)) {
      const auto stray = std::ranges::find_if(keys, [&](const std::string& key) { return table->contains(key); });
      if (stray == keys.end()) continue;
      fail(require(*table, *stray),
           fmt::format("`{}` goes above the first [[table]]; here it is part of a [[{}]]", *stray, list));
    }
  }
  keys.insert(keys.end(), lists.begin(), lists.end());
  toml_file::refuse_unknown_keys(file, keys);
}

std::string spell(Dim3 shape) { return fmt::format("[{}, {}, {}]", shape.x, shape.y, shape.z); }

// A list of up to three sizes, or one number.
Dim3 read_shape(const toml::table& file, const char* key, Dim3 most) {
  const toml::node& node = require(file, key);
  const toml::array* list = node.as_array();
  if (list != nullptr && (list->empty() || list->size() > 3)) fail(node, fmt::format("`{}` has 1 to 3 numbers", key));
  const auto size = [&](std::size_t axis, std::uint32_t limit) {
    const toml::node* entry = list != nullptr ? list->get(axis) : (axis == 0 ? &node : nullptr);
    return entry == nullptr
               ? 1U
               : static_cast<std::uint32_t>(as_integer(*entry, fmt::format("{}.{}", key, "xyz"[axis]), 1, limit));
  };
  return {size(0, most.x), size(1, most.y), size(2, most.z)};
}

Dim3 read_block(const toml::table& file, const sass::Attributes& attributes) {
  const Dim3 block = read_shape(file, "block", kLargestBlock);
  const std::uint64_t most = std::min(kMostThreads, attributes.largest_block.value_or(kLargestBlock).count());
  if (block.count() > most) {
    fail(require(file, "block"),
         fmt::format("`block` has {} threads, and this kernel allows at most {}", block.count(), most));
  }
  if (attributes.required_block.value_or(block) != block) {
    fail(require(file, "block"),
         fmt::format("the kernel was compiled for block = {}", spell(*attributes.required_block)));
  }
  return block;
}

std::optional<Dim3> read_cluster(const toml::table& file, const sass::Attributes& attributes) {
  if (!file.contains("cluster")) {
    if (attributes.needs_cluster && !attributes.required_cluster) fail(file, "the kernel needs a `cluster` shape");
    return attributes.required_cluster;
  }
  const Dim3 cluster = read_shape(file, "cluster", {kMostClusterBlocks, kMostClusterBlocks, kMostClusterBlocks});
  if (attributes.required_cluster.value_or(cluster) != cluster) {
    fail(require(file, "cluster"),
         fmt::format("the kernel was compiled for cluster = {}", spell(*attributes.required_cluster)));
  }
  return cluster;
}

void read_shapes(const toml::table& file, const sass::Attributes& attributes, Kernel& kernel) {
  kernel.block = read_block(file, attributes);
  kernel.cluster = read_cluster(file, attributes);
  const Dim3 cluster = kernel.cluster.value_or(Dim3{});
  if (cluster.count() > kMostClusterBlocks) {
    fail(file.contains("cluster") ? require(file, "cluster") : file,
         fmt::format("a cluster has at most {} blocks", kMostClusterBlocks));
  }
  const Dim3 unit = attributes.grid_counts_clusters ? cluster : Dim3{};
  const Dim3 grid =
      read_shape(file, "grid", {kLargestGrid.x / unit.x, kLargestGrid.y / unit.y, kLargestGrid.z / unit.z});
  kernel.grid = {grid.x * unit.x, grid.y * unit.y, grid.z * unit.z};
  if (kernel.grid.x % cluster.x != 0 || kernel.grid.y % cluster.y != 0 || kernel.grid.z % cluster.z != 0) {
    fail(require(file, "grid"), fmt::format("`grid` must be a multiple of the cluster shape {}", spell(cluster)));
  }
  if (const toml::node* bytes = file.get("dynamic_smem")) {
    kernel.dynamic_shared = static_cast<std::uint32_t>(as_integer(*bytes, "dynamic_smem", 0, kMostSharedBytes));
  }
  if (const toml::node* percent = file.get("carve_out")) kernel.carve_out = as_integer(*percent, "carve_out", 0, 100);
  if (const toml::node* cooperative = file.get("cooperative"))
    kernel.cooperative = toml_file::as_bool(*cooperative, "cooperative");
}

std::vector<Buffer> place_buffers(const toml::table& file) {
  std::vector<Buffer> buffers;
  std::uint64_t size = 0;
  std::uint64_t address = kBufferAddress;
  for (const toml::table* table : tables_of(file, "buffer")) {
    Buffer& buffer = buffers.emplace_back(*table);
    if (!buffer.is_fixed()) buffer.address = std::exchange(address, address + round_up_to_page(buffer.bytes()));
    size += buffer.bytes();
    blaming(require(*table, "count"), [&] { check_fits_host(size); });
  }
  std::ranges::stable_sort(buffers, {}, &Buffer::address);
  const auto clash = std::ranges::adjacent_find(
      buffers, [](const Buffer& one, const Buffer& next) { return one.address + one.bytes() > next.address; });
  if (clash != buffers.end()) fail(*clash[1].table, fmt::format("`{}` overlaps `{}`", clash[1].name, clash->name));
  return buffers;
}

Buffer fill_symbol(const toml::table& table, const sass::Cubin& cubin, Linker& linker,
                   const std::filesystem::path& folder) {
  Buffer symbol(table);
  if (symbol.is_fixed()) fail(require(table, "address"), "a [[symbol]] has no `address`; the linker places it");
  const toml::node& name = require(table, "name");
  const std::uint32_t variable =
      blaming(name, [&] { return cubin.find_symbol(symbol.name, sass::Symbol::Kind::kVariable); });
  const std::span<std::byte> contents = blaming(name, [&] { return linker.contents(variable); });
  if (symbol.bytes() > contents.size()) {
    fail(require(table, "count"), fmt::format("{} elements of {} are {} bytes, and `{}` has {}", symbol.count,
                                              symbol.type->name, symbol.bytes(), symbol.name, contents.size()));
  }
  std::ranges::fill(contents.first(symbol.bytes()), std::byte{});
  symbol.fill(contents, folder);
  symbol.address = linker.address(variable);
  return symbol;
}

// `cubin` or `source`.
const toml::node& code_entry(const toml::table& file) {
  const toml::node* source = file.get("source");
  if (source != nullptr && file.contains("cubin")) fail(*source, "give `source` or `cubin`, not both");
  if (source != nullptr) return *source;
  if (const toml::node* flags = file.get("compiler_flags")) fail(*flags, "`compiler_flags` needs a `source`");
  return require(file, "cubin");
}

sass::Cubin load_cubin(const toml::table& file, const std::filesystem::path& folder, std::optional<int> architecture) {
  const bool compiled = file.contains("cubin");
  const toml::node& name = code_entry(file);
  Compilation job{folder / as_string(name, compiled ? "cubin" : "source"), folder, {}, architecture};
  if (const std::string extension = lowercase(job.source.extension().string());
      compiled && (extension == ".cu" || extension == ".ptx"))
    fail(name, fmt::format("a {} file goes by `source`, and `cubin` names compiled code", extension));
  if (const toml::node* flags = file.get("compiler_flags")) {
    for (const toml::node& flag : toml_file::as_array(*flags, "compiler_flags"))
      job.flags.push_back(as_string(flag, "compiler_flags"));
  }
  return blaming(name,
                 [&] { return sass::Cubin(compiled ? read_file(job.source) : compile(job), job.source.string()); });
}

toml::table checked(toml::table file) {
  check_keys(file);
  return file;
}

std::uint32_t find_kernel(const toml::table& file, const sass::Cubin& cubin) {
  const toml::node& name = require(file, "kernel");
  const std::string& wanted = as_string(name, "kernel");
  return blaming(name, [&] { return cubin.find_symbol(wanted, sass::Symbol::Kind::kKernel); });
}

}  // namespace

LaunchSource::LaunchSource(const std::filesystem::path& path, std::optional<int> architecture)
    : file(checked(toml_file::load(path))),
      folder(path.parent_path()),
      cubin(load_cubin(file, folder, architecture)),
      kernel(find_kernel(file, cubin)),
      attributes(sass::read_attributes(cubin, kernel)) {
  read_shapes(file, attributes, shape);
  buffers = place_buffers(file);
}

Launch load_launch(const std::filesystem::path& path, std::optional<int> architecture) {
  const LaunchSource source(path, architecture);
  const auto& [file, folder, cubin, kernel, attributes, shape, buffers] = source;
  Launch launch;
  launch.kernel = shape;

  Linker linker(cubin, kernel);
  std::vector<Buffer> named = buffers;
  for (const toml::table* table : tables_of(file, "symbol"))
    named.push_back(fill_symbol(*table, cubin, linker, folder));
  launch.parameter_offset = attributes.parameter_offset;
  DriverObjects handles;
  for (const DeclaredTexture& declared : read_textures(file, buffers)) {
    launch.textures.emplace(declared.handle, declared.texture);
    handles[{declared.kind, declared.name}] = bytes_of(std::array{std::uint64_t{declared.handle}});
  }
  launch.parameters = pack_arguments(file, named, attributes.parameters, handles);
  check_argument_types(file, cubin.symbols()[kernel].name);
  blaming(code_entry(file), [&] { linker.link(launch); });

  for (Allocation& variable : launch.allocations) {
    const auto symbol = std::ranges::find(named, variable.address, &Buffer::address);
    variable.dumped = symbol != named.end();
    if (variable.dumped) variable.name = symbol->name;
  }
  for (const Buffer& buffer : buffers) {
    launch.allocations.push_back({buffer.name, buffer.address, allocate_zeroed(buffer.bytes())});
    buffer.fill(launch.allocations.back().bytes, folder);
  }
  std::ranges::sort(launch.allocations, {}, &Allocation::address);
  return launch;
}

}  // namespace smsim
