#include "traces/exec/external_calls.h"

#include <fmt/format.h>
#include <fmt/printf.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>

#include "traces/exec/device_heap.h"
#include "traces/exec/memory.h"
#include "traces/support/warnings.h"

namespace smsim::exec {
namespace {

constexpr Row kFirstArgument = kFirstRegisterRow + 4;
constexpr std::size_t kLongestText = 1 << 20;

// One lane's view of its call.
class Call {
 public:
  Call(Warp& warp, int lane) : warp_(warp), lane_(lane) {}

  Word word(int position) const {
    return kFirstArgument + position < std::ssize(warp_.rows) ? warp_[kFirstArgument + position][lane_] : 0;
  }
  std::uint64_t pointer(int position) const { return join(word(position), word(position + 1)); }
  void answer(std::uint64_t value) const {
    if (kFirstArgument + 1 >= std::ssize(warp_.rows)) return;
    warp_.write(kFirstArgument, kLaneBits[lane_], per_lane([&](int) { return value; }));
  }

  template <class T>
  T read(std::uint64_t address) const {
    if (address % sizeof(T) != 0) throw Fault(fmt::format("misaligned argument at {:#x}", address));
    T value;
    std::memcpy(&value, generic_bytes_at(warp_, address, sizeof value, lane_), sizeof value);
    return value;
  }
  std::string text(std::uint64_t address) const {
    if (address == 0) return "(null)";
    std::string result;
    for (char letter = 0; result.size() < kLongestText && (letter = read<char>(address++)) != 0;) result += letter;
    return result;
  }

 private:
  Warp& warp_;
  int lane_;
};

// printf's arguments lie in one buffer, each aligned to its size.
class Printer {
 public:
  Printer(const Call& call, std::uint64_t arguments) : call_(call), next_(arguments) {}

  int used() const { return used_; }
  std::string print(std::string_view format) {
    std::string text;
    while (!format.empty()) {
      const std::size_t end = format[0] == '%' ? format.find_first_not_of("-+ #0123456789.*hlzjt", 1) : 0;
      if (end == std::string_view::npos) return text += format;
      text += end == 0 ? std::string(1, format[0]) : convert(format.substr(0, end + 1));
      format.remove_prefix(end + 1);
    }
    return text;
  }

 private:
  template <class T>
  T take() {
    ++used_;
    next_ = (next_ + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    return call_.read<T>(next_ - sizeof(T));
  }

  std::string convert(std::string_view written) {
    std::string spec;
    for (const char letter : written)
      spec += letter == '*' ? std::to_string(take<std::int32_t>()) : std::string(1, letter);
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(spec.back()) != std::string_view::npos;
    };
    // A width of a million or more would fill the host's memory, and no GPU's buffer holds it.
    const auto digits = [](unsigned char letter, int) { return std::isdigit(letter) != 0; };
    if (!std::ranges::search_n(spec, 7, 0, digits).empty()) throw Fault(fmt::format("printf's `{}` is too wide", spec));
    const bool wide = spec.find_first_of("lzjt") != std::string::npos;
    try {
      if (is_one_of("%")) return "%";
      if (is_one_of("s")) return fmt::sprintf(spec, call_.text(take<std::uint64_t>()));
      if (is_one_of("p")) return fmt::format("{:#x}", take<std::uint64_t>());
      if (is_one_of("aAeEfFgG")) return fmt::sprintf(spec, take<double>());
      if (is_one_of("cdiouxX"))
        return wide ? fmt::sprintf(spec, take<std::int64_t>()) : fmt::sprintf(spec, take<std::int32_t>());
    } catch (const fmt::format_error&) {
      return spec;
    }
    return spec;  // as CUDA does with a conversion that it lacks
  }

  const Call& call_;
  std::uint64_t next_;
  int used_ = 0;
};

struct OwnHeap {
  static constexpr std::uint64_t kStart = ConstantBanks::kWorkspace + (1 << 30);

  DeviceHeap heap{kStart, DeviceHeap::kDefaultBytes};
  bool mapped = false;
};

DeviceHeap& heap_of(Device& device) {
  if (device.options.heap != nullptr) return *device.options.heap;
  OwnHeap& own = device.attachments.get<OwnHeap>();
  if (!std::exchange(own.mapped, true))
    device.global.add(OwnHeap::kStart, DeviceHeap::kDefaultBytes, "the device heap");
  return own.heap;
}

}  // namespace

void call_external(Warp& warp, int lane, const std::string& name) {
  const Call call(warp, lane);
  Device& device = *warp.device;
  warp.changed_something();
  if (name == "vprintf") {
    Printer printer(call, call.pointer(2));
    const std::string text = printer.print(call.text(call.pointer(0)));
    if (device.options.printed != nullptr) print_for_kernel(device.options.printed, text);
    call.answer(printer.used());
  } else if (name == "__assertfail") {
    throw Fault(fmt::format("lane {}: assertion `{}` failed in {} ({}:{})", lane, call.text(call.pointer(0)),
                            call.text(call.pointer(6)), call.text(call.pointer(2)), call.word(4)));
  } else if (name == "malloc") {
    call.answer(heap_of(device).allocate(call.pointer(0)));
  } else if (name == "free") {
    if (call.pointer(0) != 0 && !heap_of(device).release(call.pointer(0)))
      throw Fault(fmt::format("free of {:#x}, which malloc did not give", call.pointer(0)));
  } else {
    throw Fault(fmt::format("it calls `{}`, which is not in the cubin and which smsim does not supply", name));
  }
}

}  // namespace smsim::exec
