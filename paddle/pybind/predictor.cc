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

// Python's floats become float64, but stand for float32 in a PaddleTensor.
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
      .value("UINT8", paddle::UINT8)
      .value("INT8", paddle::INT8)
      .value("FLOAT16", paddle::FLOAT16)
      .value("BOOL", paddle::BOOL)
      .value("FLOAT64", paddle::FLOAT64)
      .value("BFLOAT16", paddle::BFLOAT16);
  module.def("paddle_dtype_size", &paddle::PaddleDtypeSize, "The bytes in one element of the type.");

  const auto reset = [](PaddleBuf& buffer, py::handle values) { Assign(buffer, AsPredictorData(values)); };
  py::class_<PaddleBuf>(module, "PaddleBuf", "The bytes of a PaddleTensor.")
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

  py::class_<PaddleTensor>(module, "PaddleTensor", "An input or a result of a predictor's `run`.")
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

  py::class_<ZeroCopyTensor>(module, "ZeroCopyTensor", "An input or output that stays with its predictor.")
      .def("reshape", &ZeroCopyTensor::Reshape)
      .def("copy_from_cpu",
           [](ZeroCopyTensor& self, py::handle values) {
             const py::array array = AsDense(values);
             const DType type = TypeOf(array);
             self.port().Reshape(DimsOf(array));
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

// The options of Paddle's other engines and devices. Their arguments vary between releases.
void BindEngineOptions(py::class_<AnalysisConfig>& config) {
  for (const char* name : {"collect_shape_range_info",
                           "disable_mkldnn_fc_passes",
                           "disable_onnxruntime",
                           "enable_lite_engine",
                           "enable_mkldnn_bfloat16",
                           "enable_mkldnn_int8",
                           "enable_new_executor",
                           "enable_onnxruntime",
                           "enable_ort_optimization",
                           "enable_profile",
                           "enable_tensorrt_dla",
                           "enable_tensorrt_engine",
                           "enable_tensorrt_explicit_quantization",
                           "enable_tensorrt_inspector",
                           "enable_tensorrt_memory_optim",
                           "enable_tensorrt_varseqlen",
                           "enable_tuned_tensorrt_dynamic_shape",
                           "exp_disable_mixed_precision_ops",
                           "exp_disable_tensorrt_ops",
                           "exp_enable_mixed_precision_ops",
                           "exp_enable_use_cutlass",
                           "set_bfloat16_op",
                           "set_mkldnn_cache_capacity",
                           "set_mkldnn_op",
                           "set_optim_cache_dir",
                           "set_tensorrt_optimization_level",
                           "set_trt_dynamic_shape_info",
                           "switch_ir_debug"}) {
    config.def(name, [](const AnalysisConfig&, const py::args&, const py::kwargs&) {});
  }
  for (const char* name :
       {"lite_engine_enabled", "mkldnn_int8_enabled", "onnxruntime_enabled", "shape_range_info_collected",
        "tensorrt_dla_enabled", "tensorrt_dynamic_shape_enabled", "tensorrt_engine_enabled",
        "tensorrt_varseqlen_enabled", "tuned_tensorrt_dynamic_shape", "use_opencl", "use_xpu"}) {
    config.def(name, [](const AnalysisConfig&) { return false; });
  }
  for (const char* name : {"enable_custom_device", "enable_dlnne", "enable_ipu", "enable_low_precision_io",
                           "enable_opencl", "enable_quantizer", "enable_save_optim_model", "enable_xpu"}) {
    config.def(name, [name](const AnalysisConfig&, const py::args&, const py::kwargs&) {
      Fail({"Oarlock does not support ", name}, ErrorCode::kUnimplemented);
    });
  }
}

void BindConfigs(py::module_& module) {
  using Path = std::filesystem::path;
  py::class_<NativeConfig>(module, "NativeConfig", "The older and smaller form of a predictor's settings.")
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
  py::class_<paddle::PassStrategy>(module, "PassStrategy", "The list of passes that a config names.")
      .def("all_passes", &paddle::PassStrategy::AllPasses)
      .def("delete_pass", &paddle::PassStrategy::DeletePass)
      .def("turn_on_debug", &paddle::PassStrategy::TurnOnDebug);

  py::class_<AnalysisConfig> config(module, "AnalysisConfig", "Where a predictor's model is, and how to run it.");
  using Precision = AnalysisConfig::Precision;
  py::enum_<Precision>(config, "Precision")
      .value("Float32", Precision::kFloat32)
      .value("Int8", Precision::kInt8)
      .value("Half", Precision::kHalf)
      .value("Bfloat16", Precision::kBf16)
      .export_values();
  BindEngineOptions(config);
  config.def(py::init())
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
           py::arg("device_id") = 0, py::arg("precision_mode") = Precision::kFloat32)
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
      .def("disable_mkldnn", &AnalysisConfig::DisableMKLDNN)
      .def("enable_memory_optim", &AnalysisConfig::EnableMemoryOptim, on)
      .def("disable_glog_info", &AnalysisConfig::DisableGlogInfo)
      .def("glog_info_disabled", &AnalysisConfig::glog_info_disabled)
      .def("summary", &AnalysisConfig::Summary)
      .def("pass_builder", &AnalysisConfig::pass_builder, py::return_value_policy::reference_internal)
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

  py::class_<Predictor>(module, "AnalysisPredictor", "Runs a saved model. Give each thread a clone.")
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
      .def("clear_intermediate_tensor", &Predictor::ClearIntermediateTensor)
      .def("try_shrink_memory", &Predictor::TryShrinkMemory)
      .def("clone", [](Predictor& self) { return Own(self.Clone()); });
  module.def("get_version", &paddle::get_version, "The version of the library, as text.");
  module.def(
      "create_paddle_predictor",
      [](const AnalysisConfig& config) { return Own(paddle::CreatePaddlePredictor(config)); },
      "Loads the model that the config names.");
  module.def("create_paddle_predictor",
             [](const NativeConfig& config) { return Own(paddle::CreatePaddlePredictor(config)); });
}

}  // namespace oarlock::python
