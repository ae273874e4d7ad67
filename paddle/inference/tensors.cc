// The predictor's two kinds of tensor.

#include <algorithm>

#include "paddle/inference/predictor.h"

namespace oarlock {
namespace {

// In the order of PaddleDType.
constexpr std::array kPredictorTypes{DType::FP32, DType::INT64, DType::INT32, DType::UINT8, DType::INT8,
                                     DType::FP16, DType::BOOL,  DType::FP64,  DType::BF16};

}  // namespace

DType ToDType(paddle::PaddleDType dtype) {
  OARLOCK_CHECK(static_cast<size_t>(dtype) < kPredictorTypes.size(), "there is no PaddleDType ", int{dtype});
  return kPredictorTypes[dtype];
}

paddle::PaddleDType ToPaddleDType(DType type) {
  const auto* found = std::ranges::find(kPredictorTypes, type);
  OARLOCK_CHECK(found != kPredictorTypes.end(), "no PaddleDType stands for ", type);
  return static_cast<paddle::PaddleDType>(found - kPredictorTypes.begin());
}

void Port::Reshape(const DDim& dims) {
  OARLOCK_CHECK(is_input, name, " is an output, which cannot be written");
  CheckedBytes(dims, tensor.type());
  tensor.Resize(dims);
  shaped = true;
}

void* Port::Writable(DType type) {
  OARLOCK_CHECK(is_input, name, " is an output, which cannot be written");
  OARLOCK_CHECK(shaped, "call Reshape before filling the input ", name);
  tensor.set_type(type);
  if (!tensor.OwnsStorageAlone() || tensor.storage()->use() == Storage::Use::kBorrowed || !HoldsElements(tensor)) {
    AllocateDurable(tensor);
    tensor.storage()->BeginWrite();  // It changes with every run.
  }
  return tensor.raw();
}

const Tensor& Port::Filled() const {
  OARLOCK_CHECK(tensor.IsInitialized(), is_input ? "the input " : "the output ", name,
                " has no value: ", is_input ? "fill its tensor before the run" : "run the predictor first");
  OARLOCK_CHECK(HoldsElements(tensor), "the input ", name, " was reshaped to ", tensor.dims(), " but not filled again");
  return tensor;
}

}  // namespace oarlock

namespace paddle {
namespace {

template <typename T>
T* ElementsOf(const oarlock::Port& port) {
  const framework::Tensor& tensor = port.Filled();
  OARLOCK_CHECK(tensor.type() == oarlock::kDTypeOf<T>, port.name, " holds ", tensor.type(), ", not ",
                oarlock::kDTypeOf<T>);
  return static_cast<T*>(tensor.raw());
}

void CheckOnHost(const oarlock::Port& port, PaddlePlace place) {
  OARLOCK_CHECK(place == PaddlePlace::kCPU, "the tensor ", port.name, " can live only at PaddlePlace::kCPU");
}

template <typename T>
T* NotNull(T* data, const oarlock::Port& port) {
  OARLOCK_CHECK(data != nullptr || port.tensor.numel() == 0, "the pointer for ", port.name, " is null");
  return data;
}

}  // namespace

int PaddleDtypeSize(PaddleDType dtype) { return static_cast<int>(framework::SizeOfType(oarlock::ToDType(dtype))); }

void PaddleBuf::Resize(size_t length) {
  if (lent_ == nullptr) return owned_.resize(length);
  OARLOCK_CHECK(length <= lent_length_, "a buffer that was lent with ", lent_length_, " bytes cannot grow to ", length);
}

void PaddleBuf::Reset(void* data, size_t length) {
  owned_ = std::vector<char>();
  lent_ = data;
  lent_length_ = length;
}

void ZeroCopyTensor::Reshape(const std::vector<int>& shape) { port_->Reshape(framework::make_ddim(shape)); }

template <typename T>
T* ZeroCopyTensor::mutable_data(PaddlePlace place) {
  CheckOnHost(*port_, place);
  return static_cast<T*>(port_->Writable(oarlock::kDTypeOf<T>));
}

template <typename T>
void ZeroCopyTensor::copy_from_cpu(const T* data) {
  T* elements = mutable_data<T>(PaddlePlace::kCPU);
  std::copy_n(NotNull(data, *port_), port_->tensor.numel(), elements);
}

template <typename T>
void ZeroCopyTensor::ShareExternalData(const T* data, const std::vector<int>& shape, PaddlePlace place,
                                       DataLayout /*layout*/) {
  CheckOnHost(*port_, place);
  Reshape(shape);
  if (port_->tensor.numel() == 0) return copy_from_cpu(data);
  framework::Tensor& tensor = port_->tensor;
  oarlock::Borrow(tensor, NotNull(data, *port_), oarlock::CheckedBytes(tensor.dims(), oarlock::kDTypeOf<T>));
  tensor.set_type(oarlock::kDTypeOf<T>);
}

template <typename T>
T* ZeroCopyTensor::data(PaddlePlace* place, int* size) const {
  T* elements = ElementsOf<T>(*port_);
  OARLOCK_CHECK(port_->tensor.numel() <= INT32_MAX, port_->name, " has more elements than an int can count");
  if (place != nullptr) *place = PaddlePlace::kCPU;
  if (size != nullptr) *size = static_cast<int>(port_->tensor.numel());
  return elements;
}

template <typename T>
void ZeroCopyTensor::copy_to_cpu(T* data) const {
  const T* elements = ElementsOf<T>(*port_);
  std::copy_n(elements, port_->tensor.numel(), NotNull(data, *port_));
}

void ZeroCopyTensor::SetLoD(const framework::LoD& lod) { *port_->tensor.mutable_lod() = lod; }
framework::LoD ZeroCopyTensor::lod() const { return port_->tensor.lod(); }
std::vector<int> ZeroCopyTensor::shape() const { return framework::vectorize<int>(port_->tensor.dims()); }
PaddleDType ZeroCopyTensor::type() const { return oarlock::ToPaddleDType(port_->tensor.type()); }
const std::string& ZeroCopyTensor::name() const { return port_->name; }

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define OARLOCK_INSTANTIATE(T)                                                                                 \
  template T* ZeroCopyTensor::mutable_data(PaddlePlace);                                                       \
  template void ZeroCopyTensor::copy_from_cpu(const T*);                                                       \
  template void ZeroCopyTensor::ShareExternalData(const T*, const std::vector<int>&, PaddlePlace, DataLayout); \
  template T* ZeroCopyTensor::data(PaddlePlace*, int*) const;                                                  \
  template void ZeroCopyTensor::copy_to_cpu(T*) const;
// NOLINTEND(bugprone-macro-parentheses)
OARLOCK_INSTANTIATE(float)
OARLOCK_INSTANTIATE(int64_t)
OARLOCK_INSTANTIATE(int32_t)
OARLOCK_INSTANTIATE(uint8_t)
OARLOCK_INSTANTIATE(int8_t)
OARLOCK_INSTANTIATE(double)
OARLOCK_INSTANTIATE(bool)

}  // namespace paddle
