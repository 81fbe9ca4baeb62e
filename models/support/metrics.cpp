#include "models/support/metrics.h"

#include <stdexcept>

namespace smsim {

// Every sub-core adds dozens of these after each kernel, so the key keeps its memory.
void Metrics::add(std::string_view name, double amount) {
  thread_local std::string key;
  values_[key = name] += amount;
}

double Metrics::at(std::string_view name) const {
  const auto found = values_.find(std::string(name));
  if (found == values_.end()) throw std::out_of_range("no metric is named " + std::string(name));
  return found->second;
}

}  // namespace smsim
