// Paddle 1.8's C API.
#include <cstdlib>

#include "paddle/inference/c/boundary.h"
#include "paddle/inference/predictor.h"
#include "paddle_c_api.h"

struct PD_AnalysisConfig : paddle::AnalysisConfig {};

// The type of that name in the other C API is another one; the two are never in one library.
struct PD_Predictor {
  std::unique_ptr<paddle::PaddlePredictor> engine;
  std::vector<std::string> inputs = engine->GetInputNames();
  std::vector<std::string> outputs = engine->GetOutputNames();
};

using oarlock::c::Accept;
using oarlock::c::Guarded;
using oarlock::c::NotNull;
using oarlock::c::With;

namespace {

const char* NameAt(const std::vector<std::string>& names, int index) {
  if (index < 0 || index >= std::ssize(names)) {
    oarlock::Fail({"there is no name at ", index, " among ", names}, oarlock::ErrorCode::kOutOfRange);
  }
  return names[index].c_str();
}

template <typename T>
std::vector<T> ListIn(const PD_Buffer& buffer) {
  if (buffer.length == 0) return {};
  const T* first = static_cast<const T*>(NotNull(buffer.data, "a buffer"));
  return {first, first + buffer.length / sizeof(T)};
}

void Assign(PD_Buffer& buffer, const void* data, size_t bytes) {
  if (buffer.capacity < bytes) {
    void* grown = std::realloc(buffer.data, bytes);
    if (grown == nullptr) throw std::bad_alloc();
    buffer = {grown, bytes, bytes};
  }
  buffer.length = bytes;
  std::copy_n(static_cast<const char*>(data), bytes, static_cast<char*>(buffer.data));
}

}  // namespace

PD_ZeroCopyTensor* PD_NewZeroCopyTensor() {
  return Guarded([] { return new PD_ZeroCopyTensor{}; });
}
void PD_InitZeroCopyTensor(PD_ZeroCopyTensor* tensor) {
  With(tensor, [](auto& t) { t = {}; });
}

void PD_DestroyZeroCopyTensor(PD_ZeroCopyTensor* tensor) {
  if (tensor == nullptr) return;
  for (PD_Buffer* buffer : {&tensor->data, &tensor->shape, &tensor->lod}) std::free(std::exchange(*buffer, {}).data);
}

void PD_DeleteZeroCopyTensor(PD_ZeroCopyTensor* tensor) {
  PD_DestroyZeroCopyTensor(tensor);
  delete tensor;
}

PD_AnalysisConfig* PD_NewAnalysisConfig() {
  return Guarded([] { return new PD_AnalysisConfig; });
}
void PD_DeleteAnalysisConfig(PD_AnalysisConfig* config) { delete config; }

void PD_SetModel(PD_AnalysisConfig* config, const char* model, const char* params_file) {
  With(config, [&](auto& c) {
    NotNull(model, "the path");
    params_file == nullptr ? c.SetModel(model) : c.SetModel(model, params_file);
  });
}

void PD_SetModelBuffer(PD_AnalysisConfig* config, const char* program, size_t program_size, const char* params,
                       size_t params_size) {
  oarlock::c::SetModelBuffer(config, program, program_size, params, params_size);
}
void PD_EnableUseGpu(PD_AnalysisConfig* config, int pool_megabytes, int device_id) {
  With(config, [&](auto& c) { c.EnableUseGpu(pool_megabytes, device_id); });
}
void PD_DisableGpu(PD_AnalysisConfig* config) {
  With(config, [](auto& c) { c.DisableGpu(); });
}
void PD_SwitchIrOptim(PD_AnalysisConfig* config, bool on) {
  With(config, [&](auto& c) { c.SwitchIrOptim(on); });
}
void PD_SetCpuMathLibraryNumThreads(PD_AnalysisConfig* config, int threads) {
  With(config, [&](auto& c) { c.SetCpuMathLibraryNumThreads(threads); });
}

void PD_SwitchUseFeedFetchOps(PD_AnalysisConfig* config, bool /*on*/) { Accept(config); }
void PD_SwitchSpecifyInputNames(PD_AnalysisConfig* config, bool /*on*/) { Accept(config); }
void PD_SwitchIrDebug(PD_AnalysisConfig* config, bool /*on*/) { Accept(config); }
void PD_EnableMKLDNN(PD_AnalysisConfig* config) { Accept(config); }
void PD_EnableMemoryOptim(PD_AnalysisConfig* config) { Accept(config); }
void PD_EnableProfile(PD_AnalysisConfig* config) { Accept(config); }
void PD_DisableGlogInfo(PD_AnalysisConfig* config) { Accept(config); }
void PD_DeletePass(PD_AnalysisConfig* config, char* /*pass*/) { Accept(config); }

PD_Predictor* PD_NewPredictor(const PD_AnalysisConfig* config) {
  return With(config,
              [](const paddle::AnalysisConfig& c) { return new PD_Predictor{paddle::CreatePaddlePredictor(c)}; });
}
void PD_DeletePredictor(PD_Predictor* predictor) { delete predictor; }
int PD_GetInputNum(const PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return static_cast<int>(p.inputs.size()); });
}
int PD_GetOutputNum(const PD_Predictor* predictor) {
  return With(predictor, [](auto& p) { return static_cast<int>(p.outputs.size()); });
}
const char* PD_GetInputName(const PD_Predictor* predictor, int index) {
  return With(predictor, [&](auto& p) { return NameAt(p.inputs, index); });
}
const char* PD_GetOutputName(const PD_Predictor* predictor, int index) {
  return With(predictor, [&](auto& p) { return NameAt(p.outputs, index); });
}
void PD_ZeroCopyRun(PD_Predictor* predictor) {
  With(predictor, [](auto& p) { p.engine->ZeroCopyRun(); });
}

void PD_SetZeroCopyInput(PD_Predictor* predictor, const PD_ZeroCopyTensor* tensor) {
  With(predictor, [&](PD_Predictor& p) {
    const auto input = p.engine->GetInputTensor(NotNull(NotNull(tensor)->name, "the name"));
    OARLOCK_CHECK(static_cast<unsigned>(tensor->dtype) < PD_UNKDTYPE, "the input ", input->name(),
                  " has no known dtype");
    const oarlock::DType type = oarlock::ToDType(oarlock::c::kTypes[tensor->dtype]);
    const oarlock::DDim dims = paddle::framework::make_ddim(ListIn<int>(tensor->shape));
    const size_t bytes = oarlock::CheckedBytes(dims, type);
    OARLOCK_CHECK(bytes == 0 || (tensor->data.data != nullptr && bytes <= tensor->data.length), "the input ",
                  input->name(), " needs ", bytes, " bytes for the shape ", dims, ", which its buffer lacks");
    input->port().Reshape(dims);
    std::copy_n(static_cast<const char*>(tensor->data.data), bytes, static_cast<char*>(input->port().Writable(type)));
    input->SetLoD(tensor->lod.length == 0 ? oarlock::LoD() : oarlock::LoD{ListIn<size_t>(tensor->lod)});
  });
}

void PD_GetZeroCopyOutput(PD_Predictor* predictor, PD_ZeroCopyTensor* tensor) {
  With(predictor, [&](PD_Predictor& p) {
    const auto output = p.engine->GetOutputTensor(NotNull(NotNull(tensor)->name, "the name"));
    const oarlock::Tensor& value = output->port().Filled();
    const int32_t code = oarlock::c::CodeOf(output->type());
    OARLOCK_CHECK(code >= 0 && code < PD_UNKDTYPE, "no PD_DataType stands for ", value.type());
    tensor->dtype = static_cast<PD_DataType>(code);
    Assign(tensor->data, value.raw(), oarlock::Bytes(value));
    const std::vector<int> shape = output->shape();
    Assign(tensor->shape, shape.data(), shape.size() * sizeof(int));
    const std::vector<size_t> offsets = value.NumLevels() > 0 ? value.lod()[0] : std::vector<size_t>();
    Assign(tensor->lod, offsets.data(), offsets.size() * sizeof(size_t));
  });
}
