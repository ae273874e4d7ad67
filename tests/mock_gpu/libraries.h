// What cuBLAS, cuDNN, CUB and NVRTC's kernels do, on the host. Each refuses what the real one's documentation rules
// out.
#pragma once

#include "tests/mock_gpu/team.h"

namespace oarlock::gpu {

void Execute(const ProductCall& call);
void Execute(const ConvolutionCall& call);
void Execute(const SortCall& call);
std::unique_ptr<MockEntry> Interpreter(const MapForm& form);

}  // namespace oarlock::gpu
