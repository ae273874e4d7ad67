#include "paddle/fluid/framework/tensor.h"

#include <algorithm>
#include <ostream>

#include "paddle/core/convert.h"
#include "paddle/core/gpu.h"
#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace paddle::framework {

platform::Place Tensor::place() const { return storage_ ? storage_->allocator().place() : platform::Place(); }

void Tensor::CheckHolds(proto::VarType::Type type) const {
  OARLOCK_CHECK(oarlock::HoldsElements(*this), "the tensor has no elements for its shape ", dims_,
                "; fill it through mutable_data first");
  OARLOCK_CHECK(type == type_, "the tensor holds ", type_, ", not ", type);
  if (auto* gpu = oarlock::GpuMemory::Of(storage_->allocator())) gpu->Expose(*storage_);
}

void* Tensor::mutable_data(const platform::Place& place, proto::VarType::Type type) {
  type_ = type;
  if (!oarlock::HoldsElements(*this) || this->place() != place) oarlock::AllocateDurable(*this, place);
  storage_->BeginWrite();
  if (auto* gpu = oarlock::GpuMemory::Of(storage_->allocator())) gpu->Expose(*storage_);
  return data_;
}

Tensor Tensor::Slice(int64_t begin, int64_t end) const {
  OARLOCK_CHECK(oarlock::HoldsElements(*this), "the tensor to slice has no elements for its shape ", dims_);
  OARLOCK_CHECK(dims_.size() > 0 && 0 <= begin && begin <= end && end <= dims_[0], "rows ", begin, " to ", end,
                " do not exist in the shape ", dims_);
  Tensor rows;
  rows.ShareDataWith(*this);
  rows.dims_[0] = end - begin;
  rows.data_ = static_cast<char*>(data_) + begin * oarlock::RowBytes(*this);
  return rows;
}

const LoD& Tensor::NoLoD() {
  static const LoD none;
  return none;
}

void Tensor::set_lod(LoD lod) { lod_ = lod.empty() ? nullptr : std::make_shared<LoD>(std::move(lod)); }

LoD* Tensor::mutable_lod() {
  if (lod_.use_count() != 1) lod_ = std::make_shared<LoD>(lod());
  return lod_.get();
}

void TensorCopySync(const Tensor& from, const platform::Place& place, Tensor* to) {
  OARLOCK_CHECK(oarlock::HoldsElements(from), "the tensor to copy has no elements");
  Tensor copy;
  copy.Resize(from.dims()).set_type(from.type());
  void* data = oarlock::AllocateDurable(copy, place);
  auto* source = oarlock::GpuMemory::Of(from.storage()->allocator());
  auto* target = oarlock::GpuMemory::Of(copy.storage()->allocator());
  if (source == nullptr && target == nullptr) {
    std::copy_n(static_cast<const char*>(from.raw()), oarlock::Bytes(from), static_cast<char*>(data));
  } else if (source == target) {
    source->CopyWithin(from.raw(), data, oarlock::Bytes(from));
  } else if (target == nullptr) {
    source->CopyToHost(from.raw(), data, oarlock::Bytes(from));
  } else {
    target->CopyFromHost(oarlock::AtPlace(from, {}), data);
  }
  to->ShareDataWith(copy);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  stream << oarlock::Join({tensor});
  if (!oarlock::HoldsElements(tensor)) return stream << ", no elements";
  stream << ":";
  const Tensor host = oarlock::AtPlace(tensor, {});
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    if (oarlock::Contains(oarlock::kFloats, tensor.type())) {
      stream << ' ' << oarlock::ElementAs<double>(host, i);
    } else {
      stream << ' ' << oarlock::ElementAs<int64_t>(host, i);
    }
  }
  return stream;
}

void Variable::ThrowWrongKind(proto::VarType::Type wanted) const {
  oarlock::Fail({"the variable holds ", kind_, ", not ", wanted});
}

}  // namespace paddle::framework
