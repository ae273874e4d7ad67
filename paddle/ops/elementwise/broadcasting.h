#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

// The output axis at which an operand starts. An `axis` of -1 lines up the last axes; sizes of 1 may stick out.
inline int Alignment(int axis, int own_rank, int rank) { return axis < 0 ? rank - own_rank : axis; }

// The shape that two make when their last axes line up.
DDim Broadcasted(const DDim& a, const DDim& b);

// An elementwise op whose inputs repeat along the axes that they lack or have as 1.
class Broadcasting : public Elementwise {
 public:
  using Elementwise::Elementwise;

  bool MayRepeat(int /*input*/) const final { return true; }
  int AxisOf(const Context& c, int input) const final;

 protected:
  // Gives the output the shape that all inputs make, and the first LoD that fits it.
  void Broadcast(Context& c, DType type) const;

 private:
  int Rank(const Context& c) const;
};

}  // namespace oarlock
