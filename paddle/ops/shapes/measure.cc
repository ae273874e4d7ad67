// A tensor's shape as a value.
#include "paddle/ops/ops.h"
#include "paddle/program/generation.h"

namespace oarlock {
namespace {

class Measure : public Op {
 public:
  Measure(Binder& binder, const char* slot) : Op(binder), x_(ShapeIn(slot)) { Add(kFlat); }

 protected:
  Input x_;
  Output out_ = Out("Out");
};

class Shape final : public Measure {
 public:
  using Measure::Measure;
  void Infer(Context& c) const override { c.Shape(out_, DType::INT32, {c[x_].dims().size()}); }

  void Compute(Context& c) const override {
    const DDim& dims = c[x_].dims();
    int32_t sizes[DDim::kMaxRank];
    for (int axis = 0; axis < dims.size(); ++axis) {
      OARLOCK_CHECK(std::in_range<int32_t>(dims[axis]), "the size ", dims[axis], " does not fit in int32");
      sizes[axis] = static_cast<int32_t>(dims[axis]);
    }
    c.device().Upload(sizes, c[out_].raw(), Bytes(c[out_]));
  }
};

class Size final : public Measure {
 public:
  using Measure::Measure;
  void Infer(Context& c) const override { c.Shape(out_, DType::INT64, generation_.Result()); }
  void Compute(Context& c) const override { c.device().Fill(c[out_], c[x_].numel()); }

 private:
  Generation generation_{*this};
};

class IsEmpty final : public Measure {
 public:
  using Measure::Measure;
  void Infer(Context& c) const override { c.Shape(out_, DType::BOOL, generation_.Result()); }
  void Compute(Context& c) const override { c.device().Fill(c[out_], c[x_].numel() == 0); }

 private:
  Generation generation_{*this};
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Shape>("shape", "The size of each axis.", "Input");
  Register<Size>("size", "The number of elements.", "Input");
  Register<IsEmpty>("is_empty", "Whether there are no elements.", "X");
}

}  // namespace oarlock
