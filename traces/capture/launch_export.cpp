#include "traces/capture/launch_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cctype>
#include <cstring>

#include "traces/capture/reach.h"
#include "traces/capture/replay.h"
#include "traces/sass/attributes.h"
#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/toml_file.h"

namespace smsim::capture {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWord = sizeof(std::uint64_t);

std::string spell(Dim3 shape) { return fmt::format("[{}, {}, {}]", shape.x, shape.y, shape.z); }

template <class T>
T read(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

class Exporter {
 public:
  Exporter(const Folder& folder, const Record& launch, fs::path home)
      : folder_(folder),
        launch_(launch),
        home_(std::move(home)),
        regions_(folder.regions(launch)),
        code_(folder, launch, regions_) {}

  std::string text() {
    std::string text = fmt::format("# Launch {} of a capture.\ncubin = {}\nkernel = {}\ngrid = {}\nblock = {}\n",
                                   launch_.index, save(code_.cubin.image(), "cubin"), toml_file::quote(launch_.kernel),
                                   spell(launch_.grid), spell(launch_.block));
    if (launch_.cluster) text += fmt::format("cluster = {}\n", spell(*launch_.cluster));
    if (launch_.dynamic_shared > 0) text += fmt::format("dynamic_smem = {}\n", launch_.dynamic_shared);
    if (launch_.carve_out) text += fmt::format("carve_out = {}\n", *launch_.carve_out);
    if (launch_.cooperative) text += "cooperative = true\n";
    text += "args = [\n";
    for (const sass::ParameterSlot& slot : sass::read_attributes(code_.cubin, code_.kernel).parameters)
      text += fmt::format("  {{ {} }},\n", argument(slot));
    return text + "]\n" + tables();
  }

 private:
  // Returns the path for the launch file. Files are named by content, so that launches share them.
  std::string save(std::string_view bytes, const char* extension) const {
    const std::string name = fmt::format("data/{}.{}", content_hash(bytes), extension);
    make_folder(home_ / "data");
    const fs::path path = home_ / name;
    if (!fs::exists(path)) {
      write_file(path, bytes);
    } else if (fs::file_size(path) != bytes.size() || read_file(path, Limit::kMemory) != bytes) {
      throw InputError(
          fmt::format("{} was edited after it was written; move it, or name another folder", path.string()));
    }
    return toml_file::quote(name);
  }

  std::optional<std::string> pointer(std::string_view bytes) const {
    const auto address = read<std::uint64_t>(bytes);
    const auto region = std::ranges::find_if(regions_, [&](const Region& each) { return each.holds(address); });
    if (region == regions_.end()) return std::nullopt;
    const std::uint64_t offset = address - region->address;
    return fmt::format("buffer = {}{}", toml_file::quote(region->name()),
                       offset > 0 ? fmt::format(", offset = {}", offset) : "");
  }

  static std::string plain(std::string_view bytes) {
    if (bytes.size() == 4) return fmt::format("i32 = {}", read<std::int32_t>(bytes));
    if (bytes.size() == 8) return fmt::format("i64 = {}", read<std::int64_t>(bytes));
    return fmt::format("hex = \"{}\"", boost::algorithm::hex_lower(std::string(bytes)));
  }

  std::string argument(const sass::ParameterSlot& slot) const {
    if (slot.offset + slot.size > launch_.parameters.size())
      throw InputError(fmt::format("launch {} is damaged: its parameters are cut short", launch_.index));
    const std::string_view bytes = std::string_view(launch_.parameters).substr(slot.offset, slot.size);
    if (bytes.size() == kWord) return pointer(bytes).value_or(plain(bytes));
    std::vector<std::string> members;
    std::size_t done = 0;
    const auto add_plain = [&](std::size_t end) {
      if (end > done) members.push_back(fmt::format("{{ at = {}, {} }}", done, plain(bytes.substr(done, end - done))));
    };
    for (std::size_t at = (kWord - slot.offset % kWord) % kWord; at + kWord <= bytes.size(); at += kWord) {
      const auto member = pointer(bytes.substr(at));
      if (!member) continue;
      add_plain(at);
      members.push_back(fmt::format("{{ at = {}, {} }}", at, *member));
      done = at + kWord;
    }
    if (members.empty()) return plain(bytes);
    add_plain(bytes.size());
    return fmt::format("struct = [\n    {},\n  ]", fmt::join(members, ",\n    "));
  }

  std::string table(const Region& region, std::string_view bytes) const {
    const bool variable = region.place == Place::kVariable;
    std::string text =
        fmt::format("\n[[{}]]\nname = {}\n", variable ? "symbol" : "buffer", toml_file::quote(region.name()));
    if (!variable) text += fmt::format("address = {:#x}\n", region.address);
    text += fmt::format("type = \"u8\"\ncount = {}\n", region.bytes);
    const bool zero = bytes.find_first_not_of('\0') == std::string_view::npos;
    return zero ? text : text + fmt::format("fill = \"file\"\npath = {}\n", save(bytes, "bin"));
  }

  // The variables that matter, then the buffers.
  std::string tables() {
    std::string text;
    std::vector<std::string_view> roots{launch_.parameters};
    for (const Region& region : regions_) {
      if (region.place != Place::kVariable) continue;
      const bool changed = code_.fill(folder_, region);
      roots.push_back(bytes_of(code_.linker.contents(code_.symbol_of(region))));
      if (changed || !region.written.empty() || points_into(launch_.parameters, region))
        text += table(region, roots.back());
    }
    for (const auto& [index, bytes] : load_reachable(folder_, regions_, roots))
      text += table(regions_[index], bytes_of(bytes));
    return text;
  }

  const Folder& folder_;
  const Record& launch_;
  fs::path home_;
  std::vector<Region> regions_;
  CapturedCode code_;
};

// "train_0012_softmax"
std::string stem_of(const Folder& folder, const Record& launch) {
  std::string name = short_name(launch.kernel);
  name.erase(std::ranges::find_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }), name.end());
  return fmt::format("{}_{:04}_{:.48}", fs::canonical(folder.path()).filename().string(), launch.index, name);
}

}  // namespace

void export_launch(const Folder& folder, const Record& launch, const fs::path& file) {
  check_writable(file);
  write_file(file, Exporter(folder, launch, file.parent_path()).text());
}

std::vector<fs::path> export_launches(const Folder& folder, const std::vector<Record>& launches,
                                      const fs::path& output) {
  std::vector<fs::path> files;
  for (const Record& launch : launches) {
    if (!launch.missing.empty()) {
      warn(fmt::format("launch {} was not captured: {}", launch.index, launch.missing));
      continue;
    }
    make_folder(output);
    export_launch(folder, launch, files.emplace_back(output / (stem_of(folder, launch) + ".toml")));
  }
  if (files.empty()) throw InputError("none of the chosen launches was captured");
  return files;
}

}  // namespace smsim::capture
