#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace smsim {

// A kernel's printf may stop within a line of stderr. Our next message then starts with what ends that line.
void print_for_kernel(std::FILE* file, std::string_view text);
const char* end_of_open_line();

// While it lives, this thread's warnings go into a list and not to stderr.
class WarningCollector {
 public:
  explicit WarningCollector(std::vector<std::string>& list);
  WarningCollector(const WarningCollector&) = delete;
  WarningCollector& operator=(const WarningCollector&) = delete;
  ~WarningCollector();

 private:
  std::vector<std::string>* outer_;
};

}  // namespace smsim
