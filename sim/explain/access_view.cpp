#include "sim/explain/access_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/lsu/lsu_request.h"
#include "sim/explain/accesses.h"
#include "traces/format/async_notes.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

constexpr int kWordBytes = 4;
constexpr int kChunkBytes = 16;  // what a swizzle moves
constexpr std::size_t kMostViewRows = 32;

struct Stretch {
  int lane = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

void place_mark(AccessView::Row& row, int column, int width, int lane) {
  auto mark = std::ranges::lower_bound(row.marks, column, {}, &AccessView::Mark::column);
  if (mark == row.marks.end() || mark->column != column) mark = row.marks.insert(mark, {column, width, {}});
  mark->lanes.push_back(lane);
}

// A row for each wavefront. Lanes collide where they need one bank in several.
AccessView bank_view(const Sample& sample, int group_lanes, bool serial, const DataBanksConfig& banks) {
  AccessView view{{}, {}, false, banks.banks, {}};
  const int width = std::clamp(sample.bytes / banks.bank_bytes, 1, banks.banks);
  for (int first = 0; first < kLanes; first += group_lanes) {
    const std::size_t top = view.rows.size();
    std::map<int, std::vector<std::uint64_t>> words_of;
    for_each_bit(sample.lanes & kAllLanes >> (kLanes - group_lanes) << first, [&](int lane) {
      const std::uint64_t word = sample.addresses[lane] / banks.bank_bytes;
      const int bank = static_cast<int>(word % banks.banks) / width * width;
      std::vector<std::uint64_t>& words = words_of[bank];
      const std::size_t turn = serial ? words.size() : std::ranges::find(words, word) - words.begin();
      if (turn == words.size()) words.push_back(word);
      if (top + turn == view.rows.size()) view.rows.push_back({fmt::format("wavefront {}", top + turn + 1), {}});
      place_mark(view.rows[top + turn], bank, width, lane);
    });
    for (AccessView::Row& row : std::span(view.rows).subspan(top)) {
      for (AccessView::Mark& mark : row.marks) mark.wasteful = words_of[mark.column].size() > 1;
    }
  }
  return view;
}

// A row for each line, numbered from the lowest.
AccessView line_view(const std::vector<Stretch>& stretches) {
  constexpr int kWords = kLineBytes / kWordBytes;
  std::map<std::uint64_t, AccessView::Row> rows;
  std::map<std::uint64_t, std::uint32_t> used;  // a bit for each byte of a sector
  for (const Stretch& stretch : stretches) {
    // By bytes, since the address of the end may wrap round.
    std::uint64_t left = std::min<std::uint64_t>(stretch.bytes, kMostViewRows * kLineBytes);
    for (std::uint64_t at = stretch.address; left != 0;) {
      const std::uint64_t next = at + std::min(left, kSectorBytes - at % kSectorBytes);
      left -= next - at;
      place_mark(rows[at / kLineBytes], static_cast<int>(at / kWordBytes % kWords),
                 static_cast<int>((next - 1) / kWordBytes - at / kWordBytes + 1), stretch.lane);
      used[at / kSectorBytes] |= static_cast<std::uint32_t>((std::uint64_t{1} << (next - at)) - 1) << at % kSectorBytes;
      at = next;
    }
  }
  AccessView view{{}, {}, true, kWords, {}};
  const std::uint64_t ideal = [&] {
    std::uint64_t bytes = 0;
    for (const auto& sector : used) bytes += std::popcount(sector.second);
    return (bytes + kSectorBytes - 1) / kSectorBytes;
  }();
  view.verdict = fmt::format("{} in {}, where {} would do.", counted(used.size(), "sector"),
                             counted(rows.size(), "line"), counted(ideal, "sector"));
  if (used.size() == ideal)
    view.verdict =
        fmt::format("{} in {}, with none wasted.", counted(used.size(), "sector"), counted(rows.size(), "line"));
  for (auto& [line, row] : rows) {
    if (view.rows.size() == kMostViewRows) break;
    row.label = fmt::format("line +{}", line - rows.begin()->first);
    for (AccessView::Mark& mark : row.marks)
      mark.wasteful =
          used.size() > ideal && used[line * kSectorsPerLine + mark.column * kWordBytes / kSectorBytes] != ~0U;
    view.rows.push_back(std::move(row));
  }
  return view;
}

AccessView constant_view(const Sample& sample) {
  AccessView view{"Constant memory: lanes against the words of a line", {}, true, kLineBytes / kWordBytes, {}};
  const std::vector<std::uint64_t> sorted = distinct_addresses(sample.lanes, sample.addresses);
  for (const std::uint64_t address : sorted) {
    AccessView::Row& row = view.rows.emplace_back(AccessView::Row{fmt::format("pass {}", view.rows.size() + 1), {}});
    for_each_bit(sample.lanes, [&](int lane) {
      if (sample.addresses[lane] == address)
        place_mark(row, static_cast<int>(address % kLineBytes / kWordBytes), 1, lane);
    });
    row.marks[0].wasteful = sorted.size() > 1;
  }
  view.verdict = fmt::format("{}, one for each address.", counted(sorted.size(), "pass", "es"));
  return view;
}

AccessView shared_view(const SpaceUse& use, const MicroOp& op, const DataBanksConfig& config) {
  const Sample& sample = use.samples[0];
  DataBanks banks(config);
  const Wavefronts wavefronts = wavefronts_of(sample, op, banks);
  AccessView view = bank_view(sample, wavefronts.group, shared_memory_sharing(op.lsu) == Sharing::kSerial, config);
  view.title = fmt::format("Shared memory: lanes against banks, {} bytes each, {} lanes at a time", sample.bytes,
                           wavefronts.group);
  if (wavefronts.count == wavefronts.ideal) {
    view.verdict = fmt::format("{}, with no conflict.", counted(wavefronts.count, "wavefront"));
  } else if (sample.cost == sample.ideal) {
    view.verdict = "L2's replies are written straight into shared memory, so these collisions cost no wavefronts.";
  } else {
    view.verdict =
        fmt::format("{}, where {} would do. {}", counted(wavefronts.count, "wavefront"), wavefronts.ideal, use.advice);
  }
  return view;
}

AccessView sample_view(const SpaceUse& use, const MicroOp& op, const DataBanksConfig& banks) {
  const Sample& sample = use.samples[0];
  if (use.space == Space::kShared) return shared_view(use, op, banks);
  if (use.space == Space::kConstant) return constant_view(sample);
  std::vector<Stretch> stretches;
  for_each_bit(sample.lanes, [&](int lane) {
    const std::uint64_t address = sample.addresses[lane];
    if (use.space == Space::kGlobal)
      return stretches.push_back({lane, address, static_cast<std::uint64_t>(sample.bytes)});
    // A line of local memory holds one word of each lane.
    for (int word = 0; word < std::max(sample.bytes / kWordBytes, 1); ++word)
      stretches.push_back({lane, ((address / kWordBytes + word) * kLanes + lane) * kWordBytes, kWordBytes});
  });
  AccessView view = line_view(stretches);
  view.title = fmt::format("{} memory: lanes against lines and sectors, {} bytes each",
                           use.space == Space::kGlobal ? "Global" : "Local", sample.bytes);
  return view;
}

// Eight rows of 16 bytes are what ldmatrix and the tensor cores read at once.
AccessView column_view(const std::string& subject, std::uint32_t pitch, std::uint32_t swizzle,
                       const DataBanksConfig& banks) {
  constexpr int kRows = 8;
  Sample sample{(1U << kRows) - 1, kChunkBytes};
  for (std::uint64_t row = 0; row < kRows; ++row)
    sample.addresses[row] =
        row * pitch ^ (row * pitch >> 3 & (std::max<std::uint32_t>(swizzle, kChunkBytes) - kChunkBytes));
  AccessView view = bank_view(sample, kRows, false, banks);
  view.title = fmt::format("{}: the first 16 bytes of 8 rows against banks; rows of {} bytes, {}", subject, pitch,
                           swizzle > kChunkBytes ? fmt::format("swizzle {}B", swizzle) : "no swizzle");
  view.verdict = "Reading down a column takes 1 wavefront, with no conflict.";
  if (view.rows.size() == 1) return view;
  view.verdict =
      fmt::format("The copy has no conflict, but reading down a column would take {} wavefronts.", view.rows.size());
  if (pitch == 32 || pitch == 64 || pitch == 128)
    view.verdict += fmt::format(" Swizzle {}B in the tensor map would make that 1.", pitch);
  return view;
}

void add_copy_views(const notes::Copy& copy, const DataBanksConfig& banks, std::vector<AccessView>& views) {
  std::vector<Stretch> stretches;
  int number = 0;
  for (const notes::Rows& rows : copy.rows) {
    for (std::uint32_t row = 0; row < rows.count && stretches.size() < kMostViewRows; ++row, ++number) {
      if (rows.bytes != 0) stretches.push_back({number, rows.address + row * rows.stride, rows.bytes});
    }
  }
  if (!stretches.empty()) {
    views.push_back(line_view(stretches));
    views.back().title =
        fmt::format("TMA in global memory: the first rows of a box of {} bytes against lines and sectors", copy.bytes);
  }
  if (copy.tensor_map != 0 && copy.route != notes::Route::kGlobalToL2 && copy.bytes > copy.row_bytes)
    views.push_back(column_view("TMA in shared memory", copy.row_bytes, copy.swizzle_bytes, banks));
}

}  // namespace

std::vector<AccessView> access_views(const Explanation& explanation, std::uint32_t index,
                                     const DataBanksConfig& banks) {
  const InstructionCosts& costs = explanation.instructions[index];
  std::vector<AccessView> views;
  for (const SpaceUse& use : costs.spaces) views.push_back(sample_view(use, explanation.code->ops[index], banks));
  for (const Note& note : costs.notes) {
    if (note.kind == NoteKind::kCopy) {
      add_copy_views(notes::decode<notes::Copy>(note), banks, views);
      continue;
    }
    const auto mma = notes::decode<notes::Mma>(note);
    for (const auto& [name, bytes, swizzle] :
         {std::tuple('A', mma.a_bytes, mma.a_swizzle), std::tuple('B', mma.b_bytes, mma.b_swizzle)}) {
      if (swizzle == 0) continue;
      views.push_back(column_view(fmt::format("Operand {} in shared memory", name), swizzle, swizzle, banks));
      views.back().verdict +=
          fmt::format(" Its {} bytes take {} wavefronts.", bytes, bytes / (banks.banks * banks.bank_bytes));
    }
  }
  return views;
}

}  // namespace smsim::explain
