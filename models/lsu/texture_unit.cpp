#include "models/lsu/texture_unit.h"

#include <algorithm>
#include <bit>

#include "models/lsu/coalescer.h"
#include "models/memory/packet.h"
#include "traces/format/texel_note.h"

namespace smsim {
namespace {

constexpr std::uint64_t kMostCycles = 255;

int quads_of(LaneMask lanes) { return std::popcount((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111'1111); }

// A trace from elsewhere has at most the lanes' addresses, and is taken for point samples that lie close together.
TexelNote read_texels(const Step& step, LsuRequest& request) {
  const Note* const note = step.find(NoteKind::kTexels);
  if (note == nullptr || note->words.size() < TexelNote::kWords) {
    for (const Access& access : step.accesses()) coalesce_global(access, request.instruction.kind, request.lines);
    return {.groups = static_cast<std::uint64_t>(quads_of(step.enabled))};
  }
  const std::span words(note->words);
  const TexelNote texels = TexelNote::from(words.first<TexelNote::kWords>());
  std::uint64_t sectors = 0;
  for (const std::uint64_t word : words.subspan(TexelNote::kWords)) {
    request.lines.push_back({TexelNote::line_of(word), static_cast<SectorMask>(TexelNote::sectors_of(word))});
    sectors += sector_count(request.lines.back().sectors);
  }
  const bool stores = request.instruction.kind == LsuKind::kStore;
  if (stores && std::popcount(step.enabled) * texels.texel_bytes < sectors * kSectorBytes) {
    for (LineAccess& line : request.lines) line.partial = line.sectors;
  }
  return texels;
}

std::uint64_t tag_passes(const LsuInstruction& instruction, const TexelNote& texels, std::uint64_t quads) {
  if (instruction.sampled) return texels.groups * texels.planes;
  // Without the sampler, two quads that lie close together go as one, and a fetch takes three passes at most for each.
  const std::uint64_t passes = texels.groups - std::min(texels.close_octets, texels.groups);
  return instruction.surface ? passes : std::min(passes, 3 * quads);
}

}  // namespace

void TextureConfig::declare(Parameters& parameters) {
  parameters.add("latency", &latency, {1, 1000}, "cycles", "From the last stage to the result of a hit.");
  parameters.add("descriptor_latency", &descriptor_latency, {0, 100000}, "cycles",
                 "What an SM's first lookup waits for its descriptor.");
  parameters.add("sampler_latency", &sampler_latency, {0, 1000}, "cycles", "What float coordinates add to that.");
  parameters.add("filter_latency", &filter_latency, {0, 1000}, "cycles", "What blending texels adds.");
  parameters.add("register_interval", &register_interval, {0, 100}, "cycles", "What each further result adds.");
  parameters.add("filter_bytes", &filter_bytes, {1, 64}, "bytes", "Of each texel of a quad, blended in a cycle.");
  parameters.add("point_bytes", &point_bytes, {1, 64}, "bytes", "The same for point samples, gathers and surfaces.");
  parameters.add("fetch_bytes", &fetch_bytes, {1, 64}, "bytes", "The same for fetches by an integer.");
}

void TextureUnit::accept(LsuRequest& request, const Step& step) {
  const LsuInstruction& instruction = request.instruction;
  const TexelNote texels = read_texels(step, request);
  request.tag_wavefronts = static_cast<std::uint8_t>(
      std::clamp<std::uint64_t>(tag_passes(instruction, texels, quads_of(step.enabled)), 1, kMostCycles));

  // The filter can leave out half of a texel's channels, and no more.
  const bool filtered = texels.filtered != 0;
  const std::uint64_t bytes = filtered ? std::max(texels.wanted_bytes, texels.texel_bytes / 2) : texels.wanted_bytes;
  const int plain = instruction.sampled || instruction.surface ? config_->point_bytes : config_->fetch_bytes;
  const std::uint64_t cycles =
      quads_of(step.enabled) * texels.planes * bytes / (filtered ? config_->filter_bytes : plain);
  request.filter_cycles = static_cast<std::uint8_t>(std::clamp<std::uint64_t>(cycles, 1, kMostCycles));
  request.filtered = filtered || texels.planes > 1;
  request.cached = true;
  described_at_ = std::min(described_at_, request.time + config_->descriptor_latency);
  queues_[request.ticket.sub_core].push(request);
  note_heads();
}

std::pair<LsuRequest*, Cycle> TextureUnit::grant(Cycle now) {
  do {
    last_granted_ = (last_granted_ + 1) % queues_.size();
  } while (queues_[last_granted_].head_ready_at() > now);
  MioQueue& queue = queues_[last_granted_];
  LsuRequest& request = queue.pop(now);
  note_heads();
  return {&request, queue.sources_released(request, now)};
}

void TextureUnit::note_heads() {
  ready_at_ = kNever;
  for (const MioQueue& queue : queues_) ready_at_ = std::min(ready_at_, queue.head_ready_at());
  ready_at_ = std::max(ready_at_, described_at_);
}

Cycle TextureUnit::filter(const LsuRequest& request, Cycle now) {
  const LsuInstruction& instruction = request.instruction;
  filter_free_at_ = std::max(filter_free_at_, now) + request.filter_cycles;
  return std::max(filter_free_at_, request.time + 1) + config_->latency +
         (instruction.sampled ? config_->sampler_latency : 0) + (request.filtered ? config_->filter_latency : 0) +
         Cycle{config_->register_interval} * (instruction.passes - 1);
}

}  // namespace smsim
