// From the code that a program carries to the cubin that a GPU would run. Throws Failure and InputError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace smsim::runtime {

struct DeviceCode {
  std::string cubin;
  int ptx_architecture = 0;  // where a fat binary had only PTX
};

// `image` is a fat binary, nvcc's wrapper of one, a cubin, or PTX that ends with a 0.
DeviceCode cubin_for(const void* image, int architecture);
// For a file, whose size is known: refuses one that ends before its headers say.
void check_image(std::string_view file);

struct LinkInput {
  std::string extension;  // by which nvlink knows its kind
  std::string bytes;
};

// One cubin from relocatable code.
std::string link(const std::vector<LinkInput>& inputs, int architecture);

}  // namespace smsim::runtime
