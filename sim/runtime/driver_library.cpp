// All of libcuda's own code. Its calls are those of our libcudart, which it brings in.
#include <unistd.h>

#include <cstdio>

extern "C" [[gnu::weak]] int cuInit(unsigned flags);

namespace {

// The loader searches a program's RPATH before LD_LIBRARY_PATH, so the libcudart that it found may be NVIDIA's.
[[gnu::constructor]] void require_our_runtime() {
  if (&cuInit != nullptr) return;
  std::fflush(stdout);
  std::fputs(
      "smsim: this program finds NVIDIA's libcudart by a path of its own, so `smsim exec` cannot stand in for it.\n"
      "Where that is an RPATH, link it again with -Xlinker --enable-new-dtags, or use `patchelf --remove-rpath`.\n",
      stderr);
  _exit(2);
}

}  // namespace
