#include "paddle/device/device.h"

#include "paddle/device/cpu/cpu_device.h"
#include "paddle/fluid/platform/init.h"

oarlock::Device& oarlock::Device::For(const Place& place) {
  static auto* const cpu = new cpu::CpuDevice;
  Allocator::For(place);  // Refuses every other place.
  return *cpu;
}

void paddle::framework::InitDevices(bool /*init_p2p*/) { oarlock::Device::For(platform::CPUPlace()); }
