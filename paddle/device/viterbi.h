#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

// The best-scoring tag for each row, by the Viterbi algorithm. Of equal paths it takes the lower tags.
struct Viterbi {
  const Tensor* emission;    // [rows, tags]
  const Tensor* transition;  // [2 + tags, tags]: scores to start with a tag, to end with it, and from each tag.
  Segments sequences;
  const int64_t* lengths;  // If not null, only the first lengths[i] rows of sequence i count, and the rest give 0.
  Tensor* path;            // int64 [rows]
};

namespace cpu {
void Launch(Cpu on, const Viterbi& viterbi);
}

}  // namespace oarlock
