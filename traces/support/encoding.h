#pragma once

#include <string>
#include <string_view>

#include "traces/support/error.h"

namespace smsim {

// A text file without its byte-order mark. Throws InputError, which starts with `place`, where that is UTF-16's.
inline std::string_view as_utf8(std::string_view text, const std::string& place = {}) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw InputError(place + (place.empty() ? "" : ": ") + "the file is UTF-16; save it as UTF-8");
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

}  // namespace smsim
