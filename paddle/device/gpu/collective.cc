// Collectives between GPUs. They go to the driver directly, and so are in no graph.
#include "paddle/device/collective.h"

#include "paddle/device/gpu/gpu.h"

namespace oarlock::gpu {
namespace {

void Launch(Gpu& gpu, const Collective& collective) {
  // After a fault this GPU's kernels stop, and what it would send must not reach the others' weights.
  gpu.Advance(Device::kChecked, {});
  Team& team = *collective.team;
  // A thread that has failed never comes, and the others' GPUs would wait for ever.
  if (collective.kind == Collective::kBarrier || dynamic_cast<ThreadTeam*>(&team) != nullptr) {
    team.Run({&team, Collective::kBarrier});
  }
  if (collective.kind == Collective::kBarrier || collective.output->numel() == 0) return;
  const void* input = gpu.In(collective.input);
  void* output = gpu.Out(collective.output);
  if (team.size() == 1) return input != nullptr ? CopyBytes(gpu, input, output, Bytes(*collective.output)) : void();
  gpu.queue().Flush();
  gpu.driver().Exchange(collective, input != nullptr ? input : output, output);
  if (!collective.background) gpu.driver().AwaitExchanges();
}
OARLOCK_ON_GPU(Collective);

void Launch(Gpu& gpu, const Arrival& /*arrival*/) {
  gpu.queue().Flush();
  gpu.driver().AwaitExchanges();
}
OARLOCK_ON_GPU(Arrival);

}  // namespace
}  // namespace oarlock::gpu
