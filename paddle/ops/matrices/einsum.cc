// The form in which Paddle 2 saves a sum of products: one or two operands, and an equation with an arrow.
#include <map>

#include "paddle/ops/common/selection.h"

namespace oarlock {
namespace {

using Labels = std::vector<int>;  // Letters; the axes under an ellipsis count back from 0.

Labels LabelsOf(const std::string& text, int spread) {
  const size_t dots = text.find("...");
  Labels labels(text.begin(), text.end());
  if (dots == std::string::npos) return labels;
  auto place = labels.erase(labels.begin() + static_cast<int>(dots), labels.begin() + static_cast<int>(dots) + 3);
  for (int back = 1; back <= spread; ++back) place = labels.insert(place, -back);
  return labels;
}

// How far a step of each label moves in a tensor. It repeats along those that it lacks or has as 1.
std::map<int, int64_t> StridesOf(const Labels& labels, const DDim& dims) {
  const Walk all = Walk::Over(dims);
  std::map<int, int64_t> strides;
  for (int axis = 0; axis < dims.size(); ++axis) strides[labels[axis]] += dims[axis] == 1 ? 0 : all.axes[axis].stride;
  return strides;
}

class Einsum final : public Op {
 public:
  explicit Einsum(Binder& binder) : Op(binder) { IgnoreOutputs({"InnerCache", "XShape"}); }

  void Infer(Context& c) const override {
    const Equation equation = Parse(c);
    DDim dims;
    for (const int label : equation.result) dims.push_back(equation.sizes.at(label));
    c.Shape(out_, c[x_].type(), dims);
  }

  // As one batch of matrix products, between copies that put the axes in order.
  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const Equation equation = Parse(c);
    enum Group : uint8_t { kBatch, kRows, kInner, kColumns };
    std::array<Labels, 4> groups;
    std::array<int64_t, 4> sizes{1, 1, 1, 1};
    for (const auto& [label, size] : equation.sizes) {
      const auto in = [&, own = label](const Labels& labels) { return std::ranges::count(labels, own) > 0; };
      const Group group = !in(equation.result)        ? kInner
                          : !in(equation.operands[1]) ? kRows
                          : in(equation.operands[0])  ? kBatch
                                                      : kColumns;
      groups[group].push_back(label);
      sizes[group] = Times(sizes[group], size);
    }
    const auto walk = [&](const Labels& labels, const Tensor& tensor, Group down, Group across) {
      std::map<int, int64_t> strides = StridesOf(labels, tensor.dims());
      Walk result;
      for (const Group group : {kBatch, down, across}) {
        for (const int label : groups[group]) result.Add({equation.sizes.at(label), strides[label]});
      }
      return result;
    };
    const auto [batch, m, k, n] = sizes;
    const DType type = c[out_].type();
    Temporary a(c, type, {batch, m, k});
    Temporary b(c, type, {batch, k, n});
    Temporary products(c, type, {batch, m, n});
    Read(c, c[x_], walk(equation.operands[0], c[x_], kRows, kInner), a);
    x_.count == 1 ? c.device().Fill(b, 1)
                  : Read(c, c[x_[1]], walk(equation.operands[1], c[x_[1]], kInner, kColumns), b);
    Gemm gemm{type, m, k, n, {a.raw(), k}, {b.raw(), n}, products.raw(), n};
    std::tie(gemm.batch, gemm.a_step, gemm.b_step, gemm.c_step) = std::tuple(batch, m * k, k * n, m * n);
    c.device().Run(gemm);
    Write(c, products, walk(equation.result, c[out_], kRows, kColumns), c[out_]);
  }

 private:
  struct Equation {
    std::array<Labels, 2> operands;
    Labels result;
    std::map<int, int64_t> sizes;
  };

  Equation Parse(const Context& c) const {
    const size_t arrow = text_.find("->");
    const size_t comma = std::min(text_.find(','), arrow);
    OARLOCK_CHECK(arrow != std::string::npos && x_.count == (comma < arrow ? 2 : 1), "'", text_,
                  "' must have an arrow, and be for ", x_.count, " operands, of at most 2");
    Equation equation;
    int widest = 0;
    for (int i = 0; i < x_.count; ++i) {
      c.CheckSameType(x_, x_[i]);
      const DDim& dims = c[x_[i]].dims();
      const std::string part = i == 0 ? text_.substr(0, comma) : text_.substr(comma + 1, arrow - comma - 1);
      const int spread = part.find("...") == std::string::npos ? 0 : dims.size() - static_cast<int>(part.size()) + 3;
      const Labels& labels = equation.operands[i] = LabelsOf(part, spread);
      OARLOCK_CHECK(std::ssize(labels) == dims.size(), "'", part, "' does not fit the shape ", dims);
      widest = std::max(widest, spread);
      for (int axis = 0; axis < dims.size(); ++axis) {
        int64_t& size = equation.sizes.try_emplace(labels[axis], 1).first->second;
        OARLOCK_CHECK(size == 1 || dims[axis] == 1 || Agree(size, dims[axis]), "axes of one label have the sizes ",
                      size, " and ", dims[axis]);
        if (dims[axis] != 1 && (size == 1 || size < 0)) size = dims[axis];
      }
    }
    equation.result = LabelsOf(text_.substr(arrow + 2), widest);
    for (const int label : equation.result) {
      OARLOCK_CHECK(equation.sizes.contains(label) && std::ranges::count(equation.result, label) == 1,
                    "each letter after the arrow of '", text_, "' must appear once there, and in an operand");
    }
    return equation;
  }

  Input x_ = In("Operands", kReals, kMany);
  Output out_ = Out("Out");
  std::string text_ = Required<std::string>("equation");
};

}  // namespace

OARLOCK_REGISTER_OPS { Register<Einsum>("einsum", "A sum of products of one or two tensors, in Einstein's notation."); }

}  // namespace oarlock
