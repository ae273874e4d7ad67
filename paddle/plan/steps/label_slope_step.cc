#include "paddle/plan/steps/label_slope_step.h"

#include "paddle/program/weighted_labels.h"

namespace oarlock {
namespace {

enum Member { kResidual, kTerms, kSum, kSlope };

}  // namespace

bool LabelSlopeStep::RunAsOne(Frame& frame, Context& c) const {
  static const Expression kWeight = -Term::Input(0) * Term::Input(1);
  const Node& slope = members_[kSlope]->node();
  LabelResidual residual = dynamic_cast<const WeightedLabels&>(*members_[kResidual]->node().op).ResidualIn(c);
  const Tensor& y = frame[slope.inputs[1]].Get<Tensor>();
  const DDim& sums = frame[slope.inputs[2]].Get<Tensor>().dims();
  const DDim& dims = residual.output->dims();
  if (y.dims() != dims || y.type() != residual.output->type() || y.numel() == 0 || sums.size() != dims.size())
    return false;
  // The sum must be along the axis of classes, and no other.
  const int axis = static_cast<int>(std::ranges::mismatch(sums, dims).in1 - sums.begin());
  const Labels& labels = residual.labels;
  if (axis == dims.size() || Extent(dims, 0, axis) != labels.outer || dims[axis] != labels.classes ||
      Extent(sums, axis) != labels.inner) {
    return false;
  }
  Temporary weights(c, y.type(), residual.weights->dims());
  c.device().Run(LabelCost{labels, &y, &weights});
  c.Apply(kWeight, {{&weights}, {residual.weights}}, {&weights});
  members_[kSlope]->Allocate(frame);
  c.device().Run(LabelResidual{labels, &weights, &y, frame[slope.outputs[0]].GetMutable<Tensor>()});
  return true;
}

void LabelSlopeStep::Run(Frame& frame) const {
  for (const auto& member : members_) member->Infer(frame);
  if (!frame.inspect && members_[kResidual]->With(frame, [&](Context& c) { return RunAsOne(frame, c); })) return;
  for (const auto& member : members_) member->Run(frame);
}

}  // namespace oarlock
