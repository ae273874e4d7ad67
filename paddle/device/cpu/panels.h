// Matrix products over a packed right operand, on one thread. The Gemm primitive and the recurrent cells share them.
#pragma once

#include <bit>

#include "paddle/device/primitives.h"

namespace oarlock::cpu {

// A [k, n] matrix as panels of a few vectors' width, through each of which the kernel streams row by row.
struct Panels {
  const char* data;      // Null if the matrix is packed as it is needed, a stretch of one panel at a time.
  int64_t panel_stride;  // In bytes, like the next.
  int64_t row_stride;
  const char* rest;  // The columns after the last whole panel, in rows padded with zeros to whole vectors.
};

// How this processor cuts a matrix into panels.
class PanelLayout {
 public:
  PanelLayout(DType type, int64_t k, int64_t n);

  int64_t width() const { return width_; }
  int64_t count() const { return (n_ + width_ - 1) >> std::countr_zero(static_cast<uint64_t>(width_)); }
  int64_t bytes() const { return whole_bytes() + rest_bytes(); }
  int64_t rest_bytes() const;

  // Packs panels [begin, end) into their places in `packed`, which has bytes() bytes.
  void Pack(const Matrix& b, int64_t begin, int64_t end, void* packed) const;
  Panels Packed(const void* packed) const;

  // Reads the whole panels where they are, and packs only the rest. The columns of `b` must be adjacent.
  Panels InPlace(const Matrix& b, void* rest) const;

 private:
  int64_t whole_bytes() const { return (n_ & -width_) * k_ * size_; }
  void PackPanel(const Matrix& b, int64_t panel, char* to) const;

  DType type_;
  int64_t size_, k_, n_, lanes_, width_;  // The last two are powers of two.
};

constexpr int64_t kTileRows = 6;

// Memory that a product's tiles bring into the cache as they work, since their arithmetic leaves the bus idle.
struct Fetch {
  const char* from;
  int64_t step;   // In bytes, for each level of a tile's depth.
  int64_t pitch;  // From one tile's first address to the next one's.
  int64_t tiles;
};

// Rows [row_begin, row_end) of the product, in the columns of panels [panel_begin, panel_end). It uses up the
// `fetches`; without any, it fetches what it reads itself.
void MultiplyPanels(const Gemm& gemm, const Panels& b, int64_t row_begin, int64_t row_end, int64_t panel_begin,
                    int64_t panel_end, std::span<Fetch> fetches = {});

}  // namespace oarlock::cpu
