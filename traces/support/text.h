#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace smsim {

std::string lowercase(std::string_view text);

// Ends a message about a name that is not among `known`: "; did you mean `count`?", and a short list in full.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

// "ns::saxpy<4>(float*, int)" for a mangled C++ name; any other name as it is.
std::string demangle(const std::string& name);
// The same with no return type, namespaces or parameters: "saxpy<4>".
std::string short_name(const std::string& symbol);
// Less the spaces that C++ does not need: "k<unsigned int,0>".
std::string without_spacing(std::string_view name);
// Whether a user who types `wanted` means `symbol`: its own spelling, or its C++ name with or without the parameters,
// template arguments and namespaces.
bool names_symbol(std::string_view wanted, const std::string& symbol);

// Valid UTF-8 on one line, with nothing that a terminal would obey.
std::string printable(std::string_view text);
// Cut to `width` characters, of which the last are then dots.
std::string shortened(std::string_view text, std::size_t width);

// "1 block", "1,024 blocks".
std::string counted(std::uint64_t count, const char* noun, const char* plural = "s");

// Tells the user, on stderr, of something that does not stop the run.
void warn(std::string_view message);

}  // namespace smsim
