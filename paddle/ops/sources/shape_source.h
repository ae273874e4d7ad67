// Where an op that makes a tensor from nothing gets its shape.
#pragma once

#include "paddle/core/lod.h"
#include "paddle/ops/ops.h"

namespace oarlock {

class GivenShape : public SizeList {
 public:
  explicit GivenShape(Op& op) : SizeList(op, "shape", std::vector<int64_t>(), "ShapeTensor", "ShapeTensorList") {}
};

// The same, for the ops whose attribute Paddle saves as 32-bit integers.
class ShapeAttr : public SizeList {
 public:
  explicit ShapeAttr(Op& op) : SizeList(op, "shape", std::vector<int>(), nullptr, nullptr) {}
};

// A shape of which one size comes from an input. With `counts_sequences`, an input's rows count by their LoD.
template <bool counts_sequences>
class BatchShape {
 public:
  explicit BatchShape(Op& op)
      : input_(op.ShapeIn("Input")),
        shape_(op),
        from_(op.Attr("input_dim_idx", 0)),
        to_(op.Attr("output_dim_idx", 0)) {}

  DDim Dims(const Context& c) const {
    const Tensor& input = c[input_];
    const int from = CheckedAxis(from_, input.dims().size());
    DDim dims = shape_.Dims(c);
    int64_t& size = dims[CheckedAxis(to_, dims.size())] = input.dims()[from];
    if (counts_sequences && from == 0 && input.NumLevels() > 0) {
      size = c.building() ? kUnknown : std::ssize(input.lod().back()) - 1;
    }
    return dims;
  }

 private:
  Input input_;
  ShapeAttr shape_;
  int from_, to_;
};

}  // namespace oarlock
