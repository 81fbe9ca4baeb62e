// As much of NVIDIA's driver as `smsim measure` calls, with cuda.h's layouts. Its GPU has four SMs at 1.5 GHz, the
// host's memory, and one kernel, saxpy(n, a, x, y), which takes 100 cycles a block. A negative `a` picks a way to
// misbehave. With MOCK_SUITE set it has the calibration suite's kernels instead, which all take a millisecond.
// It stands in for NVML too: the board draws 100 W for each block of the last launch.
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

namespace {

constexpr int kSms = 4;
constexpr int kIllegalAddress = 700;
constexpr int kNotReady = 600;
constexpr std::uint64_t kLaunchCycles = 3000;
enum Mischief { kFault = -1, kHang = -2, kCrash = -3, kWander = -4 };

const std::map<int, int> kAttributes{{13, 1500000}, {16, kSms},   {36, 1000000}, {37, 256},
                                     {38, 1 << 16}, {39, 2048},   {75, 9},       {81, 233472},
                                     {82, 65536},   {97, 232448}, {106, 32}};

std::uint64_t cycle = 1;
int sticky_status = 0;
bool hung = false;
float wandered = 0;
std::atomic<unsigned> watts = 0;

template <class T>
T argument(void** arguments, int index) {
  T value{};
  std::memcpy(&value, arguments[index], sizeof value);
  return value;
}

template <class T>
int answer(T* result, T value) {
  *result = value;
  return sticky_status;
}

// Freeing memory and synchronising wait for the GPU.
int wait_for_gpu() {
  if (hung) std::abort();
  return sticky_status;
}

// `bench` is frame.cuh's. MOCK_SUITE names a file that gets a byte for each launch.
int run_suite_kernel(const unsigned* shapes, const std::uint32_t* bench, const char* log) {
  std::FILE* file = std::fopen(log, "a");
  std::fputc('.', file);
  std::fclose(file);
  std::uint32_t* stamps = nullptr;
  std::memcpy(static_cast<void*>(&stamps), bench, sizeof stamps);
  constexpr std::uint32_t kCycles = 1'500'000;
  // The empty kernel has stamps for one block.
  const unsigned warps = (shapes[0] > 16 ? 1 : shapes[0]) * ((shapes[3] + 31) / 32);
  for (unsigned warp = 0; warp < warps; ++warp, stamps += 4) {
    stamps[0] = stamps[2] = 0xffffff00;
    stamps[1] = stamps[0] + kCycles;
    stamps[3] = stamps[2] + kCycles * 2 / 3;
  }
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return std::getenv("MOCK_NO_GPU") != nullptr ? 100 : 0; }
int cuDriverGetVersion(int* version) { return answer(version, 13010); }
int cuDevicePrimaryCtxRetain(void** context, int) { return answer<void*>(context, &cycle); }
int cuCtxSetCurrent(void*) { return 0; }
int cuCtxSynchronize() { return wait_for_gpu(); }
int cuStreamQuery(void*) { return hung ? kNotReady : sticky_status; }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return answer<std::size_t>(bytes, 1 << 30); }

int cuGetErrorString(int status, const char** text) {
  *text = status == kIllegalAddress ? "an illegal memory access was encountered" : "no CUDA-capable device is detected";
  return 0;
}

int cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "NVIDIA H100 Mock") < 0 ? 1 : 0; }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  return answer(value, kAttributes.contains(attribute) ? kAttributes.at(attribute) : 0);
}

int cuMemAlloc_v2(void** address, std::size_t bytes) { return answer(address, std::malloc(bytes)); }

int cuMemFree_v2(void* address) {
  std::free(address);
  return wait_for_gpu();
}

// With MOCK_CROWDED set, a process gets only the first address that it asks for.
int cuMemAddressReserve(void** address, std::size_t bytes, std::size_t, void* wanted, std::uint64_t) {
  static int asked = 0;
  if (std::getenv("MOCK_CROWDED") != nullptr && asked++ > 0) wanted = nullptr;
  return answer(address, mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

int cuMemAddressFree(void* address, std::size_t bytes) { return munmap(address, bytes); }
int cuMemCreate(std::uint64_t* memory, std::size_t, const void*, std::uint64_t) {
  return answer<std::uint64_t>(memory, 1);
}
int cuMemRelease(std::uint64_t) { return 0; }
int cuMemMap(void*, std::size_t, std::size_t, std::uint64_t, std::uint64_t) { return 0; }
int cuMemUnmap(void*, std::size_t) { return wait_for_gpu(); }
int cuMemSetAccess(void* address, std::size_t bytes, const void*, std::size_t) {
  return mprotect(address, bytes, PROT_READ | PROT_WRITE);
}

int cuMemsetD8_v2(void* to, unsigned char value, std::size_t bytes) {
  std::memset(to, value, bytes);
  return sticky_status;
}

int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return sticky_status;
}

int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return cuMemcpyHtoD_v2(to, from, bytes); }
int cuModuleLoadData(void** module, const void*) { return answer<void*>(module, &cycle); }
int cuFuncSetAttribute(void*, int, int) { return 0; }
int cuModuleUnload(void*) { return wait_for_gpu(); }

// An array of floats, in rows.
int cuArray3DCreate_v2(void** array, const std::size_t* size) { return cuMemAlloc_v2(array, 4 * size[0] * size[1]); }
int cuArrayDestroy(void* array) { return cuMemFree_v2(array); }
int cuSurfObjectCreate(std::uint64_t* surface, const void*) { return answer<std::uint64_t>(surface, 1); }
int cuSurfObjectDestroy(std::uint64_t) { return 0; }

int cuMemcpy3D_v2(const std::uintptr_t* copy) {
  constexpr std::uintptr_t kArray = 3;
  const auto memory = [](const std::uintptr_t* end) { return reinterpret_cast<void*>(end[end[4] == kArray ? 7 : 6]); };
  return cuMemcpyHtoD_v2(memory(copy + 11), memory(copy), copy[22] * copy[23] * copy[24]);
}

// MOCK_MAP names a file that is told of the last one.
int cuTensorMapEncodeTiled(void*, int type, unsigned, void*, const void*, const void*, const void*, const void*, int,
                           int swizzle, int, int) {
  std::ofstream(std::getenv("MOCK_MAP")) << "type " << type << " and swizzle " << swizzle;
  return 0;
}

// A function's handle says only whether it is the one that reads the clocks.
int cuModuleGetFunction(void** function, void*, const char* name) {
  return answer<void*>(function, std::string(name) == "stamp" ? &cycle : nullptr);
}

int cuLaunchKernel(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                   void** arguments, void**) {
  cycle += kLaunchCycles;
  if (function == nullptr) return sticky_status;
  cycle += argument<std::uint64_t>(arguments, 1) * 3 / 2;
  auto* slots = argument<std::uint64_t*>(arguments, 0);
  for (std::uint64_t sm = 0; sm < kSms; ++sm) {
    slots[2 * sm] = cycle + sm * 12345;  // no two SMs' clocks agree
    slots[2 * sm + 1] = cycle * 2 / 3;
  }
  return sticky_status;
}

int cuLaunchKernelEx(const unsigned* shapes, void*, void** arguments, void**) {
  if (std::getenv("MOCK_PROFILED") != nullptr) std::printf("launched %u\n", shapes[0]);
  if (const char* log = std::getenv("MOCK_SUITE"))
    return run_suite_kernel(shapes, static_cast<std::uint32_t*>(arguments[0]), log);
  watts = 100 * shapes[0];
  const auto a = argument<float>(arguments, 1);
  if (a == float{kCrash}) std::abort();
  if (a == float{kFault}) sticky_status = kIllegalAddress;
  if (a == float{kWander}) ++wandered;
  hung = a == float{kHang};
  const auto* x = argument<const float*>(arguments, 2);
  auto* y = argument<float*>(arguments, 3);
  for (int i = 0; i < argument<int>(arguments, 0); ++i) y[i] += a * x[i] + wandered;
  cycle += kLaunchCycles + std::uint64_t{100} * shapes[0];
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int) {
  for (int at = 0; at < 16; ++at) uuid[at] = 17 * at;
  return 0;
}

int nvmlInit_v2() { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) { return std::snprintf(text, size, "1.0") < 0 ? 1 : 0; }
int nvmlDeviceGetClockInfo(void*, int, unsigned* megahertz) { return answer(megahertz, 1500U); }
int nvmlDeviceGetTemperature(void*, int, unsigned* celsius) { return answer(celsius, 40U); }

int nvmlDeviceGetHandleByUUID(const char* uuid, void**) {
  return std::string(uuid) == "GPU-00112233-4455-6677-8899-aabbccddeeff" ? 0 : 6;
}

int nvmlDeviceGetFieldValues(void*, int, unsigned* field) {
  field[7] = field[0] == 186 ? 0 : 3;
  field[8] = 1000 * watts;
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void*, std::uint64_t* millijoules) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  *millijoules = now / std::chrono::milliseconds(100) * 100 * watts;
  return 0;
}
}
