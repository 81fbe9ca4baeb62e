#include "sim/runtime/device_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "sim/runtime/failure.h"
#include "traces/launch/host_memory.h"
#include "traces/support/limits.h"

namespace smsim::runtime {
namespace {

constexpr std::uint64_t kArenaAddress = 0x2000'0000'0000;  // far from the heap, the libraries and the sanitizers
constexpr std::uint64_t kArenaBytes = std::uint64_t{1} << 40;
constexpr std::uint64_t kAlignment = 512;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::uint64_t reserve_arena() {
  void* arena = mmap(pointer_to(kArenaAddress), kArenaBytes, PROT_NONE, kAnonymous, -1, 0);
  if (arena == MAP_FAILED)
    throw Failure{cudaErrorMemoryAllocation, "cannot reserve 1 TiB of addresses for the GPU; lift `ulimit -v`"};
  return address_of(arena);
}

bool hidden_from_host(Place place) { return place == Place::kDevice || place == Place::kGraph; }

// The entry that holds `address`, or the end.
template <class Map>
auto holder(Map& map, std::uint64_t address) {
  auto next = map.upper_bound(address);
  if (next == map.begin()) return map.end();
  --next;
  return address - next->first < next->second.bytes.size() ? next : map.end();
}

}  // namespace

DeviceMemory::DeviceMemory(bool exact)
    : exact_(exact),
      arena_(reserve_arena()),
      capacity_(std::min<std::uint64_t>(limit(Limit::kMemory), kArenaBytes / 2)) {}

bool DeviceMemory::in_arena(std::uint64_t address) const { return address - arena_ < kArenaBytes; }

std::uint64_t DeviceMemory::vacant(std::uint64_t bytes, std::uint64_t alignment) const {
  require(bytes < kArenaBytes && alignment < kArenaBytes, cudaErrorMemoryAllocation);
  const auto aligned = [&](std::uint64_t address) { return (address + alignment - 1) / alignment * alignment; };
  std::uint64_t address = aligned(arena_);
  for (auto next = pages_.begin(); next != pages_.end() && next->first < address + bytes; ++next)
    address = aligned(next->first + next->second.bytes.size());
  require(in_arena(address + bytes), cudaErrorMemoryAllocation);
  return address;
}

DeviceMemory::Pages& DeviceMemory::add_pages(Place place, std::uint64_t bytes, const std::string& name) {
  const std::uint64_t address = vacant(bytes, kPageBytes);
  require(bytes <= capacity_ - used_, cudaErrorMemoryAllocation);
  const bool hidden = hidden_from_host(place);
  void* memory = mmap(hidden ? nullptr : pointer_to(address), bytes, PROT_READ | PROT_WRITE,
                      kAnonymous | (hidden ? 0 : MAP_FIXED), -1, 0);
  require(memory != MAP_FAILED, cudaErrorMemoryAllocation);
  if (bytes > kPageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
  used_ += bytes;
  return pages_[address] = {
             {{"the pages that start with " + name, address, {static_cast<std::byte*>(memory), bytes}}, place}};
}

DeviceMemory::Buffer& DeviceMemory::allocate(Place place, std::uint64_t bytes, std::string name,
                                             std::shared_ptr<Usage> pool) {
  require(bytes <= capacity_, cudaErrorMemoryAllocation);
  // A gap keeps an overrun from ending in the next buffer unseen.
  const std::uint64_t room = (bytes + kAlignment - 1) / kAlignment * kAlignment + (exact_ ? kAlignment : 0);
  const bool small = room <= kPageBytes / 2;
  const auto open = pages_.find(shared_page_[place]);
  const bool fits = small && open != pages_.end() && open->second.taken + room <= kPageBytes;
  Pages& pages = fits ? open->second : add_pages(place, round_up_to_page(room), name);
  if (small) shared_page_[place] = pages.address;
  const std::uint64_t offset = std::exchange(pages.taken, pages.taken + room);
  ++pages.buffers;
  if (pool) pool->most = std::max(pool->most, pool->now += bytes);
  return buffers_[pages.address + offset] = {
             {std::move(name), pages.address + offset, pages.bytes.subspan(offset, bytes)}, place, 0, std::move(pool)};
}

DeviceMemory::Buffer& DeviceMemory::adopt(void* memory, std::uint64_t bytes) {
  const std::uint64_t address = address_of(memory);
  require(memory != nullptr && bytes != 0 && !in_arena(address));
  const auto next = buffers_.lower_bound(address);
  require(find(address) == nullptr && (next == buffers_.end() || next->first - address >= bytes),
          cudaErrorHostMemoryAlreadyRegistered);
  return buffers_[address] = {{"registered host memory", address, {static_cast<std::byte*>(memory), bytes}},
                              Place::kRegistered};
}

void DeviceMemory::release(std::uint64_t address) {
  const auto freed = buffers_.extract(address);
  require(!freed.empty());
  if (freed.mapped().pool) freed.mapped().pool->now -= freed.mapped().bytes.size();
  const auto found = holder(pages_, address);
  if (found == pages_.end() || --found->second.buffers > 0) return;
  const Pages& pages = found->second;
  if (hidden_from_host(pages.place)) {
    munmap(pages.bytes.data(), pages.bytes.size());
  } else {
    mmap(pages.bytes.data(), pages.bytes.size(), PROT_NONE, kAnonymous | MAP_FIXED, -1, 0);
  }
  used_ -= pages.bytes.size();
  if (shared_page_[pages.place] == pages.address) shared_page_.erase(pages.place);
  pages_.erase(found);
}

void DeviceMemory::release_all() {
  for (auto next = buffers_.begin(); next != buffers_.end();) {
    const Buffer& buffer = (next++)->second;
    if (buffer.place != Place::kVariable && buffer.place != Place::kMapped && !buffer.pool) release(buffer.address);
  }
}

const Mapping& DeviceMemory::reserve(std::uint64_t bytes, std::uint64_t alignment) {
  const std::uint64_t address = vacant(bytes, std::max(alignment, kPageBytes));
  void* memory = mmap(nullptr, bytes, PROT_NONE, kAnonymous, -1, 0);
  require(memory != MAP_FAILED, cudaErrorMemoryAllocation);
  return pages_[address] = {
             {{"reserved addresses", address, {static_cast<std::byte*>(memory), bytes}}, Place::kMapped}};
}

void DeviceMemory::free_reservation(std::uint64_t address) {
  const std::span<std::byte> bytes = pages_.at(address).bytes;
  munmap(bytes.data(), bytes.size());
  pages_.erase(address);
}

void DeviceMemory::expose(const Mapping& reservation, const std::vector<Mapping>& open) {
  buffers_.erase(buffers_.lower_bound(reservation.address),
                 buffers_.lower_bound(reservation.address + reservation.bytes.size()));
  for (const Mapping& part : open) buffers_[part.address] = {part, Place::kMapped};
}

const DeviceMemory::Buffer* DeviceMemory::find(std::uint64_t address) const {
  const auto found = holder(buffers_, address);
  return found == buffers_.end() ? nullptr : &found->second;
}

std::byte* DeviceMemory::bytes_at(std::uint64_t address, std::uint64_t bytes) const {
  require(address != 0);
  if (!in_arena(address)) return static_cast<std::byte*>(pointer_to(address));
  const Buffer& buffer = given(find(address));
  require(bytes <= buffer.bytes.size() - (address - buffer.address));
  return buffer.bytes.data() + (address - buffer.address);
}

std::vector<DeviceMemory::Buffer> DeviceMemory::reachable() const {
  const auto by_pages = [&](Place place) {
    return !exact_ && place != Place::kRegistered && place != Place::kVariable && place != Place::kMapped;
  };
  std::vector<Buffer> all;
  for (const auto& [address, buffer] : buffers_) {
    if (!by_pages(buffer.place)) all.push_back(buffer);
  }
  for (const auto& [address, pages] : pages_) {
    if (by_pages(pages.place)) all.push_back(pages);
  }
  std::ranges::sort(all, {}, &Buffer::address);
  return all;
}

}  // namespace smsim::runtime
