#pragma once

#include <vector>

#include "paddle/fluid/framework/lod_tensor.h"

namespace paddle {
namespace framework {

// The sequences of one LoD level, longest first; ties keep their order in the batch.
class LoDRankTable {
 public:
  struct TableItem {
    size_t index;
    size_t length;
  };

  void Reset(const LoD& lod, size_t level);

  const std::vector<TableItem>& items() const { return items_; }
  const LoD& coarse_lod() const { return coarse_lod_; }  // The levels above the ranked one.
  size_t level() const { return coarse_lod_.size(); }

  size_t MaxLength() const { return items_.empty() ? 0 : items_.front().length; }
  size_t CountLongerThan(size_t length) const;

 private:
  std::vector<TableItem> items_;
  LoD coarse_lod_;
};

}  // namespace framework
}  // namespace paddle
