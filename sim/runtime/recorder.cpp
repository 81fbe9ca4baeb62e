#include "sim/runtime/recorder.h"

#include <algorithm>
#include <utility>

namespace smsim::runtime {
namespace {

constexpr std::ptrdiff_t kMostCopies = 1 << 16;  // so that a record stays within the limit on text

capture::Place captured_place(const DeviceMemory::Buffer& buffer) {
  if (buffer.on_host()) return capture::Place::kHost;
  if (buffer.place == Place::kVariable) return capture::Place::kVariable;
  return buffer.place == Place::kManaged ? capture::Place::kManaged : capture::Place::kDevice;
}

bool uses_textures(const sass::Program& program) {
  return std::ranges::any_of(program.code, [](const sass::Instruction& instruction) {
    return std::ranges::any_of(std::array{"TEX", "TLD", "TXD", "TXQ", "TMML", "SULD", "SUST", "SURED", "SUQUERY"},
                               [&](const char* opcode) { return instruction.opcode.starts_with(opcode); });
  });
}

}  // namespace

void Recorder::before(const Simulator::Request& request) {
  Snapshot memory([this](std::string_view chunk) { return folder_.store(chunk); });
  if (uses_textures(request.launch.kernel.program)) {
    request.record.missing = "a capture does not hold textures or surfaces";
    memory_ = memory;
    return;
  }
  request.record.cubin = folder_.store(request.module.load().image());
  for (const DeviceMemory::Buffer& buffer : request.memory) {
    capture::Region region{captured_place(buffer), buffer.address, buffer.bytes.size()};
    if (buffer.place == Place::kVariable) {
      const auto own = request.module.variables().find(buffer.name);
      if (own != request.module.variables().end() && own->second == buffer.address) {
        region.symbol = buffer.name;
      } else {
        region.place = capture::Place::kDevice;
      }
    }
    memory.add(std::move(region), buffer.bytes);
  }
  memory_ = std::move(memory);
}

void Recorder::after(capture::Record record, const std::string& error) {
  std::optional<Snapshot> memory = std::exchange(memory_, std::nullopt);
  if (!memory) return;
  record.gpu_error = error;
  if (std::ssize(record.copied) > kMostCopies)
    record.copied.erase(record.copied.begin(), record.copied.end() - kMostCopies);
  if (error.empty()) memory->note_writes();
  if (record.missing.empty()) record.memory = folder_.store(memory->regions());
  folder_.add(record);
}

}  // namespace smsim::runtime
