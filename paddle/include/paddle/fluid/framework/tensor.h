#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "paddle/fluid/framework/data_type.h"
#include "paddle/fluid/framework/ddim.h"
#include "paddle/fluid/platform/enforce.h"
#include "paddle/fluid/platform/place.h"

namespace oarlock {
class Storage;
}

namespace paddle {
namespace framework {

// Levels of offsets that divide a tensor's rows into sequences. Each level indexes the next; the last indexes rows.
using LoD = std::vector<std::vector<size_t>>;

// A dense row-major array with an optional LoD. Copies share the elements.
class Tensor {
 public:
  const DDim& dims() const { return dims_; }
  int64_t numel() const { return product(dims_); }
  proto::VarType::Type type() const { return type_; }
  platform::Place place() const;
  bool IsInitialized() const { return storage_ != nullptr; }

  // Changes the shape only; mutable_data allocates.
  Tensor& Resize(const DDim& dims) {
    dims_ = dims;
    return *this;
  }

  template <typename T>
  const T* data() const {
    CheckHolds(DataTypeOf(static_cast<T*>(nullptr)));
    return static_cast<const T*>(data_);
  }

  // A writable pointer may be used at any later time, so the library stops keeping packed copies of these elements.
  template <typename T>
  T* data() {
    CheckHolds(DataTypeOf(static_cast<T*>(nullptr)));
    return mutable_data<T>(place());
  }
  template <typename T>
  T* mutable_data(const platform::Place& place) {
    return static_cast<T*>(mutable_data(place, DataTypeOf(static_cast<T*>(nullptr))));
  }
  template <typename T>
  T* mutable_data(const DDim& dims, const platform::Place& place) {
    return Resize(dims).mutable_data<T>(place);
  }
  void* mutable_data(const platform::Place& place, proto::VarType::Type type);

  // Takes the other's elements, type and shape, but not its LoD.
  Tensor& ShareDataWith(const Tensor& other) {
    dims_ = other.dims_;
    type_ = other.type_;
    data_ = other.data_;
    storage_ = other.storage_;
    return *this;
  }

  // A view of rows [begin, end), without LoD.
  Tensor Slice(int64_t begin, int64_t end) const;

  void clear() { Release(); }

  const LoD& lod() const { return lod_ ? *lod_ : NoLoD(); }
  void set_lod(LoD lod);
  LoD* mutable_lod();
  size_t NumLevels() const { return lod_ ? lod_->size() : 0; }
  size_t NumElements(size_t level = 0) const { return lod().at(level).size() - 1; }

  // The rest serves the library's own kernels, and checks nothing.

  void* raw() const { return data_; }
  oarlock::Storage* storage() const { return storage_.get(); }
  int64_t StorageOwners() const { return storage_.use_count(); }
  bool OwnsStorageAlone() const { return StorageOwners() == 1; }
  void set_type(proto::VarType::Type type) { type_ = type; }
  DDim& mutable_dims() { return dims_; }
  void ShareLoDWith(const Tensor& other) { lod_ = other.lod_; }
  void DropLoD() { lod_.reset(); }
  void Hold(std::shared_ptr<oarlock::Storage> storage, void* data) {
    storage_ = std::move(storage);
    data_ = data;
  }
  std::shared_ptr<oarlock::Storage> Release() {
    data_ = nullptr;
    return std::move(storage_);
  }

 private:
  static const LoD& NoLoD();
  void CheckHolds(proto::VarType::Type type) const;

  void* data_ = nullptr;
  std::shared_ptr<oarlock::Storage> storage_;
  std::shared_ptr<LoD> lod_;  // Shared between copies until one of them changes it.
  proto::VarType::Type type_ = proto::VarType::FP32;
  DDim dims_;
};

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace framework
}  // namespace paddle
