#pragma once

#include "paddle/core/lod.h"
#include "paddle/ops/ops.h"

namespace oarlock {

// Builds a tensor from runs of entries of others.
class Assembly {
 public:
  explicit Assembly(size_t levels) : lod_(EmptyBatchLoD(levels)) {}

  // Entries [begin, end) of that level of `source`; one past its last level, they are rows.
  void Add(const Tensor& source, size_t level, size_t begin, size_t end) {
    const RowRange rows = TakeSequences(source.lod(), level, begin, end, lod_);
    pieces_.push_back({&source, rows});
    rows_ += static_cast<int64_t>(rows.size());
  }

  // Starts another tensor.
  void Clear() {
    for (std::vector<size_t>& level : lod_) level.resize(1);
    pieces_.clear();
    rows_ = 0;
  }

  LoD& lod() { return lod_; }

  // `model` gives the type and the shape of a row.
  void Finish(const Context& c, const Tensor& model, Tensor& out) {
    out.Resize(WithRows(model.dims(), rows_)).set_type(model.type());
    // The steps of a batch often have equal LoDs, and then share one.
    if (last_.lod() != lod_) last_.set_lod(lod_);
    out.ShareLoDWith(last_);
    const int64_t bytes = RowBytes(out);
    if (pieces_.size() == 1) {
      const DDim dims = out.dims();
      out.ShareDataWith(pieces_[0].source->Slice(pieces_[0].rows.begin, pieces_[0].rows.end)).Resize(dims);
      return;
    }
    c.Allocate(out);
    char* to = BytesOf(out);
    Copier copier(c.device());
    for (const auto& [source, rows] : pieces_) {
      copier.Add({BytesOf(*source) + rows.begin * bytes, to, static_cast<int64_t>(rows.size()) * bytes});
      to += rows.size() * bytes;
    }
    copier.Flush();
  }

 private:
  struct Piece {
    const Tensor* source;
    RowRange rows;
  };
  LoD lod_;
  Tensor last_;  // For its LoD.
  std::vector<Piece> pieces_;
  int64_t rows_ = 0;
};

}  // namespace oarlock
