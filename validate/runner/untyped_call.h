#pragma once

namespace smsim::validate {

// Calls what dlsym found, for its status. Nothing converts the arguments: each must have the size of its parameter.
template <class... Arguments>
#ifdef __clang__
[[clang::no_sanitize("function")]]  // their types only stand for the library's own
#endif
int call_untyped(void* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

}  // namespace smsim::validate
