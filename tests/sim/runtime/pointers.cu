// Function pointers that pass from one kernel to another. With -rdc, each function is linked only once.
#include <cstdio>

using Function = int (*)(int);

__device__ __noinline__ int next(int x) { return x + 1; }
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int less(int x) { return x - 3; }
__device__ Function table[] = {next, twice};

struct Base {
  __device__ virtual int answer() { return 1; }
};
struct Derived : Base {
  __device__ int answer() override { return 42; }
};

struct State {
  int results[4];
  Base* object;
  Function function;
  char padding[4 << 20];
};

__global__ void make(State* state, int first) {
  state->results[0] = table[first](10);
  state->object = new Derived;
  state->function = less;
}

__global__ void use(State* state, int second) {
  state->results[1] = table[second](10);
  state->results[2] = state->object->answer();
  state->results[3] = state->function(10);
}

// It makes no call, so none of those functions is linked with it.
extern "C" __global__ void plain(int* result) { *result = 7; }

int main() {
  State* state = nullptr;
  if (cudaMallocManaged(&state, sizeof(State)) != cudaSuccess) {
    std::puts("no memory");
    return 1;
  }
  make<<<1, 1>>>(state, 0);
  use<<<1, 1>>>(state, 1);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("%d %d %d %d\n", state->results[0], state->results[1], state->results[2], state->results[3]);
  return status;
}
