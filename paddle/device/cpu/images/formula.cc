// Any elementwise formula, as a Map over the rows that are in cache.
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/images/kernel.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

void View(Tensor& tensor, const float* data, const DDim& dims) {
  tensor.Resize(dims).Hold(nullptr, const_cast<float*>(data));
}

class Formula final : public LayerKernel {
 public:
  Formula(const ImageLayer& layer, const ImageShapes& images)
      : LayerKernel(layer, images), formula_(*layer.formula), operands_(layer.operands) {
    for (ImageLayer::Operand& operand : operands_) {
      if (operand.image != kNoImage) ReadsAlike(operand.image);
      if (operand.numbers.size() > 1) operand.numbers.resize(pitch);
    }
    cycles_per_row = DivideUp(shape.width * pitch, LaneCount()) * formula_.cycles_per_vector();
  }

  void Run(const Rows* images, Range rows, Share share) const override {
    const ThreadLimit alone(1);
    std::vector<Tensor> tensors(operands_.size() + 1);
    Tensor* const result = &tensors.back();
    const SmallList<Map::Input, 8> inputs(operands_.size());
    for (rows = share.Of(rows); rows.count() > 0;) {
      int64_t count = std::min(rows.count(), images[output].Adjacent(rows.begin));
      for (const Read& read : reads) count = std::min(count, images[read.image].Adjacent(rows.begin));
      const DDim dims{count * shape.width, pitch};
      for (size_t i = 0; i < operands_.size(); ++i) {
        const auto& [image, numbers] = operands_[i];
        if (image != kNoImage) View(tensors[i], images[image][rows.begin], dims);
        else View(tensors[i], numbers.data(), {std::ssize(numbers)});
        inputs[i] = {&tensors[i], image != kNoImage ? 0 : 1};
      }
      View(*result, images[output][rows.begin], dims);
      Launch(Cpu(), Map{&formula_, DType::FP32, inputs, {&result, 1}});
      rows.begin += count;
    }
  }

 private:
  const Expression& formula_;
  std::vector<ImageLayer::Operand> operands_;
};

}  // namespace

KernelPointer MakeFormula(const ImageLayer& layer, const ImageShapes& images) {
  return std::make_unique<Formula>(layer, images);
}

}  // namespace oarlock::cpu
