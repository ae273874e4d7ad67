#pragma once

#include "paddle/device/collective.h"
#include "paddle/device/cuda/status.h"

namespace oarlock::cuda {

// Issues the collective on that stream of the current GPU. NCCL is loaded at the first call. `input` may be `output`.
void IssueCollective(const Collective& collective, const void* input, void* output, cudaStream_t stream);

}  // namespace oarlock::cuda
