#include "validate/runner/device_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "traces/launch/arguments.h"
#include "traces/launch/host_memory.h"
#include "traces/support/files.h"
#include "validate/runner/device_tensor_map.h"
#include "validate/runner/fixed_addresses.h"

namespace smsim::validate {
namespace {

// CUfunction_attribute.
constexpr int kMostDynamicShared = 8;
constexpr int kPreferredCarveOut = 9;
constexpr int kLargeClustersAllowed = 14;
constexpr std::uint64_t kPortableClusterBlocks = 8;

struct LaunchAttribute {
  enum Id : std::uint64_t { kCooperative = 2, kClusterShape = 4 };

  Id id;
  std::array<std::uint32_t, 16> value;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared;
  Handle stream;
  const LaunchAttribute* attributes;
  std::size_t attribute_count;
};

int architecture_of(const Driver& driver) {
  return static_cast<int>(10 * driver.device().at("compute_major") + driver.device().at("compute_minor"));
}

}  // namespace

DeviceLaunch::DeviceLaunch(const Driver& driver, const std::filesystem::path& path)
    : driver_(driver),
      source_(path, architecture_of(driver)),
      resources_(driver),
      textures_(driver),
      module_(resources_.load_module(source_.cubin.image().data())),
      function_(driver.get("cuModuleGetFunction", module_, source_.cubin.symbols()[source_.kernel].name.c_str())) {
  const Kernel& shape = source_.shape;
  if (shape.dynamic_shared > 0) driver.call("cuFuncSetAttribute", function_, kMostDynamicShared, shape.dynamic_shared);
  if (shape.carve_out) driver.call("cuFuncSetAttribute", function_, kPreferredCarveOut, *shape.carve_out);
  if (shape.cluster.value_or(Dim3{}).count() > kPortableClusterBlocks)
    driver.call("cuFuncSetAttribute", function_, kLargeClustersAllowed, 1);
  place_buffers();
  place_symbols();
  pack_parameters();
}

// As far apart as they are in the simulator, since that decides which cache sets and channels they share.
void DeviceLaunch::place_buffers() {
  std::vector<Buffer> fixed;
  std::vector<Buffer> free;
  for (const Buffer& buffer : source_.buffers) (buffer.is_fixed() ? fixed : free).push_back(buffer);
  map_at_addresses(driver_, resources_, fixed);
  for (const Buffer& buffer : fixed) add(buffer, buffer.address);
  if (free.empty()) return;
  const std::uint64_t first = free.front().address;
  const std::uint64_t size = round_up_to_page(free.back().address + free.back().bytes() - first);
  const DeviceAddress base = round_up_to_page(resources_.allocate(size + kPageBytes));
  for (const Buffer& buffer : free) add(buffer, base + buffer.address - first);
}

void DeviceLaunch::place_symbols() {
  for (const toml::table* table : tables_of(source_.file, "symbol")) {
    const Buffer symbol(*table);
    const std::uint32_t variable = toml_file::blaming(
        *table, [&] { return source_.cubin.find_symbol(symbol.name, sass::Symbol::Kind::kVariable); });
    std::size_t size = 0;
    const auto address = driver_.get<DeviceAddress>("cuModuleGetGlobal_v2", &size, module_,
                                                    source_.cubin.symbols()[variable].name.c_str());
    if (symbol.bytes() > size) toml_file::fail(*table, fmt::format("`{}` has only {} bytes", symbol.name, size));
    add(symbol, address);
  }
}

void DeviceLaunch::add(Buffer buffer, DeviceAddress address) {
  buffer.address = address;
  std::string initial(buffer.bytes(), '\0');
  buffer.fill(std::as_writable_bytes(std::span(initial)), source_.folder);
  memory_.push_back({std::move(buffer), std::move(initial)});
}

void DeviceLaunch::pack_parameters() {
  std::vector<Buffer> named;
  for (const Memory& memory : memory_) named.push_back(memory.buffer);
  DriverObjects objects;
  for (const DeclaredTexture& declared : read_textures(source_.file, named))
    objects[{declared.kind, declared.name}] = bytes_of(std::array{textures_.create(declared)});
  // The simulator's own encoding comes first, since it names the line of a mistake and the driver does not.
  pack_arguments(source_.file, named, source_.attributes.parameters, objects);
  const auto buffer_of = [&](const toml::table& table) -> const Buffer& {
    return *std::ranges::find(named, table["buffer"].ref<std::string>(), &Buffer::name);
  };
  for (const toml::table* table : tables_of(source_.file, "tensor_map")) {
    objects[{"tensor_map", (*table)["name"].ref<std::string>()}] = make_tensor_map(driver_, *table, buffer_of(*table));
  }
  parameters_ = pack_arguments(source_.file, named, source_.attributes.parameters, objects);
}

void DeviceLaunch::reset() const {
  for (const Memory& memory : memory_)
    driver_.call("cuMemcpyHtoD_v2", memory.buffer.address, memory.initial.data(), memory.initial.size());
  textures_.fill_arrays();
  driver_.call("cuCtxSynchronize");
}

void DeviceLaunch::start() const {
  const Kernel& shape = source_.shape;
  const Dim3 cluster = shape.cluster.value_or(Dim3{});
  std::vector<LaunchAttribute> attributes;
  if (shape.cooperative) attributes.push_back({LaunchAttribute::kCooperative, {1}});
  if (source_.file.contains("cluster"))
    attributes.push_back({LaunchAttribute::kClusterShape, {cluster.x, cluster.y, cluster.z}});
  const Dim3 unit = source_.attributes.grid_counts_clusters ? cluster : Dim3{};
  const LaunchConfig config{{shape.grid.x / unit.x, shape.grid.y / unit.y, shape.grid.z / unit.z},
                            shape.block,
                            shape.dynamic_shared,
                            nullptr,
                            attributes.data(),
                            attributes.size()};
  std::vector<const std::byte*> arguments;
  for (const sass::ParameterSlot& slot : source_.attributes.parameters)
    arguments.push_back(parameters_.data() + slot.offset);
  driver_.call("cuLaunchKernelEx", &config, function_, arguments.data(), Handle{});
}

std::string DeviceLaunch::read(const Memory& memory) const {
  textures_.read_surfaces();
  std::string bytes(memory.initial.size(), '\0');
  driver_.call("cuMemcpyDtoH_v2", bytes.data(), memory.buffer.address, bytes.size());
  return bytes;
}

}  // namespace smsim::validate
