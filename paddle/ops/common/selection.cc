#include "paddle/ops/common/selection.h"

namespace oarlock {

int64_t Times(int64_t a, int64_t b) {
  int64_t product = kUnknown;
  OARLOCK_CHECK(a < 0 || b < 0 || !__builtin_mul_overflow(a, b, &product), "a size of ", a, " times ", b,
                " is too large");
  return product;
}

void ViewFrom(Context& c, Output output, const Tensor& source, int64_t offset) {
  Tensor view = c[output];
  view.ShareDataWith(source).Resize(c[output].dims());
  view.Hold(view.Release(), BytesOf(source) + offset * SizeOfType(source.type()));
  c.Alias(output, view);
}

void FillPart(const Context& c, Tensor& target, const Walk& walk, double value) {
  Temporary element(c, target.type(), {1});
  c.device().Fill(element, value);
  Walk still;
  for (int i = 0; i < walk.rank; ++i) still.Add({walk.axes[i].size, 0});
  c.device().Run(StridedCopy{&element, &still, &target, &walk});
}

void Read(const Context& c, const Tensor& source, const Walk& walk, Tensor& dense) {
  const Walk all = walk.Dense();
  c.device().Run(StridedCopy{&source, &walk, &dense, &all});
}

void Write(const Context& c, const Tensor& dense, const Walk& walk, Tensor& target) {
  const Walk all = walk.Dense();
  c.device().Run(StridedCopy{&dense, &all, &target, &walk});
}

Backward::Arguments OtherInputs(Backward& b) {
  const std::vector<Operand>& inputs = b.op().inputs();
  Backward::Arguments arguments;
  for (int i = 1; i < std::ssize(inputs); ++i) {
    const std::string slot = inputs[i].slot;
    if (slot == "Out@GRAD") continue;
    if (arguments.empty() || arguments.back().slot != slot) arguments.emplace_back(slot, Refs());
    arguments.back().refs.push_back(b[Input{i, 1}]);
  }
  return arguments;
}

Ref CallForward(Backward& b, Ref value, const Backward::Attrs& attrs) {
  Backward::Arguments arguments = OtherInputs(b);
  arguments.emplace_back(b.op().inputs()[0].slot, value);
  const std::string& type = b.op().type();
  return b.Call(type.substr(0, type.rfind('_')), arguments, attrs);
}

}  // namespace oarlock
