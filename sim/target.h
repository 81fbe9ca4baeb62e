// Which GPU a job's code runs on, where that need not be the one that it was compiled for. Throws InputError.
#pragma once

#include <span>
#include <string>

#include "sim/simulate.h"
#include "traces/format/accel_sim/import.h"

namespace smsim {

// The built-in GPU nearest to sm_`architecture`.
std::string nearest_gpu(int architecture);
// --gpu, or else that one.
std::string gpu_for(const Job& job, int architecture);

// Names every opcode that the GPU has no unit for, with its first line.
void check_opcodes(std::span<const accel_sim::Imported::Form> forms, const GpuConfig& gpu);

// Whether the kernel's stall counts were compiled for other fixed latencies than the GPU's.
bool needs_new_stalls(const Kernel& kernel, const GpuConfig& gpu);

// Refuses a kernel that needs a unit which is not there.
void check_units(const Kernel& kernel, const GpuConfig& gpu);

// Tells the user where the code is another generation's.
void note_generation(const Kernel& kernel, const GpuConfig& gpu);

}  // namespace smsim
