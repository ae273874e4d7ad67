// For ops that work on the host, and whose results may have sizes that depend on the data.
#pragma once

#include "paddle/ops/common/host_elements.h"

namespace oarlock {

// An op whose Infer does all the work, since that decides the shapes. No gradient passes through it.
class HostOp : public Op {
 public:
  explicit HostOp(Binder& binder) : Op(binder) {
    Add(kView);
    Add(kFlat);
  }

 protected:
  // Whether the program fills an optional slot. Only Paddle 2 has the slots for counts.
  bool Named(Output output) const { return !outputs()[output.first].variable.empty(); }
};

// The elements of a float32 or float64 tensor.
class HostReals {
 public:
  HostReals(const Context& c, Input input)
      : data_(c.device().OnHost(c[input]).raw()), single_(c[input].type() == DType::FP32) {}

  double operator[](int64_t i) const {
    return single_ ? static_cast<const float*>(data_)[i] : static_cast<const double*>(data_)[i];
  }

  // Calls task(pointer), for a loop that is worth compiling for each type.
  template <typename Task>
  void Typed(const Task& task) const {
    single_ ? task(static_cast<const float*>(data_)) : task(static_cast<const double*>(data_));
  }

 private:
  const void* data_;
  bool single_;
};

// Rows that are gathered image by image.
class HostRows {
 public:
  // A `width` of -1 makes a vector.
  explicit HostRows(int64_t width = -1) : width_(width) {}

  void Add(std::initializer_list<double> values) { values_.insert(values_.end(), values); }
  void Add(double value, int64_t count = 1) { values_.insert(values_.end(), count, value); }
  double* AddRow(double value) {
    Add(value, width_);
    return &*(values_.end() - width_);
  }
  void EndImage() { offsets_.push_back(size()); }

  int64_t size() const { return std::ssize(values_) / std::max<int64_t>(width_, 1); }
  const std::vector<size_t>& offsets() const { return offsets_; }

  // With `lod`, each image is a sequence.
  void Publish(const Context& c, Output output, DType type, bool lod = true) const;

 private:
  int64_t width_;
  std::vector<double> values_;
  std::vector<size_t> offsets_{0};
};

// Rows of a tensor that are chosen image by image.
class ChosenRows {
 public:
  void Add(int64_t row) { rows_.push_back(row); }
  void EndImage() { offsets_.push_back(rows_.size()); }

  const std::vector<int64_t>& rows() const { return rows_; }
  const std::vector<size_t>& offsets() const { return offsets_; }

  // Each image is a sequence.
  void Publish(const Context& c, Output output, const Tensor& source) const;

 private:
  std::vector<int64_t> rows_;
  std::vector<size_t> offsets_{0};
};

// The int32 number of rows of each image.
void PublishCounts(const Context& c, Output output, const std::vector<size_t>& offsets);

// The rows of each image, as offsets: from a tensor of their counts if there is one, or else from the LoD.
std::vector<size_t> RowsOfImages(const Context& c, Input rows, Input counts = {});
// The same, and checks that there are that many images.
std::vector<size_t> RowsOfImages(const Context& c, Input rows, Input counts, int64_t images);
// For each row, its image.
std::vector<int64_t> ImageOfRows(const std::vector<size_t>& offsets);

}  // namespace oarlock
