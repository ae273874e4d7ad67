#include "paddle/inference/predictor.h"

#include "paddle/pybind/bindings.h"

namespace oarlock::python {
namespace {

using paddle::AnalysisConfig;
using paddle::NativeConfig;
using paddle::PaddleBuf;
using paddle::PaddleTensor;
using paddle::ZeroCopyTensor;

void Assign(PaddleBuf& buffer, const py::array& array) {
  buffer = PaddleBuf(array.nbytes());
  std::copy_n(static_cast<const char*>(array.data()), array.nbytes(), static_cast<char*>(buffer.data()));
}

// The predictor has no float64, which is what Python's floats become.
py::array AsPredictorData(py::handle values) {
  const py::array array = AsDense(values);
  return TypeOf(array) == DType::FP64 ? py::array(array.attr("astype")("float32")) : array;
}

py::object Elements(const PaddleBuf& buffer, DType type) {
  return CopyToNumpy(buffer.data(), type, {static_cast<int64_t>(buffer.length() / SizeOfType(type))}).attr("tolist")();
}

void BindTensors(py::module_& module) {
  py::enum_<paddle::PaddleDType>(module, "PaddleDType")
      .value("FLOAT32", paddle::FLOAT32)
      .value("INT64", paddle::INT64)
      .value("INT32", paddle::INT32)
      .value("UINT8", paddle::UINT8);
  module.def("paddle_dtype_size", &paddle::PaddleDtypeSize);

  const auto reset = [](PaddleBuf& buffer, py::handle values) { Assign(buffer, AsPredictorData(values)); };
  py::class_<PaddleBuf>(module, "PaddleBuf")
      .def(py::init<size_t>(), py::arg("length").noconvert())
      .def(py::init([=](py::handle values) {
        PaddleBuf buffer;
        reset(buffer, values);
        return buffer;
      }))
      .def("reset", reset)
      .def("resize", &PaddleBuf::Resize)
      .def("empty", &PaddleBuf::empty)
      .def("length", &PaddleBuf::length)
      .def("float_data", [](const PaddleBuf& buffer) { return Elements(buffer, DType::FP32); })
      .def("int64_data", [](const PaddleBuf& buffer) { return Elements(buffer, DType::INT64); })
      .def("int32_data", [](const PaddleBuf& buffer) { return Elements(buffer, DType::INT32); })
      .def("tolist", [](const PaddleBuf& buffer, const py::object& type) {
        return Elements(buffer, TypeOf(py::array(py::dtype::from_args(type), 0)));
      });

  py::class_<PaddleTensor>(module, "PaddleTensor")
      .def(py::init())
      .def(py::init([](py::handle data, const std::string& name, const LoD& lod, bool /*copy*/) {
             const py::array array = AsPredictorData(data);
             PaddleTensor tensor{
                 name, paddle::framework::vectorize<int>(DimsOf(array)), {}, ToPaddleDType(TypeOf(array)), lod};
             Assign(tensor.data, array);
             return tensor;
           }),
           py::arg("data"), py::arg("name") = "", py::arg("lod") = LoD(), py::arg("copy") = true)
      .def("as_ndarray",
           [](const PaddleTensor& tensor) {
             const DDim dims = paddle::framework::make_ddim(tensor.shape);
             OARLOCK_CHECK(CheckedBytes(dims, ToDType(tensor.dtype)) <= tensor.data.length(),
                           "the data is too short for the shape ", dims);
             return CopyToNumpy(tensor.data.data(), ToDType(tensor.dtype), dims);
           })
      .def_readwrite("name", &PaddleTensor::name)
      .def_readwrite("shape", &PaddleTensor::shape)
      .def_readwrite("data", &PaddleTensor::data)
      .def_readwrite("dtype", &PaddleTensor::dtype)
      .def_readwrite("lod", &PaddleTensor::lod);

  py::class_<ZeroCopyTensor>(module, "ZeroCopyTensor")
      .def("reshape", &ZeroCopyTensor::Reshape)
      .def("copy_from_cpu",
           [](ZeroCopyTensor& self, py::handle values) {
             const py::array array = AsDense(values);
             OARLOCK_CHECK(self.port().is_input, self.name(), " is an output, which cannot be written");
             const DType type = TypeOf(array);
             self.port().tensor.Resize(DimsOf(array));
             std::copy_n(static_cast<const char*>(array.data()), array.nbytes(),
                         static_cast<char*>(self.port().Writable(type)));
           })
      .def("copy_to_cpu",
           [](const ZeroCopyTensor& self) {
             const Tensor& tensor = self.port().Filled();
             return CopyToNumpy(tensor.raw(), tensor.type(), tensor.dims());
           })
      .def("set_lod", &ZeroCopyTensor::SetLoD)
      .def("lod", &ZeroCopyTensor::lod)
      .def("shape", &ZeroCopyTensor::shape)
      .def("type", &ZeroCopyTensor::type);
}

void BindConfigs(py::module_& module) {
  using Path = std::filesystem::path;
  py::class_<NativeConfig>(module, "NativeConfig")
      .def(py::init())
      .def_readwrite("model_dir", &NativeConfig::model_dir)
      .def_readwrite("prog_file", &NativeConfig::prog_file)
      .def_readwrite("param_file", &NativeConfig::param_file)
      .def_readwrite("use_gpu", &NativeConfig::use_gpu)
      .def_readwrite("device", &NativeConfig::device)
      .def_readwrite("fraction_of_gpu_memory", &NativeConfig::fraction_of_gpu_memory)
      .def_readwrite("specify_input_name", &NativeConfig::specify_input_name)
      .def("set_cpu_math_library_num_threads", &NativeConfig::SetCpuMathLibraryNumThreads)
      .def("cpu_math_library_num_threads", &NativeConfig::cpu_math_library_num_threads);

  const auto on = py::arg("x") = true;
  py::class_<AnalysisConfig>(module, "AnalysisConfig")
      .def(py::init())
      .def(py::init<const AnalysisConfig&>())
      .def(py::init<Path>())
      .def(py::init<Path, Path>())
      .def("set_model", [](AnalysisConfig& self, const Path& folder) { self.SetModel(folder); })
      .def("set_model",
           [](AnalysisConfig& self, const Path& program, const Path& params) { self.SetModel(program, params); })
      .def("set_prog_file", [](AnalysisConfig& self, const Path& path) { self.SetProgFile(path); })
      .def("set_params_file", [](AnalysisConfig& self, const Path& path) { self.SetParamsFile(path); })
      .def("set_model_buffer",
           [](AnalysisConfig& self, std::string_view program, size_t program_size, std::string_view params,
              size_t params_size) {
             OARLOCK_CHECK(program_size <= program.size() && params_size <= params.size(), "a size exceeds its buffer");
             self.SetModelBuffer(program.data(), program_size, params.data(), params_size);
           })
      .def("model_dir", &AnalysisConfig::model_dir)
      .def("prog_file", &AnalysisConfig::prog_file)
      .def("params_file", &AnalysisConfig::params_file)
      .def("model_from_memory", &AnalysisConfig::model_from_memory)
      .def("enable_use_gpu", &AnalysisConfig::EnableUseGpu, py::arg("memory_pool_init_size_mb"),
           py::arg("device_id") = 0)
      .def("disable_gpu", &AnalysisConfig::DisableGpu)
      .def("use_gpu", &AnalysisConfig::use_gpu)
      .def("gpu_device_id", &AnalysisConfig::gpu_device_id)
      .def("memory_pool_init_size_mb", &AnalysisConfig::memory_pool_init_size_mb)
      .def("switch_ir_optim", &AnalysisConfig::SwitchIrOptim, on)
      .def("ir_optim", &AnalysisConfig::ir_optim)
      .def("switch_specify_input_names", &AnalysisConfig::SwitchSpecifyInputNames, on)
      .def("specify_input_name", &AnalysisConfig::specify_input_name)
      .def("switch_use_feed_fetch_ops", &AnalysisConfig::SwitchUseFeedFetchOps, on)
      .def("use_feed_fetch_ops_enabled", &AnalysisConfig::use_feed_fetch_ops_enabled)
      .def("set_cpu_math_library_num_threads", &AnalysisConfig::SetCpuMathLibraryNumThreads)
      .def("cpu_math_library_num_threads", &AnalysisConfig::cpu_math_library_num_threads)
      .def("enable_mkldnn", &AnalysisConfig::EnableMKLDNN)
      .def("mkldnn_enabled", &AnalysisConfig::mkldnn_enabled)
      .def("set_mkldnn_cache_capacity", &AnalysisConfig::SetMkldnnCacheCapacity)
      .def("set_mkldnn_op", &AnalysisConfig::SetMKLDNNOp)
      .def("enable_memory_optim", &AnalysisConfig::EnableMemoryOptim)
      .def("disable_glog_info", &AnalysisConfig::DisableGlogInfo)
      .def("glog_info_disabled", &AnalysisConfig::glog_info_disabled)
      .def("switch_ir_debug", &AnalysisConfig::SwitchIrDebug, on)
      .def("set_optim_cache_dir", &AnalysisConfig::SetOptimCacheDir)
      .def("delete_pass", [](AnalysisConfig& self, const std::string& name) { self.pass_builder()->DeletePass(name); })
      .def("to_native_config", &AnalysisConfig::ToNativeConfig);
}

std::unique_ptr<Predictor> Own(std::unique_ptr<paddle::PaddlePredictor> predictor) {
  return std::unique_ptr<Predictor>(static_cast<Predictor*>(predictor.release()));
}

}  // namespace

void BindPredictor(py::module_& module) {
  BindTensors(module);
  BindConfigs(module);

  py::class_<Predictor>(module, "AnalysisPredictor")
      .def("run",
           [](Predictor& self, const std::vector<PaddleTensor>& inputs) {
             // The inputs are copies, which other threads cannot resize during the run.
             std::vector<const PaddleTensor*> pointers;
             pointers.reserve(inputs.size());
             for (const PaddleTensor& input : inputs) pointers.push_back(&input);
             std::vector<PaddleTensor> outputs;
             self.RunTensors(pointers, outputs, ExecuteUnlocked);
             return outputs;
           })
      .def("zero_copy_run", [](Predictor& self) { return self.RunPorts(ExecuteUnlocked), true; })
      .def("get_input_names", &Predictor::GetInputNames)
      .def("get_output_names", &Predictor::GetOutputNames)
      .def("get_input_tensor_shape", &Predictor::GetInputTensorShape)
      .def("get_input_tensor", &Predictor::GetInputTensor)
      .def("get_output_tensor", &Predictor::GetOutputTensor)
      .def("get_serialized_program", [](const Predictor& self) { return py::bytes(self.GetSerializedProgram()); })
      .def("clone", [](Predictor& self) { return Own(self.Clone()); });
  module.def("create_paddle_predictor",
             [](const AnalysisConfig& config) { return Own(paddle::CreatePaddlePredictor(config)); });
  module.def("create_paddle_predictor",
             [](const NativeConfig& config) { return Own(paddle::CreatePaddlePredictor(config)); });
}

}  // namespace oarlock::python
