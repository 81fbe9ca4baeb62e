#include "traces/exec/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/container/static_vector.hpp>

namespace smsim::exec {
namespace {

constexpr std::uint64_t kWordMask = ~std::uint64_t{3};

using Offsets = StreamWriter::Offsets;

// What all lanes add to their base register.
std::uint64_t shared_part(const Warp& warp, const AddressOperand& operand) {
  const Word high = operand.wide_uniform ? warp.scalar(operand.uniform + 1) : 0;
  return join(warp.scalar(operand.uniform), high) + operand.offset;
}

// The opcodes for shared and local memory reach only their own block or thread, and take 24 bits of the address.
std::uint64_t own_address(const Warp& warp, Window window, std::uint64_t address) {
  return address % kWindowBytes + (window == Window::kShared ? std::uint64_t{warp.block->rank} * kWindowBytes : 0);
}

void grow_stack(Warp& warp, std::uint32_t lowest) {
  const std::size_t added = warp.stack.reach(lowest);
  if (added != 0 && (warp.device->stack_bytes += added) > limit(Limit::kLocalMemory))
    throw Fault("the resident threads need more local memory than " + limit_in_words(Limit::kLocalMemory));
}

std::byte* local_bytes_at(Warp& warp, std::uint32_t address, std::uint64_t size, int lane) {
  if (address < kStackTop - Stack::kMostBytes || address >= kStackTop) {
    throw Fault(fmt::format("out-of-bounds access of {} bytes at local address {:#x}: the stack has {} KiB below {:#x}",
                            size, address, Stack::kMostBytes >> 10, kStackTop));
  }
  grow_stack(warp, address);
  return warp.stack.data() + Stack::offset(address, lane);
}

std::byte* bytes_at(Warp& warp, Window window, std::uint64_t address, std::uint64_t size, int lane, Intent intent) {
  if (window == Window::kGlobal) return warp.device->global.at(address, size, intent == Intent::kWrite);
  if (window == Window::kShared) return shared_bytes_at(warp, address, size);
  return local_bytes_at(warp, address % kWindowBytes, size, lane);
}

// An access as its first lane's address and the other lanes' distances from it.
struct Spread {
  std::uint64_t base = 0;
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  Word low_bits = 0;  // of any lane's address
};

// False if a lane is far from the first.
bool find_spread(const Warp& warp, const AddressOperand& operand, LaneMask lanes, Spread& spread,
                 Offsets& __restrict offsets) {
  const int first = std::countr_zero(lanes);
  const Words& low = warp[operand.base];
  const Words& high = warp[operand.wide_base ? operand.base + 1 : kZeroRow];
  const Word first_low = low[first];
  const Word first_high = high[first];
  const bool wide = operand.wide_base || operand.wide_uniform;

  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  std::int32_t low_bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto offset = static_cast<std::int32_t>((low[lane] - first_low) & -Word{has_lane(lanes, lane)});
    offsets[lane] = offset;
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
    low_bits |= offset;
  }
  spread = {join(first_low, first_high) + shared_part(warp, operand), lowest, highest, 0};
  spread.low_bits = low_word(spread.base) | static_cast<Word>(low_bits);
  constexpr std::int32_t kNearby = StreamWriter::kNearby;
  if (lowest <= -kNearby || highest >= kNearby || operand.shift != 0) return false;
  if (!wide) return true;
  const bool carries = (std::int64_t{first_low} + lowest) < 0 || (std::int64_t{first_low} + highest) >> 32 != 0;
  return !carries && (lanes & lanes_where([&](int lane) { return high[lane] != first_high; })) == 0;
}

// Where the first lane's bytes are, if all lanes' lie in `bytes`, which start at `address`.
std::byte* within(std::span<std::byte> bytes, std::uint64_t address, const Spread& spread, std::uint64_t size) {
  const std::uint64_t offset = spread.base - address;
  const bool inside =
      offset + spread.lowest < bytes.size() && offset < bytes.size() && offset + spread.highest + size <= bytes.size();
  return inside ? bytes.data() + offset : nullptr;
}

bool find_nearby(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
                 Nearby& nearby) {
  Spread spread;
  if (!find_spread(warp, operand, lanes, spread, nearby.offsets) || (spread.low_bits & (size - 1)) != 0) return false;
  if (window == Window::kGeneric) {
    window = window_of(spread.base);
    if (window != Window::kGlobal) spread.base = low_word(spread.base);
  } else if (window != Window::kGlobal) {
    spread.base = own_address(warp, window, spread.base);
  }
  if (window == Window::kGlobal) {
    const GlobalMemory::Region& region = warp.device->global.near(spread.base);
    if (!region.writable && intent == Intent::kWrite) return false;
    nearby.first = within(region.bytes, region.address, spread, size);
  } else if (window == Window::kShared) {
    nearby.first = within(warp.block->shared, own_address(warp, window, 0), spread, size);
  } else {
    const std::uint64_t lowest = spread.base + spread.lowest;
    const bool held =
        lowest < kStackTop && spread.base + spread.highest < kStackTop && warp.stack.reaches(low_word(lowest));
    nearby.first = held ? warp.stack.data() : nullptr;
  }
  if (nearby.first == nullptr) return false;
  nearby.stride = warp.stream.access(static_cast<Space>(window), size, lanes, spread.base, nearby.offsets);
  nearby.window = window;
  nearby.address = spread.base;
  if (window != Window::kLocal) return true;
  nearby.stride = StreamWriter::kNoStride;
  for (int lane = 0; lane < kLanes; ++lane) {
    nearby.offsets[lane] = static_cast<std::int32_t>(Stack::offset(low_word(spread.base) + nearby.offsets[lane], lane));
  }
  return true;
}

void point_at(const Nearby& nearby, LaneMask lanes, Located& located) {
  std::byte* const first = nearby.first;
  const std::uint64_t address = nearby.address;
  for (int lane = 0; lane < kLanes; ++lane) {
    located.bytes[lane] = first + nearby.offsets[lane];
    located.addresses[lane] = address + nearby.offsets[lane];
  }
  located.global = nearby.window == Window::kGlobal ? lanes : 0;
  located.shared = nearby.window == Window::kShared ? lanes : 0;
}

const auto kFindNearby = vectorized<find_nearby>();
const auto kPointAt = vectorized<point_at>();

void locate_in_space(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located) {
  const auto point = [&](int lane) {
    const std::uint64_t address = located.addresses[lane];
    try {
      if ((address & (size - 1)) != 0) {
        constexpr std::array kNames{"global", "shared", "local"};
        throw Fault(fmt::format("misaligned access of {} bytes at {} address {:#x}", size,
                                kNames[static_cast<int>(window)], address));
      }
      located.bytes[lane] = bytes_at(warp, window, address, size, lane, intent);
    } catch (const Fault& fault) {
      throw Fault(fmt::format("lane {}: {}", lane, fault.what()));
    }
  };
  if (window == Window::kLocal) for_each_bit(lanes, point);  // once first, since the stack moves as it grows
  for_each_bit(lanes, point);
  warp.stream.access(static_cast<Space>(window), size, lanes, located.addresses);
}

// Calls `visit` with the counts, the lanes and the two kinds of note for each space that is awaited.
template <class Visit>
void for_each_awaited_space(Warp& warp, const Located& located, Visit visit) {
  Device& device = *warp.device;
  if (device.awaited[static_cast<int>(Space::kGlobal)]) {
    visit(device.signals, located.global, NoteKind::kGlobalSignal, NoteKind::kGlobalWait);
  }
  if (device.awaited[static_cast<int>(Space::kShared)]) {
    const LaneMask own =
        lanes_where([&](int lane) { return located.addresses[lane] / kWindowBytes == warp.block->rank; });
    visit(warp.block->signals, located.shared & own, NoteKind::kSharedSignal, NoteKind::kSharedWait);
  }
}

using NoteWords = boost::container::static_vector<std::uint64_t, std::size_t{2} * kLanes>;

}  // namespace

Addresses addresses_of(const Warp& warp, const AddressOperand& operand) {
  const Words& low = warp[operand.base];
  const Words& high = warp[operand.wide_base ? operand.base + 1 : kZeroRow];
  const std::uint64_t offset = shared_part(warp, operand);
  if (operand.wide_base || operand.wide_uniform) {
    return per_lane([&](int lane) { return join(low[lane], high[lane]) + offset; });
  }
  return per_lane([&](int lane) { return std::uint64_t{(low[lane] << operand.shift) + low_word(offset)}; });
}

bool locate_nearby(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
                   Nearby& nearby) {
  return kFindNearby(warp, window, operand, size, lanes, intent, nearby);
}

void locate(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
            Located& located) {
  if (Nearby nearby; locate_nearby(warp, window, operand, size, lanes, intent, nearby))
    return kPointAt(nearby, lanes, located);
  located.addresses = addresses_of(warp, operand);
  if (window == Window::kShared || window == Window::kLocal) {
    for (std::uint64_t& address : located.addresses) address = own_address(warp, window, address);
  }
  locate(warp, window, size, lanes, intent, located);
}

void locate(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located) {
  std::array<LaneMask, 3> lanes_in{};
  for_each_bit(lanes, [&](int lane) {
    std::uint64_t& address = located.addresses[lane];
    const Window own = window == Window::kGeneric ? window_of(address) : window;
    lanes_in[static_cast<int>(own)] |= kLaneBits[lane];
    if (own != Window::kGlobal) address = low_word(address);
  });
  for (const Window own : {Window::kGlobal, Window::kShared, Window::kLocal}) {
    locate_in_space(warp, own, size, lanes_in[static_cast<int>(own)], intent, located);
  }
  for_each_bit(~lanes, [&](int lane) { located.bytes[lane] = located.bytes[std::countr_zero(lanes)]; });
  located.global = lanes_in[static_cast<int>(Window::kGlobal)];
  located.shared = lanes_in[static_cast<int>(Window::kShared)];
}

std::byte* shared_bytes_at(Warp& warp, std::uint64_t address, std::uint64_t size) {
  std::vector<Block>& blocks = warp.block->cluster->blocks;
  const std::uint64_t rank = address / kWindowBytes;
  const std::uint64_t offset = address % kWindowBytes;
  const std::size_t held = warp.block->shared.size();
  if (rank >= blocks.size() || size > held || offset > held - size) {
    throw Fault(
        fmt::format("out-of-bounds access of {} bytes at shared address {:#x}: a block's memory ends at {:#x}, with {} "
                    "bytes of dynamic shared memory",
                    size, address, held, warp.device->launch.kernel.dynamic_shared));
  }
  return blocks[rank].shared.data() + offset;
}

const std::byte* generic_bytes_at(Warp& warp, std::uint64_t address, std::uint64_t size, int lane) {
  const Window window = window_of(address);
  return bytes_at(warp, window, window == Window::kGlobal ? address : low_word(address), size, lane, Intent::kRead);
}

Window window_of(std::uint64_t address) {
  if (high_word(address) == high_word(kSharedWindow)) return Window::kShared;
  return address - kLocalWindow < kWindowBytes ? Window::kLocal : Window::kGlobal;
}

void note_waits(Warp& warp, const Located& located) {
  if (const LaneMask lanes = located.global | located.shared) {
    warp.poll = {warp.index, located.addresses[std::countr_zero(lanes)]};
  }
  for_each_awaited_space(warp, located, [&](SignalCounts& counts, LaneMask lanes, NoteKind, NoteKind kind) {
    NoteWords words;
    for_each_bit(lanes, [&](int lane) {
      const auto signals = counts.find(located.addresses[lane] & kWordMask);
      if (signals == counts.end() || (!words.empty() && words[words.size() - 2] == signals->first)) return;
      words.insert(words.end(), {signals->first, signals->second});
    });
    if (!words.empty()) warp.stream.note(kind, {words.data(), words.size()});
  });
}

void note_signals(Warp& warp, const Located& located, LaneMask lanes) {
  for_each_awaited_space(warp, located, [&](SignalCounts& counts, LaneMask inside, NoteKind kind, NoteKind) {
    NoteWords words;
    for_each_bit(lanes & inside, [&](int lane) {
      words.push_back(located.addresses[lane] & kWordMask);
      ++counts[words.back()];
    });
    if (!words.empty()) warp.stream.note(kind, {words.data(), words.size()});
  });
}

}  // namespace smsim::exec
