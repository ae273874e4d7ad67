#include "paddle/device/gpu/schedule.h"

#include <algorithm>

namespace oarlock::gpu {

void Schedule::Use(const void* block, bool writes) {
  const auto known = std::find_if(uses_.begin(), uses_.end(), [&](const BlockUse& use) { return use.block == block; });
  known != uses_.end() ? void(known->writes |= writes) : uses_.push_back({block, writes});
}

uint32_t Schedule::NextCall() {
  uint32_t wave = 0;
  for (const BlockUse& use : uses_) {
    Earliest& earliest = blocks_[use.block];
    if (earliest.batch != batch_) earliest = {.batch = batch_};
    wave = std::max(wave, use.writes ? earliest.write : earliest.read);
  }
  for (const BlockUse& use : uses_) {
    Earliest& earliest = blocks_[use.block];
    earliest.write = std::max(earliest.write, wave + 1);
    if (use.writes) earliest.read = wave + 1;
  }
  return wave;
}

}  // namespace oarlock::gpu
