#include "paddle/device/device.h"

#include <hwy/targets.h>

#include <cstdlib>

#include "paddle/core/error.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/fluid/platform/init.h"

namespace oarlock {
namespace {

// It is no flag, because packed weights suit one instruction set: it cannot change once a kernel has run.
void LimitInstructions() {
  const char* setting = std::getenv("OARLOCK_MAX_CPU_ISA");
  if (setting == nullptr || *setting == '\0') return;
  const std::string_view name = setting;
  OARLOCK_CHECK(name == "avx2" || name == "sse4", "OARLOCK_MAX_CPU_ISA must be avx2 or sse4, not '", name, "'");
  // Highway gives the better x86 targets the lower bits.
  hwy::DisableTargets((name == "avx2" ? HWY_AVX2 : HWY_SSE4) - 1);
}

}  // namespace

Device& Device::For(const Place& place) {
  static auto* const cpu = (LimitInstructions(), new cpu::CpuDevice);
  return is_cpu_place(place) ? *cpu : dynamic_cast<Device&>(Allocator::For(place));
}

}  // namespace oarlock

void paddle::framework::InitDevices(bool /*init_p2p*/) { oarlock::Device::For(platform::CPUPlace()); }
