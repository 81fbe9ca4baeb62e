#include "traces/launch/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <iterator>
#include <map>
#include <string>

#include "traces/launch/tensor_map.h"
#include "traces/support/files.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

using toml_file::as_integer;
using toml_file::as_string;
using toml_file::fail;
using toml_file::require;

// The entry of `named` that the string at `node` names.
template <class T>
const T& look_up(const std::map<std::string, T>& named, const toml::node& node, const char* key) {
  const std::string& name = as_string(node, key);
  if (const auto found = named.find(name); found != named.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(named.size());
  for (const auto& entry : named) known.push_back(entry.first);
  fail(node, fmt::format("no [[{}]] is named `{}`{}", key, name, suggestion(name, known)));
}

std::string scalar(const ElementType& type, const toml::node& node) {
  std::vector<std::byte> bytes(type.bytes);
  if (type.is_float()) {
    type.store(std::array{toml_file::as_number(node, type.name)}, bytes.data());
  } else {
    // TOML has no integer above 2^63 - 1, so a u64 takes a negative number for its bits.
    const bool is_signed = type.format == ElementType::Format::kSigned || type.bytes == 8;
    const auto most = static_cast<std::int64_t>(UINT64_MAX >> (64 - 8 * type.bytes + (is_signed ? 1 : 0)));
    type.store(std::array{as_integer(node, type.name, is_signed ? -most - 1 : 0, most)}, bytes.data());
  }
  return std::string(bytes_of(bytes));
}

std::string unhex(const toml::node& node) {
  std::string digits = as_string(node, "hex");
  std::erase(digits, ' ');
  try {
    return boost::algorithm::unhex(digits);
  } catch (const boost::algorithm::hex_decode_error&) {
    fail(node, "`hex` must be pairs of hexadecimal digits");
  }
}

class Encoder {
 public:
  Encoder(const toml::table& file, const std::vector<Buffer>& buffers, const DriverObjects& objects)
      : objects_(objects) {
    kinds_.insert(kinds_.end(), {"buffer", "tensor_map", "texture", "surface", "bool", "hex", "struct"});
    for (const Buffer& buffer : buffers) {
      if (!buffers_.emplace(buffer.name, &buffer).second) {
        fail(require(*buffer.table, "name"), fmt::format("the name `{}` is used twice", buffer.name));
      }
    }
    for (const toml::table* table : tables_of(file, "tensor_map")) {
      const toml::node& name = require(*table, "name");
      const auto words = encode_tensor_map(*table, *look_up(buffers_, require(*table, "buffer"), "buffer"));
      if (!tensor_maps_.emplace(as_string(name, "name"), bytes_of(words)).second) {
        fail(name, fmt::format("the name `{}` is used twice", as_string(name, "name")));
      }
    }
  }

  // A struct is padded to `struct_size`; one that is a member of another has none, and ends with its last member.
  std::string encode(const toml::node& node, std::size_t struct_size, bool member) const {
    const toml::table* entry = node.as_table();
    if (entry == nullptr) fail(node, "an argument is a table, such as { i32 = 5 } or { buffer = \"a\" }");
    const auto [kind, spelling] = kind_of(*entry, member);
    const toml::node& value = require(*entry, spelling);
    if (kind < kElementTypes.size()) return scalar(kElementTypes.at(kind), value);
    const auto made = objects_.find({kinds_[kind], value.value_or(std::string())});
    if (made != objects_.end()) return made->second;
    if (kinds_[kind] == "tensor_map") return look_up(tensor_maps_, value, "tensor_map");
    if (kinds_[kind] == "texture" || kinds_[kind] == "surface") {
      std::map<std::string, std::string> handles;
      for (const auto& [key, bytes] : objects_) {
        if (key.first == kinds_[kind]) handles.emplace(key.second, bytes);
      }
      return look_up(handles, value, kinds_[kind].c_str());
    }
    if (kinds_[kind] == "bool") return {static_cast<char>(toml_file::as_bool(value, "bool"))};
    if (kinds_[kind] == "hex") return unhex(value);
    if (kinds_[kind] == "struct") return structure(value, struct_size);
    const toml::node* offset = entry->get("offset");
    const std::uint64_t address =
        look_up(buffers_, value, "buffer")->address + (offset != nullptr ? as_integer(*offset, "offset") : 0);
    return std::string(bytes_of(std::array{address}));
  }

 private:
  // With its key, which for a type may have capitals.
  std::pair<std::size_t, std::string> kind_of(const toml::table& entry, bool member) const {
    std::vector<std::string> keys = kinds_;
    for (const auto& [key, value] : entry) {
      std::replace(keys.begin(), keys.begin() + kElementTypes.size(), lowercase(key.str()), std::string(key.str()));
    }
    const std::vector<std::string> spelled = keys;
    if (entry.contains("buffer")) keys.emplace_back("offset");
    if (member) keys.emplace_back("at");
    toml_file::refuse_unknown_keys(entry, keys);
    const auto given = [&](const std::string& kind) { return entry.contains(kind); };
    if (std::ranges::count_if(spelled, given) != 1) {
      fail(entry, fmt::format("an argument has exactly one of these keys: {}", fmt::join(kinds_, ", ")));
    }
    const auto found = std::ranges::find_if(spelled, given);
    return {found - spelled.begin(), *found};
  }

  // By default where C++ puts it: a scalar or a pointer lies at a multiple of its size.
  static std::size_t offset_of(const toml::table& member, std::size_t size, std::size_t end_of_last) {
    if (const toml::node* at = member.get("at")) return as_integer(*at, "at", 0, UINT16_MAX);
    for (const char* kind : {"hex", "struct", "tensor_map"}) {
      if (member.contains(kind)) fail(member, fmt::format("a member that is a `{}` needs its byte offset, `at`", kind));
    }
    return (end_of_last + size - 1) / size * size;
  }

  std::string structure(const toml::node& members, std::size_t size) const {
    std::string bytes(size, '\0');
    std::string taken;
    std::size_t end = 0;
    for (const toml::node& member : toml_file::as_array(members, "struct")) {
      const std::string value = encode(member, 0, true);
      const std::size_t at = offset_of(*member.as_table(), value.size(), end);
      end = at + value.size();
      bytes.resize(std::max(bytes.size(), end));
      taken.resize(bytes.size());
      if (taken.find('x', at) < end) fail(member, fmt::format("the member at byte {} overlaps another", at));
      bytes.replace(at, value.size(), value);
      taken.replace(at, value.size(), value.size(), 'x');
    }
    return bytes;
  }

  const DriverObjects& objects_;
  std::vector<std::string> kinds_ = element_type_names();
  std::map<std::string, const Buffer*> buffers_;
  std::map<std::string, std::string> tensor_maps_;
};

// "float*" and "int" of "void k<2>(float*, int)". Nothing for a C symbol.
std::vector<std::string> parameter_types(const std::string& symbol) {
  const std::string name = demangle(symbol);
  std::vector<std::string> types;
  if (!name.ends_with(')')) return types;
  int depth = 0;
  for (std::size_t at = name.size() - 1, end = at; at-- > 0 && depth >= 0;) {
    depth +=
        static_cast<int>(name[at] == ')' || name[at] == '>') - static_cast<int>(name[at] == '(' || name[at] == '<');
    if (depth > 0 || (depth == 0 && name[at] != ',')) continue;
    types.insert(types.begin(), boost::trim_copy(name.substr(at + 1, end - at - 1)));
    end = at;
  }
  return types;
}

// Zero has the same bits in both. A large integer may well be a float's bits, as in a converted capture.
bool is_mistaken(const ElementType& given, const toml::node& value, const std::string& type) {
  const double number = value.value_or(0.0);
  if (number == 0) return false;
  if (!given.is_float()) return (type == "float" || type == "double") && std::abs(number) < 0x1p23;
  return type.ends_with('*') || type.starts_with("unsigned ") || type == "short" || type == "int" || type == "long" ||
         type == "long long";
}

}  // namespace

std::vector<const toml::table*> tables_of(const toml::table& file, const char* key) {
  std::vector<const toml::table*> tables;
  const toml::node* list = file.get(key);
  if (list == nullptr) return tables;
  if (!list->is_array()) fail(*list, fmt::format("write [[{}]], with two brackets", key));
  for (const toml::node& node : *list->as_array()) tables.push_back(&toml_file::as_table(node, key));
  return tables;
}

std::vector<std::byte> pack_arguments(const toml::table& file, const std::vector<Buffer>& buffers,
                                      const std::vector<sass::ParameterSlot>& slots, const DriverObjects& objects) {
  const Encoder encoder(file, buffers, objects);
  const toml::node* args = file.get("args");
  const std::size_t given = args != nullptr ? toml_file::as_array(*args, "args").size() : 0;
  if (given != slots.size()) {
    std::vector<std::uint32_t> sizes;
    std::ranges::transform(slots, std::back_inserter(sizes), &sass::ParameterSlot::size);
    fail(args != nullptr ? *args : file,
         fmt::format("`args` has {} entries, and the kernel takes {} (sizes in bytes: [{}])", given, slots.size(),
                     fmt::join(sizes, ", ")));
  }
  std::vector<std::byte> block;
  for (std::size_t i = 0; i < given; ++i) {
    const toml::node& entry = *args->as_array()->get(i);
    const std::string bytes = encoder.encode(entry, slots[i].size, false);
    if (bytes.size() != slots[i].size) {
      fail(entry, fmt::format("argument {} of {} is {} bytes, and the kernel's parameter is {}", i + 1, given,
                              bytes.size(), slots[i].size));
    }
    block.resize(std::max(block.size(), slots[i].offset + bytes.size()));
    std::ranges::copy(std::as_bytes(std::span(bytes)), block.begin() + slots[i].offset);
  }
  return block;
}

void check_argument_types(const toml::table& file, const std::string& symbol) {
  const std::vector<std::string> types = parameter_types(symbol);
  const toml::array* args = file["args"].as_array();
  if (args == nullptr || args->size() != types.size()) return;
  for (std::size_t i = 0; i < types.size(); ++i) {
    for (const auto& [key, value] : toml_file::as_table(*args->get(i), "args")) {
      for (const ElementType& given : kElementTypes) {
        if (lowercase(key.str()) != given.name || !is_mistaken(given, value, types[i])) continue;
        warn(fmt::format("{}: argument {} of {} is given as {}, and the kernel reads its bits as `{}`",
                         toml_file::place(value), i + 1, types.size(), given.name, types[i]));
      }
    }
  }
}

}  // namespace smsim
