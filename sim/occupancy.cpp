#include "sim/occupancy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

std::int64_t round_up(std::int64_t value, std::int64_t granule) { return (value + granule - 1) / granule * granule; }

struct Resource {
  const char* name;
  std::int64_t needed;  // by a block
  std::int64_t available;
  const char* unit;

  int blocks() const {
    return static_cast<int>(std::min<std::int64_t>(available / std::max<std::int64_t>(needed, 1), 1 << 20));
  }
};

// The smallest that has so many bytes, or else the largest.
std::int64_t carve_out_for(std::int64_t bytes, const SmConfig& sm) {
  std::int64_t chosen = std::ranges::max(sm.carve_outs_kib);
  for (const std::int64_t kib : sm.carve_outs_kib) {
    if (kib * 1024 >= bytes) chosen = std::min(chosen, kib);
  }
  return chosen * 1024;
}

}  // namespace

Occupancy occupancy_of(const Kernel& kernel, const SmConfig& sm) {
  const std::int64_t warps = kernel.warps_per_block();
  const std::int64_t warp_registers =
      round_up(std::max<std::int64_t>(kernel.registers, 1) * kLanes, sm.register_granule);
  // A warp's registers lie in one sub-core.
  const std::int64_t register_warps = sm.registers / sm.sub_cores / warp_registers;
  const std::int64_t shared =
      round_up(std::int64_t{kernel.static_shared} + kernel.dynamic_shared + sm.shared_reserved, sm.shared_granule);
  // As in cuda_occupancy.h, a preference holds as long as one block fits.
  const std::int64_t largest = std::int64_t{1024} * std::ranges::max(sm.carve_outs_kib);
  const std::int64_t allowed = carve_out_for(std::max(shared, largest * kernel.carve_out.value_or(100) / 100), sm);
  const std::array limits{
      Resource{"warps", warps, sm.warps, "warps"}, Resource{"blocks", 1, sm.blocks, "blocks"},
      Resource{"registers", warps * warp_registers, register_warps * sm.sub_cores * warp_registers, "registers"},
      Resource{"shared memory", shared, allowed, "bytes of shared memory"},
      Resource{"barriers", kernel.barriers, sm.barriers, "barriers"}};
  const Resource& least = *std::ranges::min_element(limits, {}, &Resource::blocks);
  if (least.blocks() == 0) {
    throw InputError(fmt::format("kernel {}: a block needs {} {}, and an SM of this GPU can give it {}",
                                 short_name(kernel.program.name), least.needed, least.unit, least.available));
  }
  const int roomy = shared == sm.shared_reserved ? 2 * sm.headroom * limits[0].blocks() : sm.headroom * least.blocks();
  const std::int64_t wanted = std::max(shared * least.blocks(), std::min(shared * std::min(roomy, sm.blocks),
                                                                         std::int64_t{1024} * sm.headroom_limit_kib));
  const std::int64_t carve_out = kernel.carve_out ? allowed : carve_out_for(wanted, sm);
  const int places =
      std::min({sm.blocks, limits[4].blocks(), shared == 0 ? sm.blocks : static_cast<int>(carve_out / shared)});
  return {least.blocks(), least.name, places,
          static_cast<int>(std::min<std::int64_t>(register_warps, sm.warps_per_sub_core())),
          static_cast<int>(carve_out)};
}

}  // namespace smsim
