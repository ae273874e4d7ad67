// How the kernels of paddle/device/gpu run on the host. launch.h includes this.
#pragma once

#include "tests/mock_gpu/team.h"

namespace oarlock::gpu {

template <typename T>
void AtomicAdd(T* total, T term) {
  *total += term;
}

// Last task first, so that a kernel that relies on their order goes wrong.
template <typename Kernel, bool kTeams>
struct FixedEntry final : MockEntry {
  void Run(const KernelCall& call, const uint64_t* words) const override {
    const auto& argument = *reinterpret_cast<const Argument<Kernel>*>(words);
    if constexpr (kTeams) {
      RunTeam(call.threads, [&](const Team& team) {
        for (int64_t i = argument.head.tasks; i-- > 0;) argument.kernel(team, i);
      });
    } else {
      for (int64_t i = argument.head.tasks; i-- > 0;) argument.kernel(i);
    }
  }
};

template <typename Kernel, bool kTeams = false>
const void* EachEntry() {
  static const MockEntry* const entry = new FixedEntry<Kernel, kTeams>;
  return entry;
}

template <typename Kernel>
const void* TeamEntry() {
  return EachEntry<Kernel, true>();
}

}  // namespace oarlock::gpu
