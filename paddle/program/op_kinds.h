// Kinds of op that lowering and the passes know by their form, so that they need no list of names.
#pragma once

#include "paddle/program/context.h"

namespace oarlock {

// Its only output is an expression of its inputs, which are numbered in the order of their slots.
class Elementwise : public Op {
 public:
  using Op::Op;

  const Expression& expression() const { return expression_; }
  // The output's axis with which the first axis of that input lines up. Infer has run.
  virtual int AxisOf(const Context& /*c*/, int /*input*/) const { return 0; }
  // In the type of input 0.
  void Compute(Context& c) const override;
  // By differentiating the expression.
  void Gradient(Backward& b) const override;
  // Whether the input may repeat over the output, and the `axis` by which it does, as Broadcasting takes it.
  virtual bool MayRepeat(int /*input*/) const { return false; }
  virtual int BroadcastAxis(const Context& /*c*/, int /*input*/) const { return 0; }

 protected:
  Expression expression_;
};

// Its only output is a product of the elements of its first two inputs, whose shapes alone decide how.
class Product : public Op {
 public:
  explicit Product(Binder& binder) : Op(binder) { Add(kHeavy); }

  // The product, writing to `result`, which has the output's shape.
  virtual Gemm Describe(const Context& c, const Tensor& result) const = 0;
  void Compute(Context& c) const final { c.device().Run(Describe(c, c[Output{0, 1}])); }
  Work Estimate(Context& c) const final;
};

// Runs a sub-block some number of times. What the body reads and writes is found from the body itself.
class ControlFlow : public Op {
 public:
  using Op::Op;

  int body() const { return body_; }
  // Whether the body runs again, after `turns` turns. The inputs have the values that the last turn left.
  virtual bool Enter(Context& c, int64_t turns) const = 0;
  void Infer(Context& /*c*/) const override {}

 private:
  int body_ = BlockAttr("sub_block");
};

}  // namespace oarlock
