// Measures of a model's quality. They count on the host, and no gradient passes through them.
#include <algorithm>

#include "paddle/ops/losses.h"

namespace oarlock {
namespace {

class Metric : public Op {
 public:
  explicit Metric(Binder& binder) : Op(binder) { Add(kFlat); }
};

class Accuracy final : public Metric {
 public:
  explicit Accuracy(Binder& binder) : Metric(binder) { ShapeIn("Out"); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(indices_, 2);
    const DDim& dims = c[indices_].dims();
    OARLOCK_CHECK(Agree(Extent(c[label_].dims()), Extent(dims, 0, dims.size() - 1)),
                  "there must be one label for each row of Indices");
    c.Shape(accuracy_, DType::FP32, {1});
    for (const Output count : {correct_, total_}) c.Shape(count, DType::INT32, {1});
  }

  void Compute(Context& c) const override {
    const std::vector<int64_t> labels = c.Integers(label_);
    const std::vector<int64_t> guesses = c.Integers(indices_);
    const int64_t k = c[indices_].dims().back();
    const int64_t total = std::ssize(labels);
    int64_t correct = 0;
    for (int64_t i = 0; i < total; ++i) {
      OARLOCK_CHECK(labels[i] >= 0, "label ", labels[i], " at position ", i, " is negative");
      correct += std::count(guesses.begin() + i * k, guesses.begin() + (i + 1) * k, labels[i]) > 0 ? 1 : 0;
    }
    c.device().Fill(c[accuracy_], static_cast<double>(correct) / static_cast<double>(std::max<int64_t>(total, 1)));
    c.device().Fill(c[correct_], correct);
    c.device().Fill(c[total_], total);
  }

 private:
  Input indices_ = In("Indices", kIndices);
  Input label_ = In("Label", kIndices);
  Output accuracy_ = Out("Accuracy");
  Output correct_ = Out("Correct");
  Output total_ = Out("Total");
};

}  // namespace

OARLOCK_REGISTER_OPS { Register<Accuracy>("accuracy", "The share of rows of Indices that hold their label."); }

}  // namespace oarlock
