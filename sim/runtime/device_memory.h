// All memory that kernels can reach. Throws Failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "traces/launch/launch.h"

namespace smsim::runtime {

// A graph's memory and a mapped range are on the device too, but other calls free them.
enum class Place : std::uint8_t { kDevice, kGraph, kMapped, kPinned, kManaged, kRegistered, kVariable };

// Bytes in use, now and at the most.
struct Usage {
  std::uint64_t now = 0;
  std::uint64_t most = 0;
};

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
inline void* pointer_to(std::uint64_t address) { return reinterpret_cast<void*>(address); }

// Addresses are the same in every run, since cycles depend on them. The host faults on device memory, as it does with a
// GPU; for the other places, it has the bytes at their own address.
class DeviceMemory {
 public:
  struct Buffer : Mapping {
    bool on_host() const { return place == Place::kPinned || place == Place::kRegistered; }

    Place place = Place::kDevice;
    unsigned flags = 0;
    std::shared_ptr<Usage> pool{};
  };

  // With `exact`, kernels reach only the bytes that were asked for. Otherwise they reach whole pages, as on a GPU.
  explicit DeviceMemory(bool exact);

  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t used() const { return used_; }

  Buffer& allocate(Place place, std::uint64_t bytes, std::string name, std::shared_ptr<Usage> pool = {});
  Buffer& adopt(void* memory, std::uint64_t bytes);
  void release(std::uint64_t address);
  // All but what modules, graphs, pools and reservations own.
  void release_all();

  // Addresses with no memory behind them, and a range of the host's in which to map some.
  const Mapping& reserve(std::uint64_t bytes, std::uint64_t alignment);
  void free_reservation(std::uint64_t address);
  // Makes `open`, which lie in `reservation`, the only parts of it that can be reached.
  void expose(const Mapping& reservation, const std::vector<Mapping>& open);

  // The buffer that holds `address`, if any.
  const Buffer* find(std::uint64_t address) const;
  // The host's copy of bytes that lie either in one buffer or in the program's own memory.
  std::byte* bytes_at(std::uint64_t address, std::uint64_t bytes) const;
  // What a kernel may touch, ascending.
  std::vector<Buffer> reachable() const;

 private:
  struct Pages : Buffer {
    std::uint64_t taken = 0;
    int buffers = 0;
  };

  std::uint64_t vacant(std::uint64_t bytes, std::uint64_t alignment) const;
  Pages& add_pages(Place place, std::uint64_t bytes, const std::string& name);
  bool in_arena(std::uint64_t address) const;

  bool exact_;
  std::uint64_t arena_;
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::map<std::uint64_t, Pages> pages_;
  std::map<std::uint64_t, Buffer> buffers_;
  std::map<Place, std::uint64_t> shared_page_;  // where the next small buffer goes
};

}  // namespace smsim::runtime
