#pragma once

#include "paddle/device/cpu/panels.h"
#include "paddle/device/cpu/scratch.h"

namespace oarlock::cpu {

// The panels of `gemm.b`: kept with its storage if it is a weight, else made in `scratch`. `rows` is how many rows
// will be multiplied by them in all.
Panels PanelsFor(const Gemm& gemm, const PanelLayout& layout, int64_t rows, Scratch& scratch);

inline int64_t ProductCycles(int64_t m, int64_t k, int64_t n) { return std::max<int64_t>(m, 2) * k * (n + 15) / 32; }

}  // namespace oarlock::cpu
