#pragma once

#include <string>

#include "paddle/core/types.h"

namespace oarlock {

// Why the offsets cannot describe that many rows, or "" if they can. Negative `rows` match any.
std::string LoDFault(const LoD& lod, int64_t rows);

struct RowRange {
  size_t begin;
  size_t end;
  size_t size() const { return end - begin; }
};

// The rows of entries [begin, end) of `level`; one past the last level, the entries are rows. The levels of those
// entries are appended to the last levels of `taken`, which start as {0}.
RowRange TakeSequences(const LoD& lod, size_t level, size_t begin, size_t end, LoD& taken);

inline LoD EmptyBatchLoD(size_t levels) { return LoD(levels, std::vector<size_t>{0}); }

// The number of entries of the outermost level, or of rows if there is none.
inline size_t BatchSize(const Tensor& tensor) {
  return tensor.NumLevels() > 0 ? tensor.lod()[0].size() - 1 : static_cast<size_t>(tensor.dims()[0]);
}

}  // namespace oarlock
