#pragma once

#include <vector>

#include "paddle/fluid/framework/tensor.h"

namespace paddle {
namespace framework {

// Some rows of a table whose other rows are zero, such as an embedding's gradient. Rows that repeat add up.
class SelectedRows {
 public:
  const std::vector<int64_t>& rows() const { return rows_; }
  std::vector<int64_t>* mutable_rows() { return &rows_; }
  void set_rows(const std::vector<int64_t>& rows) { rows_ = rows; }

  const Tensor& value() const { return value_; }  // One row for each of rows().
  Tensor* mutable_value() { return &value_; }

  int64_t height() const { return height_; }
  void set_height(int64_t height) { height_ = height; }

  DDim GetCompleteDims() const {
    DDim dims = value_.dims();
    dims[0] = height_;
    return dims;
  }

 private:
  std::vector<int64_t> rows_;
  Tensor value_;
  int64_t height_ = 0;
};

}  // namespace framework
}  // namespace paddle
