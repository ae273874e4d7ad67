#pragma once

#include "paddle/ops/reductions/reduce.h"
#include "paddle/program/generation.h"

namespace oarlock {

// An op that takes some axes away.
class OverAxes : public Op {
 public:
  OverAxes(Binder& binder, std::vector<int> listed, bool all) : Op(binder), listed_(std::move(listed)), all_(all) {}
  explicit OverAxes(Binder& binder, const char* list = "dim")
      : Op(binder), listed_(Attr<std::vector<int>>(list, {0})), all_(Attr("reduce_all", false)) {}

 protected:
  AxisSet Axes(const DDim& dims) const {
    if (all_ || listed_.empty() || dims.size() == 0) return AllAxes(dims.size());
    AxisSet axes = 0;
    for (const int axis : listed_) axes |= 1U << CheckedAxis(axis, dims.size());
    return axes;
  }

  DDim Reduced(const DDim& dims, bool keep) const {
    const AxisSet axes = Axes(dims);
    DDim result;
    for (int axis = 0; axis < dims.size(); ++axis) {
      const bool goes = (axes >> axis & 1) != 0;
      if (keep || !goes) result.push_back(goes ? 1 : dims[axis]);
    }
    return generation_.Result(result);
  }

  // Repeats a reduction's result, or shares it out, over the axes that it took from `like`.
  Ref Spread(Backward& b, Ref value, Ref like, bool share = false) const {
    return b.Call("reduce_spread", {{"X", value}, {"Like", like}},
                  {{"dim", listed_}, {"reduce_all", all_}, {"share", share}});
  }

  std::vector<int> listed_;
  bool all_;
  Generation generation_{*this};
};

}  // namespace oarlock
