// Second bases for the ops that attention is made of, by which a pass knows them.
#pragma once

#include <optional>
#include <vector>

namespace oarlock {

// Its only output is alpha X Y, for each pair of matrices in the last two axes of its two inputs.
class StackedProduct {
 public:
  struct Factors {
    bool transpose_x, transpose_y;
    double alpha = 1;
  };

  virtual ~StackedProduct() = default;
  virtual Factors StackedFactors() const = 0;
};

// Its only output may be the softmax of its only input.
class AxisSoftmax {
 public:
  virtual ~AxisSoftmax() = default;
  virtual std::optional<int> SoftmaxAxis() const = 0;
};

// Axis i of its only output is axis Order()[i] of its only input.
class Permutation {
 public:
  virtual ~Permutation() = default;
  virtual const std::vector<int>& Order() const = 0;
};

// Its first output may be its first input times a number, though it is no Elementwise.
class Scaling {
 public:
  virtual ~Scaling() = default;
  virtual std::optional<double> Factor() const = 0;
};

}  // namespace oarlock
