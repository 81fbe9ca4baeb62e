#include "models/support/metrics.h"

#include <stdexcept>

namespace smsim {

double Metrics::at(std::string_view name) const {
  const auto found = values_.find(std::string(name));
  if (found == values_.end()) throw std::out_of_range("no metric is named " + std::string(name));
  return found->second;
}

}  // namespace smsim
