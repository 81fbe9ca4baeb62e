#pragma once

#include <span>

namespace smsim {

struct BuiltinConfig {
  const char* name;
  const char* text;
};

// The files of configs/, by name. The build generates the definition.
std::span<const BuiltinConfig> builtin_configs();

}  // namespace smsim
