#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>
#include <string_view>

#include "traces/support/encoding.h"
#include "traces/support/error.h"

namespace smsim {

// Throws InputError, which starts with the line.
inline boost::json::value parse_json(std::string_view text) {
  text = as_utf8(text);
  boost::json::parser parser;
  boost::system::error_code error;
  const std::string_view read = text.substr(0, parser.write(text.data(), text.size(), error));
  if (!error) return parser.release();
  throw InputError(fmt::format("line {}, column {}: {}", std::ranges::count(read, '\n') + 1,
                               read.size() - read.rfind('\n'), error.message()));
}

}  // namespace smsim
