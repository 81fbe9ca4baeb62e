#include "traces/capture/choice.h"

#include <fnmatch.h>

#include <charconv>

#include "traces/support/text.h"

namespace smsim::capture {
namespace {

// The first and the last of "7" or "7-9".
std::optional<std::pair<std::uint64_t, std::uint64_t>> indices_of(const std::string& wanted) {
  const char* const end = wanted.data() + wanted.size();
  std::uint64_t first = 0;
  std::from_chars_result read = std::from_chars(wanted.data(), end, first);
  std::uint64_t last = first;
  if (read.ec == std::errc{} && read.ptr != end && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
  if (read.ec != std::errc{} || read.ptr != end) return std::nullopt;
  return std::pair(first, last);
}

bool holds_pattern(const std::string& text, const std::string& pattern) {
  return text.find(pattern) != std::string::npos || fnmatch(('*' + pattern + '*').c_str(), text.c_str(), 0) == 0;
}

}  // namespace

bool matches_kernel(const std::string& wanted, std::uint64_t index, const std::string& name) {
  if (const auto indices = indices_of(wanted)) return index >= indices->first && index <= indices->second;
  return holds_pattern(name, wanted) || holds_pattern(without_spacing(demangle(name)), without_spacing(wanted));
}

std::string range_path(const std::vector<std::string>& ranges, std::size_t depth) {
  std::string path;
  for (std::size_t level = 0; level < std::min(depth, ranges.size()); ++level)
    path.append(level > 0 ? "/" : "").append(ranges[level]);
  return path;
}

bool Chooser::takes_kernel(const Record& launch) {
  const auto matches = [&] { return matches_kernel(*choice_.kernel, launch.index, launch.kernel); };
  if (indices_of(*choice_.kernel)) return matches();
  const auto [known, fresh] = by_name_.try_emplace(launch.kernel);
  if (fresh) known->second = matches();
  return known->second;
}

bool Chooser::takes(const Record& launch) {
  if (choice_.kernel && !takes_kernel(launch)) return false;
  if (choice_.range && (launch.ranges.empty() || !holds_pattern(range_path(launch.ranges), *choice_.range)))
    return false;
  if (!choice_.first) return true;
  const auto [grid, block, cluster] = std::array{launch.grid, launch.block, launch.cluster.value_or(Dim3{})};
  int& taken = taken_[{
      launch.kernel,
      {grid.x, grid.y, grid.z, block.x, block.y, block.z, cluster.x, cluster.y, cluster.z, launch.dynamic_shared}}];
  if (taken == *choice_.first) return false;
  ++taken;
  return true;
}

}  // namespace smsim::capture
