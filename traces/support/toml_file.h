// Typed reads of TOML. Every failure is an InputError that starts with the file and line.
#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "traces/support/error.h"

namespace smsim::toml_file {

toml::table parse(std::string_view text, const std::string& name);
toml::table load(const std::filesystem::path& path);

// As a TOML string.
std::string quote(const std::string& text);

// "gemm.toml:12"
std::string place(const toml::node& node);
[[noreturn]] void fail(const toml::node& node, std::string_view message);

// Calls `read`, and puts the place of `node` in front of any complaint.
template <class Read>
auto blaming(const toml::node& node, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    fail(node, error.what());
  }
}

// The optional key `format` may be no more than `newest`.
void check_format(const toml::table& file, int newest);
void refuse_unknown_keys(const toml::table& table, const std::vector<std::string>& known);
const toml::node& require(const toml::table& table, std::string_view key);

// `what` names the value in messages.
const toml::table& as_table(const toml::node& node, std::string_view what);
const toml::array& as_array(const toml::node& node, std::string_view what);
const std::string& as_string(const toml::node& node, std::string_view what);
bool as_bool(const toml::node& node, std::string_view what);
// False where the key is absent.
bool is_set(const toml::table& table, const char* key);
double as_number(const toml::node& node, std::string_view what);
// Takes a float too, where it is whole.
std::int64_t as_integer(const toml::node& node, std::string_view what, std::int64_t least = INT64_MIN,
                        std::int64_t most = INT64_MAX);
// The position of the string in `choices`, whatever its letter case.
std::size_t as_choice(const toml::node& node, std::string_view what, const std::vector<std::string>& choices);

}  // namespace smsim::toml_file
