// Random integers, and random choices among a tensor's elements.
#include <numeric>

#include "paddle/core/convert.h"
#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/sources/random.h"
#include "paddle/ops/sources/shape_source.h"

namespace oarlock {
namespace {

int64_t Below(int64_t bound, uint64_t key, int64_t index) {
  return static_cast<int64_t>(RandomBits(key, index) % bound);
}

std::vector<int64_t> Permutation(int64_t count, uint64_t key) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[Below(i + 1, key, i)]);
  return order;
}

class SamplingId final : public Op {
 public:
  explicit SamplingId(Binder& binder) : Op(binder) { OARLOCK_CHECK(low_ < high_, "min must be less than max"); }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    OARLOCK_CHECK(c[x_].dims()[1] != 0, "there is nothing to choose from");
    c.Shape(out_, DType::INT64, {c[x_].dims()[0]}).ShareLoDWith(c[x_]);
  }

  void Compute(Context& c) const override {
    const uint64_t key = keys_.Next(seed_);
    const Tensor& chances = c.device().OnHost(c[x_]);
    const int64_t width = chances.dims()[1];
    std::vector<int64_t> ids(chances.dims()[0]);
    std::vector<double> row(width);
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      Convert(BytesOf(chances) + i * RowBytes(chances), chances.type(), row.data(), DType::FP64, width);
      double rest = Draw(Distribution::kUniform, low_, high_, key, i);
      for (; ids[i] < width - 1; ++ids[i]) {
        rest -= row[ids[i]];
        if (rest < 0) break;
      }
    }
    UploadElements(c, ids, c[out_]);
  }

 private:
  Input x_ = In("X", kFloats);
  Output out_ = Out("Out");
  double low_ = RealAttr(*this, "min", 0);
  double high_ = RealAttr(*this, "max", 1);
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
};

class RandomIntegers final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(low_ < high_, "low must be less than high");
    c.Shape(out_, type_, shape_.Dims(c));
  }

  void Compute(Context& c) const override {
    Temporary steps(c, DType::INT64, c[out_].dims());
    c.device().Run(RandomFill{Distribution::kUniform, 0, static_cast<double>(high_) - low_, keys_.Next(seed_), &steps});
    c.Apply(shifted_, {{&steps}}, {&c[out_]});
  }

 private:
  GivenShape shape_{*this};
  Output out_ = Out("Out");
  int low_ = Required<int>("low");
  int high_ = Required<int>("high");
  DType type_ = TypeAttr("dtype", DType::INT64);
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
  Expression shifted_ = Term::Input(0) + low_;
};

class RandomPermutation final : public Op {
 public:
  using Op::Op;
  void Infer(Context& c) const override { CheckedBytes(c.Shape(out_, type_, {count_}).dims(), type_); }
  void Compute(Context& c) const override { UploadElements(c, Permutation(count_, keys_.Next(seed_)), c[out_]); }

 private:
  Output out_ = Out("Out");
  int count_ = Required<int>("n");
  DType type_ = TypeAttr("dtype", DType::INT64);
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
};

// An op whose seed is a variable, which it replaces with the next one.
class Reseeding : public Op {
 public:
  using Op::Op;

 protected:
  uint64_t NextKey(const Context& c) const {
    const uint64_t key = RandomBits(c.Var(seed_).IsInitialized() ? c.Integer(seed_) : first_seed_, 0);
    c.device().Fill(c[next_seed_], static_cast<int64_t>(key >> 33));
    return key;
  }

  void ShapeSeed(const Context& c) const { c.Shape(next_seed_, DType::INT64, {1}); }

  Input x_ = In("X");
  Output out_ = Out("Out");

 private:
  Input seed_ = In("Seed", kIndices | kNothing);
  Output next_seed_ = Out("SeedOut");
  int first_seed_ = Attr("startup_seed", 0);
};

class ShuffleBatch final : public Reseeding {
 public:
  using Reseeding::Reseeding;

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, 1);
    const DDim& dims = c.ShapeLike(out_, c[x_]).dims();
    c.Shape(places_, DType::INT64, {Extent(dims, 0, dims.size() - 1), 1});
    ShapeSeed(c);
  }

  // Row i goes to places[i].
  void Compute(Context& c) const override {
    const std::vector<int64_t> places = Permutation(c[places_].numel(), NextKey(c));
    const auto bytes = static_cast<int64_t>(c[x_].dims().back() * SizeOfType(c[x_].type()));
    Copier copier(c.device());
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      copier.Add({BytesOf(c[x_]) + i * bytes, BytesOf(c[out_]) + places[i] * bytes, bytes});
    }
    copier.Flush();
    UploadElements(c, places, c[places_]);
  }

  void Gradient(Backward& b) const override {
    const int rank = b.shapes()[x_].dims().size();
    const Ref rows = b.Call("flatten", {{"X", b.Grad(out_)}}, {{"axis", rank - 1}});
    b.Set(x_, b.ReshapeLike(b.Call("gather", {{"X", rows}, {"Index", b[places_]}}), b[x_]));
  }

 private:
  Output places_ = Out("ShuffleIdx");
};

class RandomCrop final : public Reseeding {
 public:
  explicit RandomCrop(Binder& binder) : Reseeding(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRankAtLeast(x_, static_cast<int>(sizes_.size()));
    DDim dims = c[x_].dims();
    for (int axis = Kept(dims); axis < dims.size(); ++axis) {
      const int size = sizes_[axis - Kept(dims)];
      OARLOCK_CHECK(size >= 0 && (dims[axis] < 0 || size <= dims[axis]), "a size of ", size, " does not fit into ",
                    dims[axis]);
      dims[axis] = size;
    }
    c.Shape(out_, c[x_].type(), dims);
    ShapeSeed(c);
  }

  void Compute(Context& c) const override {
    const uint64_t key = NextKey(c);
    if (c[out_].numel() == 0) return;
    const DDim whole = paddle::framework::slice_ddim(c[x_].dims(), Kept(c[x_].dims()), c[x_].dims().size());
    for (int64_t i = 0; i < c[x_].numel() / Extent(whole); ++i) {
      Walk from = Walk::Over(whole);
      for (int axis = 0; axis < whole.size(); ++axis) {
        from = Narrowed(from, axis, Below(whole[axis] - sizes_[axis] + 1, key, i * whole.size() + axis), sizes_[axis]);
      }
      Walk to = from.Dense();
      from.offset += i * Extent(whole);
      to.offset = i * Extent(c[out_].dims(), Kept(c[x_].dims()));
      c.device().Run(StridedCopy{&c[x_], &from, &c[out_], &to});
    }
  }

 private:
  int Kept(const DDim& dims) const { return dims.size() - static_cast<int>(sizes_.size()); }

  std::vector<int> sizes_ = Required<std::vector<int>>("shape");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<SamplingId>("sampling_id", "For each row of probabilities, a column drawn by them.");
  Register<RandomIntegers>("randint", "Random integers from low to high - 1.");
  Register<RandomPermutation>("randperm", "The integers below n in a random order.");
  Register<ShuffleBatch>("shuffle_batch", "The vectors on the last axis in a random order.");
  Register<RandomCrop>("random_crop", "A box on the last axes, at a random place for each entry of the others.");
}

}  // namespace oarlock
