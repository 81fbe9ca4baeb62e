#include "traces/capture/record_json.h"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <boost/json.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "traces/support/error.h"
#include "traces/support/json_file.h"

namespace smsim::capture {
namespace {

namespace json = boost::json;

constexpr int kFormat = 1;

// JSON is UTF-8, and a program's own strings need not be.
json::value text_of(const std::string& text) { return json::string(boost::locale::conv::utf_to_utf<char>(text)); }

json::array list_of(const std::vector<std::string>& texts) {
  json::array list;
  for (const std::string& text : texts) list.push_back(text_of(text));
  return list;
}

json::array list_of(Dim3 shape) { return {shape.x, shape.y, shape.z}; }

template <class Pairs>
json::array list_of(const Pairs& pairs) {
  json::array list;
  for (const auto& [key, value] : pairs) list.push_back(json::array{key, value});
  return list;
}

// Reads an object's members, and names the one that is wrong. Members that it does not know are a later version's.
class Members {
 public:
  explicit Members(const json::value& value) : object_(value.if_object()) {
    if (object_ == nullptr) throw InputError("an object is expected");
  }

  const json::value* find(const char* key) const { return object_->if_contains(key); }
  template <class T>
  void require(const char* key, T& value) const {
    if (find(key) == nullptr) throw InputError(fmt::format("`{}` is missing", key));
    read(key, value);
  }
  template <class T>
  void read(const char* key, T& value) const {
    try {
      if (const json::value* given = find(key)) assign(*given, value);
    } catch (const std::exception&) {
      throw InputError(fmt::format("`{}` has a value that it cannot have", key));
    }
  }

 private:
  template <class T>
  static void assign(const json::value& given, T& value) {
    value = json::value_to<T>(given);
  }
  template <class T>
  static void assign(const json::value& given, std::optional<T>& value) {
    assign(given, value.emplace());
  }
  static void assign(const json::value& given, Dim3& shape) {
    const auto sizes = json::value_to<std::vector<std::uint32_t>>(given);
    if (sizes.size() != 3 || std::ranges::min(sizes) == 0) throw InputError("no shape");
    shape = {sizes[0], sizes[1], sizes[2]};
  }
  static void assign(const json::value& given, AccessPolicy& policy) {
    const Members members(given);
    members.require("address", policy.address);
    members.require("bytes", policy.bytes);
    members.require("hit_ratio", policy.hit_ratio);
    members.require("hit", policy.hit);
    members.require("miss", policy.miss);
    members.read("set_aside", policy.set_aside);
    if (policy.hit_ratio < 0 || policy.hit_ratio > 1 || std::min(policy.hit, policy.miss) < 0 ||
        std::max(policy.hit, policy.miss) > 2)
      throw InputError("no policy");
  }
  static void assign(const json::value& given, std::vector<HostCopy>& copies) {
    using Pairs = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
    for (const auto& [address, bytes] : json::value_to<Pairs>(given)) copies.push_back({address, bytes});
  }
  static void assign(const json::value& given, Place& place) {
    const auto known = std::ranges::find(kPlaceNames, json::value_to<std::string>(given));
    if (known == kPlaceNames.end()) throw InputError("no place");
    place = static_cast<Place>(known - kPlaceNames.begin());
  }
  template <class T>
  static void assign(const json::value& given, std::map<std::uint64_t, T>& pairs) {
    for (const json::value& pair : given.as_array()) assign(pair.at(1), pairs[pair.at(0).to_number<std::uint64_t>()]);
  }

  const json::object* object_;
};

template <class Read>
auto parse(std::string_view text, const std::string& name, Read read) {
  std::uint64_t format = 0;
  try {
    const json::value value = parse_json(text);
    const Members members(value);
    members.require("format", format);
    if (format == kFormat) return read(members);
  } catch (const InputError& reason) {
    throw Damage(name, reason.what());
  }
  throw InputError(fmt::format("{} has format {}, and this smsim reads {}; use a newer one", name, format, kFormat));
}

Region read_region(const Members& members) {
  Region region;
  members.require("place", region.place);
  members.require("address", region.address);
  members.require("bytes", region.bytes);
  if (region.place == Place::kVariable) members.require("symbol", region.symbol);
  members.require("before", region.before);
  members.read("written", region.written);
  const std::size_t chunks = region.before.size();
  if (region.address + region.bytes <= region.address || chunks != (region.bytes - 1) / kChunkBytes + 1 ||
      region.written.lower_bound(chunks) != region.written.end())
    throw InputError(fmt::format("the chunks of {} do not fit its size", region.name()));
  return region;
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  json::object object{{"format", kFormat}, {"command", list_of(manifest.command)}};
  if (manifest.choice.kernel) object["kernel"] = text_of(*manifest.choice.kernel);
  if (manifest.choice.range) object["range"] = text_of(*manifest.choice.range);
  if (manifest.choice.first) object["first"] = *manifest.choice.first;
  if (manifest.launches) object["launches"] = *manifest.launches;
  return json::serialize(object) + '\n';
}

Manifest parse_manifest(std::string_view text, const std::string& name) {
  return parse(text, name, [](const Members& members) {
    Manifest manifest;
    members.require("command", manifest.command);
    members.read("kernel", manifest.choice.kernel);
    members.read("range", manifest.choice.range);
    members.read("first", manifest.choice.first);
    members.read("launches", manifest.launches);
    return manifest;
  });
}

std::string to_json(const Record& launch) {
  json::object object{{"format", kFormat},
                      {"index", launch.index},
                      {"kernel", text_of(launch.kernel)},
                      {"grid", list_of(launch.grid)},
                      {"block", list_of(launch.block)},
                      {"dynamic_smem", launch.dynamic_shared},
                      {"cooperative", launch.cooperative},
                      {"programmatic", launch.programmatic},
                      {"priority", launch.priority},
                      {"gpu", text_of(launch.gpu)},
                      {"process", launch.process},
                      {"stream", launch.stream},
                      {"in_graph", launch.in_graph},
                      {"ranges", list_of(launch.ranges)}};
  if (launch.cluster) object["cluster"] = list_of(*launch.cluster);
  if (launch.carve_out) object["carve_out"] = *launch.carve_out;
  if (const auto& policy = launch.access_policy) {
    object["access_policy"] = {{"address", policy->address},     {"bytes", policy->bytes},
                               {"hit_ratio", policy->hit_ratio}, {"hit", policy->hit},
                               {"miss", policy->miss},           {"set_aside", policy->set_aside}};
  }
  if (launch.after) object["after"] = list_of(*launch.after);
  if (!launch.prefetched.empty()) object["prefetched"] = list_of(launch.prefetched);
  if (!launch.copied.empty()) object["copied"] = list_of(launch.copied);
  if (!launch.gpu_error.empty()) object["gpu_error"] = text_of(launch.gpu_error);
  if (launch.missing.empty()) {
    object["cubin"] = launch.cubin;
    object["memory"] = launch.memory;
    object["parameters"] = boost::algorithm::hex_lower(launch.parameters);
  } else {
    object["missing"] = text_of(launch.missing);
  }
  return json::serialize(object) + '\n';
}

Record parse_record(std::string_view text, const std::string& name) {
  return parse(text, name, [](const Members& members) {
    Record launch;
    members.require("index", launch.index);
    members.require("kernel", launch.kernel);
    members.require("grid", launch.grid);
    members.require("block", launch.block);
    members.read("cluster", launch.cluster);
    members.read("dynamic_smem", launch.dynamic_shared);
    members.read("cooperative", launch.cooperative);
    members.read("programmatic", launch.programmatic);
    members.read("carve_out", launch.carve_out);
    if (launch.carve_out.value_or(0) < 0 || launch.carve_out > 100) throw InputError("`carve_out` is no percentage");
    members.read("prefetched", launch.prefetched);
    members.read("copied", launch.copied);
    for (const HostCopy& copy : launch.copied) {
      if (std::max(copy.address, copy.bytes) > INT64_MAX / 2) throw InputError("`copied` names memory that no GPU has");
    }
    members.read("access_policy", launch.access_policy);
    members.read("priority", launch.priority);
    members.read("gpu", launch.gpu);
    members.read("process", launch.process);
    members.read("stream", launch.stream);
    members.read("after", launch.after);
    members.read("in_graph", launch.in_graph);
    members.read("ranges", launch.ranges);
    members.read("gpu_error", launch.gpu_error);
    members.read("missing", launch.missing);
    if (!launch.missing.empty()) return launch;
    members.require("cubin", launch.cubin);
    members.require("memory", launch.memory);
    members.require("parameters", launch.parameters);
    try {
      launch.parameters = boost::algorithm::unhex(launch.parameters);
    } catch (const boost::algorithm::hex_decode_error&) {
      throw InputError("`parameters` must be pairs of hexadecimal digits");
    }
    return launch;
  });
}

std::string to_json(const std::vector<Region>& regions) {
  json::array list;
  for (const Region& region : regions) {
    json::object object{{"place", kPlaceNames[static_cast<int>(region.place)]},
                        {"address", region.address},
                        {"bytes", region.bytes},
                        {"before", json::array(region.before.begin(), region.before.end())},
                        {"written", list_of(region.written)}};
    if (region.place == Place::kVariable) object["symbol"] = text_of(region.symbol);
    list.push_back(std::move(object));
  }
  return json::serialize(json::object{{"format", kFormat}, {"regions", std::move(list)}});
}

std::vector<Region> parse_regions(std::string_view text, const std::string& name) {
  return parse(text, name, [](const Members& members) {
    const json::value* list = members.find("regions");
    if (list == nullptr || !list->is_array()) throw InputError("`regions` is missing");
    std::vector<Region> regions;
    std::uint64_t end = 0;
    for (const json::value& entry : list->get_array()) {
      const Region& region = regions.emplace_back(read_region(Members(entry)));
      if (region.address < end) throw InputError(fmt::format("{} overlaps the region before it", region.name()));
      end = region.address + region.bytes;
    }
    return regions;
  });
}

}  // namespace smsim::capture
