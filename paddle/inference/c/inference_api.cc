// Paddle 2's C API.
#include "paddle/inference/c/boundary.h"
#include "pd_inference_api.h"

struct PD_Config : paddle_infer::Config {};

struct PD_Predictor : paddle_infer::Predictor {
  using Predictor::Predictor;
  explicit PD_Predictor(Predictor&& predictor) : Predictor(std::move(predictor)) {}
};

struct PD_Tensor : paddle_infer::Tensor {};

using oarlock::c::Accept;
using oarlock::c::Guarded;
using oarlock::c::NotNull;
using oarlock::c::With;

namespace {

// Each result is a C struct that points into C++ members behind it, so that one delete frees all of it.
template <typename Array, typename Elements>
struct Flat : Array {
  explicit Flat(Elements given) : elements(std::move(given)) {
    static_cast<Array&>(*this) = {elements.size(), elements.data()};
  }
  Elements elements;
};

using Text = Flat<PD_Cstr, std::string>;
using Shape = Flat<PD_OneDimArrayInt32, std::vector<int32_t>>;
using LongShape = Flat<PD_OneDimArrayInt64, std::vector<int64_t>>;
using Offsets = Flat<PD_OneDimArraySize, std::vector<size_t>>;

std::unique_ptr<Text> NewText(const std::string& text) { return std::make_unique<Text>(text + '\0'); }

struct Names : PD_OneDimArrayCstr {
  explicit Names(std::vector<std::string> given) : names(std::move(given)) {
    for (std::string& name : names) pointers.push_back(name.data());
    size = pointers.size();
    data = pointers.data();
  }
  std::vector<std::string> names;
  std::vector<char*> pointers;
};

template <typename Array, typename Public, typename Item>
struct Nested : Array {
  void Add(std::unique_ptr<Item> item) {
    pointers.push_back(items.emplace_back(std::move(item)).get());
    static_cast<Array&>(*this) = {pointers.size(), pointers.data()};
  }
  std::vector<std::unique_ptr<Item>> items;
  std::vector<Public*> pointers;
};

struct Info : PD_IOInfo {
  Info(const std::string& text, const std::vector<int64_t>& dims, paddle::PaddleDType type)
      : own_name(NewText(text)), own_shape(dims) {
    static_cast<PD_IOInfo&>(*this) = {own_name.get(), &own_shape, oarlock::c::CodeOf(type)};
  }
  std::unique_ptr<Text> own_name;
  LongShape own_shape;
};

using Levels = Nested<PD_TwoDimArraySize, PD_OneDimArraySize, Offsets>;
using Infos = Nested<PD_IOInfos, PD_IOInfo, Info>;

PD_IOInfos* NewInfos(const std::vector<std::string>& names, const std::map<std::string, std::vector<int64_t>>& shapes,
                     const std::map<std::string, paddle::PaddleDType>& types) {
  auto infos = std::make_unique<Infos>();
  for (const std::string& name : names) infos->Add(std::make_unique<Info>(name, shapes.at(name), types.at(name)));
  return infos.release();
}

template <typename T>
std::vector<T> ListOf(const T* data, size_t size, const char* role) {
  return size == 0 ? std::vector<T>() : std::vector<T>(NotNull(data, role), data + size);
}

template <typename Handle, typename Question>
PD_Bool Ask(Handle* handle, const Question& question) {
  return With(handle, [&](Handle& self) -> PD_Bool { return (self.*question)() ? TRUE : FALSE; });
}

const char* Path(const char* path) { return NotNull(path, "the path"); }

}  // namespace

void PD_CstrDestroy(PD_Cstr* text) { delete static_cast<Text*>(text); }
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array) { delete static_cast<Names*>(array); }
void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array) { delete static_cast<Shape*>(array); }
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array) { delete static_cast<LongShape*>(array); }
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array) { delete static_cast<Offsets*>(array); }
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array) { delete static_cast<Levels*>(array); }
void PD_IOInfoDestroy(PD_IOInfo* info) { delete static_cast<Info*>(info); }
void PD_IOInfosDestroy(PD_IOInfos* infos) { delete static_cast<Infos*>(infos); }
void PD_ConfigDestroy(PD_Config* config) { delete config; }
void PD_PredictorDestroy(PD_Predictor* predictor) { delete predictor; }
void PD_TensorDestroy(PD_Tensor* tensor) { delete tensor; }

const char* PD_GetVersion() {
  return Guarded([] {
    static const std::string version = paddle::get_version();
    return version.c_str();
  });
}

PD_Config* PD_ConfigCreate() {
  return Guarded([] { return new PD_Config; });
}
void PD_ConfigSetModel(PD_Config* config, const char* prog_file, const char* params_file) {
  With(config, [&](auto& c) { c.SetModel(Path(prog_file), Path(params_file)); });
}
void PD_ConfigSetModelDir(PD_Config* config, const char* model_dir) {
  With(config, [&](auto& c) { c.SetModel(Path(model_dir)); });
}
void PD_ConfigSetProgFile(PD_Config* config, const char* prog_file) {
  With(config, [&](auto& c) { c.SetProgFile(Path(prog_file)); });
}
void PD_ConfigSetParamsFile(PD_Config* config, const char* params_file) {
  With(config, [&](auto& c) { c.SetParamsFile(Path(params_file)); });
}
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size, const char* params,
                             size_t params_size) {
  oarlock::c::SetModelBuffer(config, program, program_size, params, params_size);
}
const char* PD_ConfigGetModelDir(PD_Config* config) {
  return With(config, [](auto& c) { return c.model_dir().c_str(); });
}
const char* PD_ConfigGetProgFile(PD_Config* config) {
  return With(config, [](auto& c) { return c.prog_file().c_str(); });
}
const char* PD_ConfigGetParamsFile(PD_Config* config) {
  return With(config, [](auto& c) { return c.params_file().c_str(); });
}
PD_Bool PD_ConfigModelFromMemory(PD_Config* config) { return Ask(config, &PD_Config::model_from_memory); }
PD_Bool PD_ConfigIsValid(PD_Config* config) {
  return With(config, [](auto&) -> PD_Bool { return TRUE; });
}
void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device_id,
                           PD_PrecisionType /*precision*/) {
  With(config, [&](auto& c) { c.EnableUseGpu(pool_megabytes, device_id); });
}
void PD_ConfigDisableGpu(PD_Config* config) {
  With(config, [](auto& c) { c.DisableGpu(); });
}
PD_Bool PD_ConfigUseGpu(PD_Config* config) { return Ask(config, &PD_Config::use_gpu); }
int32_t PD_ConfigGpuDeviceId(PD_Config* config) {
  return With(config, [](auto& c) { return c.gpu_device_id(); });
}
int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config) {
  return With(config, [](auto& c) { return c.memory_pool_init_size_mb(); });
}
void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on) {
  With(config, [&](auto& c) { c.SwitchIrOptim(on != 0); });
}
PD_Bool PD_ConfigIrOptim(PD_Config* config) { return Ask(config, &PD_Config::ir_optim); }
void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads) {
  With(config, [&](auto& c) { c.SetCpuMathLibraryNumThreads(threads); });
}
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config) {
  return With(config, [](auto& c) { return c.cpu_math_library_num_threads(); });
}
PD_Cstr* PD_ConfigSummary(PD_Config* config) {
  return With(config, [](auto& c) { return NewText(c.Summary()).release(); });
}

void PD_ConfigEnableMKLDNN(PD_Config* config) {
  With(config, [](auto& c) { c.EnableMKLDNN(); });
}
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config) { return Ask(config, &PD_Config::mkldnn_enabled); }
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on) {
  With(config, [&](auto& c) { c.EnableMemoryOptim(on != 0); });
}
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config) { return Ask(config, &PD_Config::enable_memory_optim); }
void PD_ConfigDisableGlogInfo(PD_Config* config) {
  With(config, [](auto& c) { c.DisableGlogInfo(); });
}
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config) { return Ask(config, &PD_Config::glog_info_disabled); }
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config) { return Ask(config, &PD_Config::tensorrt_engine_enabled); }
void PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t /*capacity*/) { Accept(config); }
void PD_ConfigSetMkldnnOp(PD_Config* config, size_t /*count*/, const char** /*ops*/) { Accept(config); }
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config) { Accept(config); }
void PD_ConfigEnableMkldnnInt8(PD_Config* config) { Accept(config); }
void PD_ConfigDisableFCPadding(PD_Config* config) { Accept(config); }
void PD_ConfigEnableCudnn(PD_Config* config) { Accept(config); }
void PD_ConfigEnableGpuMultiStream(PD_Config* config) { Accept(config); }
void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t /*workspace_size*/, int32_t /*max_batch_size*/,
                                   int32_t /*min_subgraph_size*/, PD_PrecisionType /*precision*/,
                                   PD_Bool /*use_static*/, PD_Bool /*use_calib_mode*/) {
  Accept(config);
}
void PD_ConfigEnableONNXRuntime(PD_Config* config) { Accept(config); }
void PD_ConfigDisableONNXRuntime(PD_Config* config) { Accept(config); }
void PD_ConfigEnableORTOptimization(PD_Config* config) { Accept(config); }
void PD_ConfigEnableProfile(PD_Config* config) { Accept(config); }
void PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool /*on*/) { Accept(config); }
void PD_ConfigSetOptimCacheDir(PD_Config* config, const char* /*folder*/) { Accept(config); }
void PD_ConfigDeletePass(PD_Config* config, const char* /*pass*/) { Accept(config); }

PD_Predictor* PD_PredictorCreate(PD_Config* config) {
  return With(config, [](const paddle_infer::Config& c) { return new PD_Predictor(c); });
}
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return new PD_Predictor(std::move(*p.Clone())); });
}
size_t PD_PredictorGetInputNum(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return p.GetInputNames().size(); });
}
size_t PD_PredictorGetOutputNum(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return p.GetOutputNames().size(); });
}
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return new Names(p.GetInputNames()); });
}
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return new Names(p.GetOutputNames()); });
}
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor) {
  return With(predictor,
              [](auto& p) { return NewInfos(p.GetInputNames(), p.GetInputTensorShape(), p.GetInputTypes()); });
}
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor) {
  return With(predictor,
              [](auto& p) { return NewInfos(p.GetOutputNames(), p.GetOutputTensorShape(), p.GetOutputTypes()); });
}
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name) {
  return With(predictor, [&](auto& p) { return new PD_Tensor{*p.GetInputHandle(NotNull(name, "the name"))}; });
}
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name) {
  return With(predictor, [&](auto& p) { return new PD_Tensor{*p.GetOutputHandle(NotNull(name, "the name"))}; });
}
PD_Bool PD_PredictorRun(PD_Predictor* predictor) { return Ask(predictor, &PD_Predictor::Run); }
void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor) {
  With(predictor, [](auto& p) { p.ClearIntermediateTensor(); });
}
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return p.TryShrinkMemory(); });
}

// NOLINTNEXTLINE(readability-non-const-parameter): Paddle's signature.
void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape) {
  With(tensor, [&](auto& t) { t.Reshape(ListOf(shape, rank, "the shape")); });
}

void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod) {
  With(tensor, [&](PD_Tensor& t) {
    NotNull(lod, "the LoD");
    oarlock::LoD levels;
    for (const PD_OneDimArraySize* level : ListOf(lod->data, lod->size, "the LoD")) {
      NotNull(level, "a level of the LoD");
      levels.push_back(ListOf(level->data, level->size, "a level of the LoD"));
    }
    t.SetLoD(levels);
  });
}

PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor) {
  return With(tensor, [](PD_Tensor& t) {
    auto levels = std::make_unique<Levels>();
    for (const std::vector<size_t>& level : t.lod()) levels->Add(std::make_unique<Offsets>(level));
    return levels.release();
  });
}

PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor) {
  return With(tensor, [](auto& t) { return new Shape(t.shape()); });
}
const char* PD_TensorGetName(PD_Tensor* tensor) {
  return With(tensor, [](auto& t) { return t.name().c_str(); });
}
PD_DataType PD_TensorGetDataType(PD_Tensor* tensor) {
  return With(tensor, [](auto& t) { return oarlock::c::CodeOf(t.type()); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define OARLOCK_ELEMENT_FUNCTIONS(Name, T)                                                                         \
  T* PD_TensorMutableData##Name(PD_Tensor* tensor, PD_PlaceType place) {                                           \
    return With(tensor, [&](PD_Tensor& t) { return t.mutable_data<T>(static_cast<paddle::PaddlePlace>(place)); }); \
  }                                                                                                                \
  T* PD_TensorData##Name(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size) {                                  \
    if (place != nullptr) *place = PD_PLACE_CPU;                                                                   \
    return With(tensor, [&](PD_Tensor& t) { return t.data<T>(nullptr, size); });                                   \
  }                                                                                                                \
  void PD_TensorCopyFromCpu##Name(PD_Tensor* tensor, const T* data) {                                              \
    With(tensor, [&](PD_Tensor& t) { t.CopyFromCpu(data); });                                                      \
  }                                                                                                                \
  void PD_TensorCopyToCpu##Name(PD_Tensor* tensor, T* data) {                                                      \
    With(tensor, [&](PD_Tensor& t) { t.CopyToCpu(data); });                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
OARLOCK_ELEMENT_FUNCTIONS(Float, float)
OARLOCK_ELEMENT_FUNCTIONS(Int64, int64_t)
OARLOCK_ELEMENT_FUNCTIONS(Int32, int32_t)
OARLOCK_ELEMENT_FUNCTIONS(Uint8, uint8_t)
OARLOCK_ELEMENT_FUNCTIONS(Int8, int8_t)
