#include "traces/exec/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/container/static_vector.hpp>

namespace smsim::exec {
namespace {

constexpr std::size_t kMostStackBytes = std::size_t{512} << 20;  // over all threads
constexpr std::uint64_t kWordMask = ~std::uint64_t{3};

using Pointers = PerLane<std::byte*>;

Addresses sum_operand(const Warp& warp, const AddressOperand& operand) {
  const Words& low = warp[operand.base];
  const Words& high = warp[operand.wide_base ? operand.base + 1 : kZeroRow];
  const Word uniform_high = operand.wide_uniform ? warp.scalar(operand.uniform + 1) : 0;
  const std::uint64_t offset = join(warp.scalar(operand.uniform), uniform_high) + operand.offset;
  if (operand.wide_base || operand.wide_uniform) {
    return per_lane([&](int lane) { return join(low[lane], high[lane]) + offset; });
  }
  const int shift = operand.shift;
  return per_lane([&](int lane) { return std::uint64_t{(low[lane] << shift) + low_word(offset)}; });
}

// Gives idle lanes the address of a busy one, so that the checks and loads that follow need no mask.
Addresses filled(const Addresses& addresses, LaneMask lanes) {
  if (lanes == kAllLanes) return addresses;
  const std::uint64_t first = addresses[std::countr_zero(lanes)];
  return per_lane([&](int lane) {
    return first ^ ((first ^ addresses[lane]) & -static_cast<std::uint64_t>(has_lane(lanes, lane)));
  });
}

// True if every access is aligned and within `bytes`, which lie at `address`.
bool point_into(std::span<std::byte> bytes, std::uint64_t address, const Addresses& addresses, std::uint64_t size,
                Pointers& pointers) {
  const std::uint64_t last = bytes.size() - size;
  std::uint64_t outside = last;
  std::uint64_t low_bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::uint64_t offset = addresses[lane] - address;
    outside |= offset | (last - offset);
    low_bits |= addresses[lane];
  }
  if (outside >> 63 != 0 || (low_bits & (size - 1)) != 0) return false;
  for (int lane = 0; lane < kLanes; ++lane) pointers[lane] = bytes.data() + (addresses[lane] - address);
  return true;
}

[[gnu::noinline]] void grow_stack(Warp& warp, std::uint32_t lowest) {
  warp.device->stack_bytes += warp.stack.reach(lowest);
  if (warp.device->stack_bytes > kMostStackBytes) {
    throw Fault(fmt::format("the resident threads need more than smsim's limit of {} MiB of local memory",
                            kMostStackBytes >> 20));
  }
}

bool point_into_stack(Warp& warp, const Addresses& addresses, std::uint32_t size, Pointers& pointers) {
  const Words narrow = per_lane([&](int lane) { return low_word(addresses[lane]) % kWindowBytes; });
  Word lowest = kStackTop;
  Word highest = 0;
  Word low_bits = 0;
  for (const Word address : narrow) {
    lowest = std::min(lowest, address);
    highest = std::max(highest, address);
    low_bits |= address;
  }
  if (lowest < kStackTop - Stack::kMostBytes || highest >= kStackTop || (low_bits & (size - 1)) != 0) return false;
  if (Stack::offset(lowest, kLanes - 1) >= warp.stack.size()) grow_stack(warp, lowest);
  std::byte* const data = warp.stack.data();
  for (int lane = 0; lane < kLanes; ++lane) pointers[lane] = data + Stack::offset(narrow[lane], lane);
  return true;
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

// For lanes in several buffers or blocks, and for naming the lane at fault.
[[gnu::noinline]] void point_lane_by_lane(Warp& warp, Window window, std::uint64_t size, LaneMask lanes, Intent intent,
                                          Located& located) {
  for_each_bit(lanes, [&](int lane) {
    const std::uint64_t address = located.addresses[lane];
    try {
      if (address % size != 0) {
        constexpr std::array kNames{"global", "shared", "local"};
        throw Fault(fmt::format("misaligned access of {} bytes at {} address {:#x}", size,
                                kNames[static_cast<int>(window)], address));
      }
      located.bytes[lane] = bytes_at(warp, window, address, size, lane, intent);
    } catch (const Fault& fault) {
      throw Fault(fmt::format("lane {}: {}", lane, fault.what()));
    }
  });
  for_each_bit(~lanes, [&](int lane) { located.bytes[lane] = located.bytes[std::countr_zero(lanes)]; });
}

void locate_in_space(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located) {
  const Addresses addresses = filled(located.addresses, lanes);
  bool found = false;
  located.global = window == Window::kGlobal ? lanes : 0;
  located.shared = window == Window::kShared ? lanes : 0;
  if (window == Window::kGlobal) {
    const GlobalMemory::Region& region = warp.device->global.near(addresses[0]);
    found = (region.writable || intent == Intent::kRead) &&
            point_into(region.bytes, region.address, addresses, size, located.bytes);
  } else if (window == Window::kShared) {
    found =
        point_into(warp.block->shared, std::uint64_t{warp.block->rank} * kWindowBytes, addresses, size, located.bytes);
  } else {
    found = point_into_stack(warp, addresses, size, located.bytes);
  }
  if (!found) point_lane_by_lane(warp, window, size, lanes, intent, located);
  warp.stream.access(static_cast<Space>(window), size, lanes, located.addresses);
}

[[gnu::noinline]] void locate_generic(Warp& warp, int size, LaneMask lanes, Intent intent, Located& located) {
  std::array<LaneMask, 3> lanes_in{};
  for_each_bit(lanes, [&](int lane) {
    const Window window = window_of(located.addresses[lane]);
    lanes_in[static_cast<int>(window)] |= LaneMask{1} << lane;
    if (window != Window::kGlobal) located.addresses[lane] = low_word(located.addresses[lane]);
  });
  Located part;
  part.addresses = located.addresses;
  LaneMask unset = kAllLanes;
  for (const Window window : {Window::kGlobal, Window::kShared, Window::kLocal}) {
    const LaneMask inside = lanes_in[static_cast<int>(window)];
    if (inside == 0) continue;
    locate(warp, window, size, inside, intent, part);
    for_each_bit(inside | unset, [&](int lane) { located.bytes[lane] = part.bytes[lane]; });
    unset = 0;
  }
  located.global = lanes_in[static_cast<int>(Window::kGlobal)];
  located.shared = lanes_in[static_cast<int>(Window::kShared)];
}

void locate_given(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located) {
  if (window == Window::kGeneric) return locate_generic(warp, size, lanes, intent, located);
  locate_in_space(warp, window, size, lanes, intent, located);
}

void locate_operand(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
                    Located& located) {
  located.addresses = sum_operand(warp, operand);
  if (window == Window::kShared || window == Window::kLocal) {
    // These opcodes reach only their own block or thread, and take 24 bits of the address.
    const std::uint64_t own = window == Window::kShared ? std::uint64_t{warp.block->rank} * kWindowBytes : 0;
    for (std::uint64_t& address : located.addresses) address = address % kWindowBytes | own;
  }
  locate_given(warp, window, size, lanes, intent, located);
}

const auto kLocateGiven = vectorized<locate_given>();
const auto kLocateOperand = vectorized<locate_operand>();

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

Addresses addresses_of(const Warp& warp, const AddressOperand& operand) { return sum_operand(warp, operand); }

void locate(Warp& warp, Window window, const AddressOperand& operand, int size, LaneMask lanes, Intent intent,
            Located& located) {
  kLocateOperand(warp, window, operand, size, lanes, intent, located);
}

void locate(Warp& warp, Window window, int size, LaneMask lanes, Intent intent, Located& located) {
  kLocateGiven(warp, window, size, lanes, intent, located);
}

std::byte* shared_bytes_at(Warp& warp, std::uint64_t address, std::uint64_t size) {
  std::vector<Block>& blocks = warp.block->cluster->blocks;
  const std::uint64_t rank = address / kWindowBytes;
  const std::uint64_t offset = address % kWindowBytes;
  const std::size_t held = warp.block->shared.size();
  if (rank >= blocks.size() || size > held || offset > held - size) {
    throw Fault(fmt::format("out-of-bounds access of {} bytes at shared address {:#x}: a block's memory ends at {:#x}",
                            size, address, held));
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
