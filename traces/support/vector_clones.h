#pragma once

// Compiles a function, with all that it calls, once for each width of vector; the widest that the CPU has is chosen
// when the program starts.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SMSIM_VECTOR_CLONES [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
// The same for scalar code, which gains from the newer instructions for bits, and not from wider vectors.
#define SMSIM_SCALAR_CLONES [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define SMSIM_SCALAR_CLONES [[gnu::flatten]]
#define SMSIM_VECTOR_CLONES
#endif
