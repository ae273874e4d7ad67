#pragma once

#include <cstdint>

namespace oarlock {

// The rows of one sequence, in a batch that may have padding between them.
struct Span {
  int64_t first;
  int64_t length;
};

}  // namespace oarlock
