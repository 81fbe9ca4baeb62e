#include "validate/runner/power_meter.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <future>
#include <thread>

namespace smsim::validate {
namespace {

// The sensor renews its readings about ten times a second, and the first ones still tell of the time before.
constexpr double kSettlingSeconds = 0.25;
constexpr std::chrono::milliseconds kPollInterval{5};
// The host waits for the GPU after so much work, so that the queue stays short.
constexpr double kBatchSeconds = 0.025;

constexpr unsigned kInstantPower = 186;  // nvmlDeviceGetPowerUsage would average over a whole second
constexpr int kSmClock = 1;
constexpr int kDieSensor = 0;

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  std::int64_t timestamp = 0;
  std::int64_t latency = 0;
  int type = 0;
  int status = 0;
  alignas(8) unsigned value = 0;
};

double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

struct PowerMeter::Sample {
  double time = 0;
  double joules = 0;
  double watts = 0;
};

template <class... Arguments>
void PowerMeter::call(const char* function, Arguments... arguments) const {
  if (const int status = nvml_.status_of(function, arguments...); status != 0)
    throw DriverError(fmt::format("the board's power cannot be read: {} returned {}", function, status));
}

PowerMeter::PowerMeter(const Driver& driver, double most_seconds) : driver_(driver), most_seconds_(most_seconds) {
  if (!nvml_.loaded()) throw DriverError(fmt::format("--power needs the driver's NVML: {}", dlerror()));
  call("nvmlInit_v2");
  // NVML numbers the GPUs in its own way, and sees those that CUDA_VISIBLE_DEVICES hides.
  const auto bytes = driver.get<std::array<std::uint8_t, 16>>("cuDeviceGetUuid_v2", 0);
  std::string uuid = "GPU-";
  for (std::size_t at = 0; at < bytes.size(); ++at)
    uuid += fmt::format("{}{:02x}", at >= 4 && at <= 10 && at % 2 == 0 ? "-" : "", bytes[at]);
  call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_);
}

PowerMeter::Sample PowerMeter::sample() const {
  FieldValue power{.field = kInstantPower};
  // A GPU may have either reading alone.
  if (const int status = nvml_.status_of("nvmlDeviceGetFieldValues", device_, 1, &power); status != 0)
    power.status = status;
  std::uint64_t millijoules = 0;
  nvml_.status_of("nvmlDeviceGetTotalEnergyConsumption", device_, &millijoules);
  return {clock_seconds(), 1e-3 * static_cast<double>(millijoules), power.status == 0 ? 1e-3 * power.value : NAN};
}

Figures PowerMeter::measure(const std::function<void()>& start, double seconds) const {
  const double begin = clock_seconds();
  Figures figures;
  auto polling = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::duration<double>(kSettlingSeconds));
    unsigned megahertz = 0;
    unsigned celsius = 0;
    if (nvml_.status_of("nvmlDeviceGetClockInfo", device_, kSmClock, &megahertz) == 0)
      figures["board__sm_mhz"] = megahertz;
    if (nvml_.status_of("nvmlDeviceGetTemperature", device_, kDieSensor, &celsius) == 0)
      figures["board__celsius"] = celsius;
    std::vector<Sample> samples;
    for (; clock_seconds() < begin + seconds; std::this_thread::sleep_for(kPollInterval)) samples.push_back(sample());
    return samples;
  });

  double launches = 0;
  double spent = 0;
  for (double batch = 1; polling.wait_for(std::chrono::seconds(0)) != std::future_status::ready;) {
    const double from = clock_seconds();
    for (int launch = 0; launch < batch; ++launch) start();
    driver_.finish(most_seconds_);
    const double until = clock_seconds();
    if (until > begin + kSettlingSeconds) {
      launches += batch;
      spent += until - from;
    }
    batch = std::ceil(batch * std::min(kBatchSeconds / (until - from), 8.0));
  }
  std::vector<Sample> samples = polling.get();

  std::vector<double> watts;
  for (const Sample& each : samples) {
    if (!std::isnan(each.watts)) watts.push_back(each.watts);
  }
  if (!watts.empty()) figures[kSampledPower] = median(watts);
  // The counter moves in steps, so only the time from one step to another counts.
  samples.erase(std::ranges::unique(samples, {}, &Sample::joules).begin(), samples.end());
  if (samples.size() >= 3)
    figures[kBoardPower] = (samples.back().joules - samples[1].joules) / (samples.back().time - samples[1].time);
  if (!figures.contains(kBoardPower) && watts.empty())
    throw DriverError(fmt::format("the power sensor gave no reading in {} s; raise --power", seconds));
  if (spent > 0) figures[kLaunchRate] = launches / spent;
  return figures;
}

}  // namespace smsim::validate
