// Between NumPy arrays and tensors.
#include "paddle/core/gpu.h"
#include "paddle/pybind/bindings.h"

namespace oarlock::python {
namespace {

using Api = py::detail::npy_api;

constexpr int kNumpyHalf = 23;
constexpr std::pair<int, DType> kTypes[] = {
    {Api::NPY_FLOAT_, DType::FP32},     {Api::NPY_LONG_, DType::INT64},  {Api::NPY_DOUBLE_, DType::FP64},
    {Api::NPY_INT_, DType::INT32},      {Api::NPY_BOOL_, DType::BOOL},   {Api::NPY_UBYTE_, DType::UINT8},
    {Api::NPY_BYTE_, DType::INT8},      {Api::NPY_SHORT_, DType::INT16}, {kNumpyHalf, DType::FP16},
    {Api::NPY_USHORT_, DType::BF16},  // Paddle's convention, since NumPy has no bfloat16.
    {Api::NPY_LONGLONG_, DType::INT64},
};

py::array NewArray(DType type, const DDim& dims, void* data, py::handle subclass) {
  const Api& api = Api::get();
  auto* const of = subclass ? reinterpret_cast<PyTypeObject*>(subclass.ptr()) : api.PyArray_Type_;
  PyObject* array = api.PyArray_NewFromDescr_(of, NumpyType(type).release().ptr(), dims.size(), dims.begin(), nullptr,
                                              data, data != nullptr ? Api::NPY_ARRAY_WRITEABLE_ : 0, nullptr);
  if (array == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(array);
}

}  // namespace

py::array AsDense(py::handle object) {
  constexpr int kDense = Api::NPY_ARRAY_C_CONTIGUOUS_ | Api::NPY_ARRAY_ALIGNED_;
  constexpr int kNotSwapped = 0x200;
  if (py::isinstance<py::array>(object)) {
    auto array = py::reinterpret_borrow<py::array>(object);
    if ((array.flags() & kDense) == kDense && array.dtype().byteorder() != '>') return array;
  }
  PyObject* made = Api::get().PyArray_FromAny_(object.ptr(), nullptr, 0, 0, kDense | kNotSwapped, nullptr);
  if (made == nullptr) throw py::error_already_set();
  auto array = py::reinterpret_steal<py::array>(made);
  return array.dtype().byteorder() == '>' ? py::array(array.attr("astype")(array.dtype().attr("newbyteorder")()))
                                          : array;
}

DType TypeOf(const py::array& array) {
  const int number = array.dtype().num();
  for (const auto& [numpy, type] : kTypes) {
    if (numpy == number) return type;
  }
  Fail({"a tensor cannot hold NumPy's type ", py::str(array.dtype()).cast<std::string>()});
}

py::dtype NumpyType(DType type) {
  for (const auto& [numpy, own] : kTypes) {
    if (own == type) return py::dtype(numpy);
  }
  paddle::framework::ThrowNotAnElementType(type);
}

py::array CopyToNumpy(const void* data, DType type, const DDim& dims, py::handle subclass) {
  py::array array = NewArray(type, dims, nullptr, subclass);
  std::copy_n(static_cast<const char*>(data), CheckedBytes(dims, type), static_cast<char*>(array.mutable_data()));
  return array;
}

py::array ViewAsNumpy(const Tensor& tensor) {
  OARLOCK_CHECK(HoldsElements(tensor), "the tensor has no elements; set it, or run the startup program, first");
  if (is_gpu_place(tensor.place())) return ViewAsNumpy(AtPlace(tensor, {}));
  struct Writer {
    explicit Writer(Tensor viewed) : tensor(std::move(viewed)) { tensor.storage()->BeginWrite(); }
    ~Writer() { tensor.storage()->EndWrite(); }
    Tensor tensor;
  };
  py::array array = NewArray(tensor.type(), tensor.dims(), tensor.raw(), {});
  py::capsule owner(new Writer(tensor), [](void* writer) { delete static_cast<Writer*>(writer); });
  Api::get().PyArray_SetBaseObject_(array.ptr(), owner.release().ptr());
  return array;
}

}  // namespace oarlock::python
