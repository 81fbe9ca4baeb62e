// What the views in a terminal share.
#pragma once

#include <string>
#include <string_view>

namespace smsim::explain {

// `text` after `lead`, broken at spaces, with its later lines under its first. Ends in a newline.
std::string hanging(std::string_view lead, std::string_view text);

}  // namespace smsim::explain
