#include "paddle/core/convert.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {

void Launch(Cpu /*on*/, const RandomFill& fill) {
  constexpr int64_t kChunk = 256;
  const Tensor& output = *fill.output;
  const bool cheap = fill.distribution == Distribution::kUniform || fill.distribution == Distribution::kBernoulli;
  ParallelFor(output.numel(), output.numel() * (cheap ? 4 : 100), [&](int64_t begin, int64_t end) {
    std::array<double, kChunk> drawn;
    for (; begin < end; begin += kChunk) {
      const int64_t count = std::min(kChunk, end - begin);
      for (int64_t i = 0; i < count; ++i) drawn[i] = Draw(fill.distribution, fill.a, fill.b, fill.key, begin + i);
      Convert(drawn.data(), DType::FP64, BytesOf(output) + begin * SizeOfType(output.type()), output.type(), count);
    }
  });
}

}  // namespace oarlock::cpu
