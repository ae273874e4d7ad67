// Tensor arrays. While a program is being built, an array holds one tensor, which stands for all.
#include <utility>

#include "paddle/core/gpu.h"
#include "paddle/ops/training/sparse.h"
#include "paddle/program/steering.h"

namespace oarlock {
namespace {

constexpr TypeSet kMaybeArrays = kArrays | kNothing;

// The entry at that index, for which the array grows.
Tensor& EntryForWrite(const Context& c, TensorArray& array, int64_t index) {
  constexpr int64_t kLargestGap = 1 << 20;
  if (c.building()) index = 0;
  if (index < 0 || index > std::ssize(array) + kLargestGap) {
    Fail({"the index ", index, " is outside an array of ", array.size(), " tensors"}, ErrorCode::kOutOfRange);
  }
  if (index >= std::ssize(array)) array.resize(index + 1);
  return array[index];
}

const Tensor& EntryForRead(const Context& c, const TensorArray& array, int64_t index) {
  if (c.building() && !array.empty()) return array[0];
  if (index < 0 || index >= std::ssize(array)) {
    Fail({"the index ", index, " is outside an array of ", array.size(), " tensors"}, ErrorCode::kOutOfRange);
  }
  OARLOCK_CHECK(array[index].IsInitialized(), "entry ", index, " of the array has not been written");
  return array[index];
}

void Write(const Context& c, TensorArray& array, int64_t index, const Tensor& value) {
  if (index == std::ssize(array) && !c.building()) return array.push_back(value);
  Tensor& entry = EntryForWrite(c, array, index);
  if (!c.building()) c.Reclaim(entry);
  entry = value;
}

class ArrayOp : public Op {
 public:
  explicit ArrayOp(Binder& binder) : Op(binder) { Add(kView); }
};

class WriteToArray final : public ArrayOp, public EntryWriter {
 public:
  using ArrayOp::ArrayOp;
  void Infer(Context& c) const override { Write(c, c.Array(out_), c.Integer(index_), c[x_]); }

  void Gradient(Backward& b) const override {
    const Refs parts =
        b.Emit("take_from_array", {{"X", b.Grad(out_)}, {"I", b[index_]}}, {}, {{"Out", 1}, {"Rest", 1}});
    b.Set(x_, b.Call("densify", {{"X", parts[0]}, {"Like", b[x_]}}));
    b.Set(Input{index_.first + 1, 1}, parts[1]);
  }

 private:
  Input x_ = In("X");
  Input index_ = In("I", kIndices);
  Output out_ = Updated("Out");
};

class ReadFromArray final : public ArrayOp {
 public:
  using ArrayOp::ArrayOp;
  void Infer(Context& c) const override { c[out_] = EntryForRead(c, c.Array(x_), c.Integer(index_)); }

  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("add_to_array", {{"X", b.Grad(out_)}, {"I", b[index_]}, {"Array", b.Take(x_)}}));
  }

 private:
  Input x_ = In("X", kMaybeArrays);
  Input index_ = In("I", kIndices);
  Output out_ = Out("Out");
};

class AddToArray final : public ArrayOp {
 public:
  using ArrayOp::ArrayOp;

  void Infer(Context& c) const override {
    TensorArray& array = c.Array(out_);
    // The backward pass starts at the far end, however far that is.
    if (const int64_t index = c.Integer(index_); index > std::ssize(array) && index < 1 << 26) array.resize(index);
    Tensor& entry = EntryForWrite(c, array, c.Integer(index_));
    c.building() ? void(entry = c[x_]) : AddTensor(c, entry, c[x_]);
  }

 private:
  Input x_ = In("X", kFloats);
  Input index_ = In("I", kIndices);
  Input array_ = In("Array", kMaybeArrays, kOptional);
  Output out_ = Updated("Out", array_);
};

class TakeFromArray final : public ArrayOp {
 public:
  using ArrayOp::ArrayOp;

  void Infer(Context& c) const override {
    TensorArray& array = c.Array(rest_);
    const int64_t index = c.Integer(index_);
    if (index >= 0 && index < std::ssize(array) && array[index].IsInitialized())
      c[out_] = std::exchange(array[index], {});
  }

 private:
  Input x_ = In("X", kMaybeArrays);
  Input index_ = In("I", kIndices);
  Output out_ = Out("Out");
  Output rest_ = Updated("Rest", x_);
};

class ArrayLength final : public Op {
 public:
  using Op::Op;
  void Infer(Context& c) const override { c.Shape(out_, DType::INT64, {1}); }
  void Compute(Context& c) const override { c.device().Fill(c[out_], std::ssize(c.Array(x_))); }

 private:
  Input x_ = In("X", kMaybeArrays);
  Output out_ = Out("Out");
};

class Feed final : public ArrayOp {
 public:
  using ArrayOp::ArrayOp;

  void Infer(Context& c) const override {
    if (c.building()) return;
    OARLOCK_CHECK(column_ < std::ssize(c.Array(x_)), outputs()[0].variable, " has no value: it is not in the feed");
    c[out_] = EntryForRead(c, c.Array(x_), column_);
  }

 private:
  Input x_ = In("X", kMaybeArrays);
  Output out_ = Out("Out");
  int column_ = Required<int>("col");
};

class Fetch final : public ArrayOp {
 public:
  using ArrayOp::ArrayOp;
  void Infer(Context& c) const override { Write(c, c.Array(out_), column_, AtPlace(c[x_], {})); }

 private:
  Input x_ = In("X");
  Output out_ = Updated("Out");
  int column_ = Required<int>("col");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<WriteToArray>("write_to_array", "Sets entry I of an array.");
  Register<ReadFromArray>("read_from_array", "Entry I of an array.");
  Register<AddToArray>("add_to_array", "Adds X to entry I of an array's gradient.");
  Register<TakeFromArray>("take_from_array", "Entry I of an array's gradient, or nothing; and the array without it.");
  Register<ArrayLength>("lod_array_length", "The number of entries of an array.");
  Register<Feed>("feed", "Entry col of the scope's list of feeds.");
  Register<Fetch>("fetch", "Sets entry col of the scope's list of results.");
}

}  // namespace oarlock
