#pragma once

#include <string>
#include <string_view>

namespace smsim::sass {

// nvdisasm's listing of raw machine code. `target` is its name for the architecture: "SM90a". Throws InputError.
std::string run_nvdisasm(std::string_view code, const std::string& target);

}  // namespace smsim::sass
