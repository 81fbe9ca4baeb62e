#pragma once

#include <string>

namespace smsim {

// Every metric that a run can give, with its meaning, as tables in Markdown.
std::string describe_metrics();

}  // namespace smsim
