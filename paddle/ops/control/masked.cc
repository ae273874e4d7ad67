// Dividing a batch by a mask, and putting it together again.
#include "paddle/ops/control/assembly.h"
#include "paddle/program/steering.h"

namespace oarlock {
namespace {

class ByMask : public Op {
 public:
  explicit ByMask(Binder& binder) : Op(binder) { Add(kView); }

 protected:
  std::vector<int64_t> Mask(const Context& c, const Tensor& x) const {
    OARLOCK_CHECK(level_ == 0 || (level_ > 0 && level_ < std::ssize(x.lod())), "X has no LoD level ", level_);
    std::vector<int64_t> mask = c.Integers(mask_);
    const size_t entries = x.NumLevels() > 0 ? x.NumElements(level_) : x.dims()[0];
    OARLOCK_CHECK(mask.size() == entries, "X has ", entries, " entries but Mask has ", mask.size());
    return mask;
  }

  Input mask_ = In("Mask", kBools);
  int level_ = Attr("level", 0);
};

class Split final : public ByMask {
 public:
  using ByMask::ByMask;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const Tensor& x = c[x_];
    for (const bool side : {true, false}) {
      Tensor& out = c.Shape(side ? true_ : false_, x.type(), WithRows(x.dims(), kUnknown));
      const size_t levels = std::max<int64_t>(std::ssize(x.lod()) - level_, 0);
      if (c.building()) {
        out.set_lod(LoD(std::min(levels, x.NumLevels())));
        continue;
      }
      const std::vector<int64_t> mask = Mask(c, x);
      Assembly part(levels);
      for (size_t i = 0; i < mask.size(); ++i) {
        if ((mask[i] != 0) == side) part.Add(x, level_, i, i + 1);
      }
      part.Finish(c, x, out);
    }
  }

  void Gradient(Backward& b) const override {
    const auto part = [&](Output side) { return b.ReshapeLike(b.Grad(side), b[side]); };
    const Backward::Arguments parts{
        {"InTrue", part(true_)}, {"InFalse", part(false_)}, {"X", b[x_]}, {"Mask", b[mask_]}};
    b.Set(x_, b.Call("merge_lod_tensor", parts, b.attrs()));
  }

 private:
  Input x_ = In("X");
  Output true_ = Out("OutTrue");
  Output false_ = Out("OutFalse");
};

class Merge final : public ByMask {
 public:
  using ByMask::ByMask;

  void Infer(Context& c) const override {
    for (const Input input : {x_, true_, false_}) c.CheckRankAtLeast(input, 1);
    c.CheckSameType(true_, false_);
    const Tensor& model = c[true_];
    c.CheckShape(false_, WithRows(model.dims(), kUnknown));
    OARLOCK_CHECK(c[false_].NumLevels() == model.NumLevels(), "InTrue and InFalse must have as many LoD levels");
    if (c.building()) {
      return c.Shape(out_, model.type(), WithRows(model.dims(), kUnknown))
          .set_lod(LoD(model.NumLevels() + std::clamp<int64_t>(level_, 0, c[x_].NumLevels())));
    }
    const std::vector<int64_t> mask = Mask(c, c[x_]);
    const auto falses = static_cast<size_t>(std::ranges::count(mask, 0));
    OARLOCK_CHECK(BatchSize(c[false_]) == falses && BatchSize(model) == mask.size() - falses, "Mask has ",
                  mask.size() - falses, " true and ", falses, " false entries, but the parts have others");
    Assembly whole(model.NumLevels());
    std::array<size_t, 2> next{};
    for (const int64_t chosen : mask) {
      const size_t entry = next[chosen != 0 ? 1 : 0]++;
      whole.Add(c[chosen != 0 ? true_ : false_], 0, entry, entry + 1);
    }
    whole.lod().insert(whole.lod().begin(), c[x_].lod().begin(), c[x_].lod().begin() + level_);
    whole.Finish(c, model, c[out_]);
  }

  void Gradient(Backward& b) const override {
    const Backward::Arguments whole{{"X", b.ReshapeLike(b.Grad(out_), b[out_])}, {"Mask", b[mask_]}};
    const Refs parts = b.Emit("split_lod_tensor", whole, b.attrs(), {{"OutTrue", 1}, {"OutFalse", 1}});
    b.Set(true_, parts[0]);
    b.Set(false_, parts[1]);
  }

 private:
  Input x_ = ShapeIn("X");
  Input true_ = In("InTrue");
  Input false_ = In("InFalse");
  Output out_ = Out("Out");
};

class SelectInput final : public Op, public Selector {
 public:
  explicit SelectInput(Binder& binder) : Op(binder) { Add(kView); }

  void Infer(Context& c) const override {
    const int64_t chosen = c.building() ? 0 : c.Integer(mask_);
    OARLOCK_CHECK(chosen >= 0 && chosen < x_.count, "Mask is ", chosen, " but there are ", x_.count, " inputs");
    c.Var(out_) = c.Var(x_[static_cast<int>(chosen)]);
  }

  Input Options() const override { return x_; }
  Input Number() const override { return mask_; }

 private:
  Input x_ = In("X", kValues | kNothing, kMany);
  Input mask_ = In("Mask", kIndices);
  Output out_ = Out("Out");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Split>("split_lod_tensor", "The entries of X where Mask is true, and those where it is false.");
  Register<Merge>("merge_lod_tensor", "The inverse of split_lod_tensor.");
  Register<SelectInput>("select_input", "The input that Mask numbers; how Paddle's saved programs join branches.");
}

}  // namespace oarlock
