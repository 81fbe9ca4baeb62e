#include "traces/capture/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "traces/capture/reach.h"
#include "traces/launch/host_memory.h"
#include "traces/sass/attributes.h"
#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim::capture {
namespace {

std::map<std::string, std::uint64_t> variable_addresses(const std::vector<Region>& regions) {
  std::map<std::string, std::uint64_t> addresses;
  for (const Region& region : regions) {
    if (region.place == Place::kVariable) addresses[region.symbol] = region.address;
  }
  return addresses;
}

bool fits(Dim3 shape, Dim3 most) { return shape.x <= most.x && shape.y <= most.y && shape.z <= most.z; }

void set_shape(const Record& record, const sass::Attributes& attributes, Kernel& kernel) {
  kernel.block = record.block;
  kernel.cluster = attributes.required_cluster ? attributes.required_cluster : record.cluster;
  const Dim3 cluster = kernel.cluster.value_or(Dim3{});
  const Dim3 unit = attributes.grid_counts_clusters ? cluster : Dim3{};
  if (!fits(record.block, kLargestBlock) || record.block.count() > kMostThreads || !fits(cluster, kLargestBlock) ||
      cluster.count() > kMostClusterBlocks || record.dynamic_shared > kMostSharedBytes ||
      !fits(record.grid, {kLargestGrid.x / unit.x, kLargestGrid.y / unit.y, kLargestGrid.z / unit.z}))
    throw InputError("its record is damaged: no GPU takes a launch of that shape");
  kernel.grid = {record.grid.x * unit.x, record.grid.y * unit.y, record.grid.z * unit.z};
  kernel.dynamic_shared = record.dynamic_shared;
  kernel.cooperative = record.cooperative;
  kernel.carve_out = record.carve_out;
  kernel.first_launch = record.index == 0;
}

std::uint64_t count_differences(std::string_view one, std::string_view other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), std::uint64_t{0}, std::plus{},
                               std::not_equal_to{});
}

}  // namespace

CapturedCode::CapturedCode(const Folder& folder, const Record& record, const std::vector<Region>& regions)
    : cubin(folder.load(record.cubin), fmt::format("the cubin of launch {}", record.index)),
      kernel(cubin.find_symbol(record.kernel, sass::Symbol::Kind::kKernel)),
      linker(cubin, kernel, variable_addresses(regions)) {}

std::uint32_t CapturedCode::symbol_of(const Region& variable) const {
  return cubin.find_symbol(variable.symbol, sass::Symbol::Kind::kVariable);
}

bool CapturedCode::fill(const Folder& folder, const Region& variable) {
  const std::uint32_t symbol = symbol_of(variable);
  const std::span<std::byte> contents = linker.contents(symbol);
  if (contents.size() != variable.bytes)
    cubin.damaged(fmt::format("`{}` had another size on the GPU", variable.symbol));
  const std::string initial = content_hash(bytes_of(contents));
  folder.fill(variable, contents);
  linker.relink_functions(symbol);
  return content_hash(bytes_of(contents)) != initial;
}

Replay::Replay(const Folder& folder, Record record)
    : folder_(&folder), record_(std::move(record)), regions_(folder.regions(record_)) {
  CapturedCode code(folder, record_, regions_);
  const sass::Attributes attributes = sass::read_attributes(code.cubin, code.kernel);
  set_shape(record_, attributes, launch_.kernel);
  launch_.parameter_offset = attributes.parameter_offset;
  const auto parameters = std::as_bytes(std::span(record_.parameters));
  launch_.parameters.assign(parameters.begin(), parameters.end());
  for (const Region& region : regions_) {
    if (region.place != Place::kVariable) continue;
    code.fill(folder, region);
    variables_[region.address] = bytes_of(code.linker.contents(code.symbol_of(region)));
  }
  code.linker.link(launch_);
  std::vector<std::string_view> roots{record_.parameters};
  for (const auto& variable : variables_) roots.emplace_back(variable.second);
  for (auto& [index, bytes] : load_reachable(folder, regions_, roots))
    launch_.allocations.push_back({regions_[index].name(), regions_[index].address, std::move(bytes)});
  std::ranges::sort(launch_.allocations, {}, &Allocation::address);
}

bool Replay::load_the_rest() {
  std::vector<const Region*> rest;
  std::uint64_t size = 0;
  for (const Region& region : regions_) {
    size += region.bytes;
    if (region.place != Place::kVariable &&
        !std::ranges::binary_search(launch_.allocations, region.address, {}, &Allocation::address))
      rest.push_back(&region);
  }
  check_fits_host(size);
  for (const Region* region : rest) {
    launch_.allocations.push_back({region->name(), region->address, allocate_zeroed(region->bytes)});
    folder_->fill(*region, launch_.allocations.back().bytes);
  }
  std::ranges::sort(launch_.allocations, {}, &Allocation::address);
  return !rest.empty();
}

void Replay::compare(const Region& region, std::string_view found, Check& check) const {
  const auto variable = variables_.find(region.address);
  for (std::size_t index = 0; index < region.before.size(); ++index) {
    const std::string_view chunk = found.substr(index * kChunkBytes, kChunkBytes);
    const auto written = region.written.find(index);
    const bool kept = written == region.written.end();
    if (kept && content_hash(chunk) == region.before[index]) continue;
    const std::string before = variable != variables_.end() ? variable->second.substr(index * kChunkBytes, kChunkBytes)
                                                            : folder_->chunk(region, index, region.before[index]);
    const std::string after = kept ? before : folder_->chunk(region, index, written->second);
    check.changed_bytes += count_differences(before, after);
    if (chunk == after) continue;
    if (check.differing_bytes == 0) {
      const std::uint64_t offset = index * kChunkBytes + (std::ranges::mismatch(chunk, after).in1 - chunk.begin());
      check.first_difference = fmt::format("byte {} of {}", offset, region.name());
    }
    check.differing_bytes += count_differences(chunk, after);
  }
}

Check Replay::check() const {
  Check check;
  check.known = record_.gpu_error.empty();
  if (!check.known) return check;
  for (const Region& region : regions_) {
    const auto allocation = std::ranges::lower_bound(launch_.allocations, region.address, {}, &Allocation::address);
    const bool held = allocation != launch_.allocations.end() && allocation->address == region.address;
    if (held) compare(region, bytes_of(allocation->bytes), check);
  }
  return check;
}

std::vector<std::string> Replay::unmodelled() const {
  const auto uses = [&](Place place) {
    return std::ranges::any_of(regions_, [&](const Region& region) {
      return region.place == place && (!region.written.empty() || points_into(record_.parameters, region));
    });
  };
  std::vector<std::string> found;
  if (uses(Place::kCompressible)) found.emplace_back("compressible memory");
  return found;
}

}  // namespace smsim::capture
