// traffic CUBIN TABLE [once]: runs the rows of TABLE, which traffic.py writes, and prints each SM's cycles.
// `once` launches each row one time only, for Nsight Compute.
#include <fstream>
#include <sstream>

#include "common.cuh"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const bool once = argc > 3;
  const std::size_t bytes = once ? 128 << 20 : 1 << 30;  // Nsight Compute saves and restores every buffer
  char* in = device_array<char>(bytes + 4096);
  char* out = device_array<char>(bytes + 4096);
  int* const device_ranks = device_array<int>(sm_count());
  unsigned* cycles = device_array<unsigned>(sm_count());
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadFromFile(&library, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0));
  for (int i = 0; i < (once ? 0 : 2000); ++i) evict_l2();  // raises the clocks

  std::ifstream table(argv[2]);
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    std::string name, kernel_name;
    unsigned warps = 0, traffic[10] = {};
    row >> name >> kernel_name >> warps;
    for (unsigned& field : traffic) row >> field;
    std::vector<int> ranks(sm_count(), -1);
    int chosen = 0;
    for (int sm = 0; row >> sm;) ranks.at(sm) = chosen++;
    check(cudaMemcpy(device_ranks, ranks.data(), ranks.size() * sizeof(int), cudaMemcpyHostToDevice));

    cudaKernel_t kernel = nullptr;
    check(cudaLibraryGetKernel(&kernel, library, kernel_name.c_str()));
    int* ranks_argument = chosen != 0 ? device_ranks : nullptr;
    void* arguments[] = {&in, &out, traffic, &ranks_argument, &cycles};
    const unsigned blocks = chosen != 0 ? sm_count() : traffic[7];
    check(cudaMemset(cycles, 0, sm_count() * sizeof(unsigned)));
    for (int i = 0; i < (once ? 1 : 3); ++i) check(cudaLaunchKernel(kernel, blocks, warps * 32, arguments, 0, nullptr));
    print(name, to_host(cycles, chosen));
  }
  check(cudaDeviceSynchronize());
}
