#include "paddle/inference/predictor.h"

#include <malloc.h>

#include <algorithm>

#include "paddle/core/flags.h"
#include "paddle/core/gpu.h"
#include "paddle/device/cpu/idle_memory.h"
#include "paddle/device/threads.h"
#include "paddle/fluid/inference/io.h"

namespace oarlock {

using paddle::PaddleTensor;

struct Predictor::Model {
  Model(const paddle::NativeConfig& config, bool from_memory, bool optimized)
      : place(config.use_gpu ? Place(paddle::platform::CUDAPlace(config.device)) : Place()),
        optimize(optimized && OptimizePlans()),
        by_name(config.specify_input_name),
        threads(config.cpu_math_library_num_threads()) {
    paddle::framework::Executor executor(place);
    if (from_memory) {
      program = paddle::inference::LoadFromMemory(&executor, &scope, config.prog_file, config.param_file);
    } else if (!config.model_dir.empty()) {
      program = paddle::inference::Load(&executor, &scope, config.model_dir);
    } else {
      OARLOCK_CHECK(!config.prog_file.empty(), "the config names no model: give it a folder, or a program file");
      program = paddle::inference::Load(&executor, &scope, config.prog_file, config.param_file);
    }
    request.feeds = program->GetFeedTargetNames();
    request.fetches = program->GetFetchTargetNames();
    OARLOCK_CHECK(!request.fetches.empty(), "the program has no fetch ops: export it with save_inference_model");
    plan = std::make_shared<const Plan>(*program, request, place, optimize);
  }

  // The type and shape that a variable declares, without elements.
  Tensor Declared(const std::string& name) const {
    Tensor tensor;
    const VarDesc* var = program->Block(0).FindVar(name);
    if (var != nullptr && var->GetType() == DType::LOD_TENSOR) {
      tensor.Resize(paddle::framework::make_ddim(var->GetShape())).set_type(var->GetDataType());
    }
    return tensor;
  }

  std::map<std::string, std::vector<int64_t>> Shapes(const std::vector<std::string>& names) const {
    std::map<std::string, std::vector<int64_t>> shapes;
    for (const std::string& name : names) shapes[name] = paddle::framework::vectorize(Declared(name).dims());
    return shapes;
  }

  std::map<std::string, paddle::PaddleDType> Types(const std::vector<std::string>& names) const {
    std::map<std::string, paddle::PaddleDType> types;
    for (const std::string& name : names) types[name] = ToPaddleDType(Declared(name).type());
    return types;
  }

  std::shared_ptr<Port> NewPort(const std::string& name, bool is_input) const {
    return std::make_shared<Port>(Port{name, is_input, Declared(name)});
  }

  Place place;
  bool optimize;
  bool by_name;
  int threads;
  mutable Scope scope;
  mutable std::mutex scope_mutex;  // Taken only for a model that changes its own state.
  std::unique_ptr<ProgramDesc> program;
  Request request;
  std::shared_ptr<const Plan> plan;
};

// Two threads in one predictor get an error instead of corrupting it.
class Predictor::Turn {
 public:
  explicit Turn(Predictor& predictor) : busy_(predictor.busy_) {
    OARLOCK_CHECK(!busy_.exchange(true, std::memory_order_acquire),
                  "this predictor is running on another thread; give each thread its own clone");
  }
  ~Turn() { busy_.store(false, std::memory_order_release); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  std::atomic<bool>& busy_;
};

namespace {

void JustExecute(Session& session) { session.Execute(); }

size_t HeapInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

std::shared_ptr<Port> FindPort(const std::vector<std::shared_ptr<Port>>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, [](const auto& port) { return port->name; });
  return found == ports.end() ? nullptr : *found;
}

size_t InputPosition(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  OARLOCK_CHECK(found != names.end(), "the model has no input '", name, "'; its inputs are ", names);
  return found - names.begin();
}

void View(const PaddleTensor& from, const std::string& name, Tensor& to) {
  to.Resize(paddle::framework::make_ddim(from.shape)).set_type(ToDType(from.dtype));
  to.set_lod(from.lod);
  const size_t bytes = CheckedBytes(to.dims(), to.type());
  OARLOCK_CHECK(bytes <= from.data.length(), "the input ", name, " is ", to, ", which takes ", bytes,
                " bytes, but its buffer has ", from.data.length());
  Borrow(to, from.data.data(), bytes);
}

void CopyOut(const Tensor& from, const std::string& name, PaddleTensor& to) {
  to.name = name;
  to.shape = paddle::framework::vectorize<int>(from.dims());
  to.dtype = ToPaddleDType(from.type());
  to.lod = from.lod();
  to.data.Resize(Bytes(from));
  std::copy_n(BytesOf(from), Bytes(from), static_cast<char*>(to.data.data()));
}

}  // namespace

Predictor::Predictor(std::shared_ptr<const Model> model)
    : model_(std::move(model)), arena_(model_->plan->device().allocator()), session_(model_->plan) {
  for (const std::string& name : model_->request.feeds) inputs_.push_back(model_->NewPort(name, true));
  for (const std::string& name : model_->request.fetches) outputs_.push_back(model_->NewPort(name, false));
}

void Predictor::Compute(Execute execute) {
  const ThreadLimit limit(model_->threads);
  const bool stateful = !session_.plan()->graph().to_scope.empty();
  const auto lock = [&] { return stateful ? std::unique_lock(model_->scope_mutex) : std::unique_lock<std::mutex>(); };
  {
    const auto held = lock();
    session_.Load(model_->scope, nullptr);
  }
  execute(session_);
  const auto held = lock();
  session_.Store(model_->scope);
}

void Predictor::RunTensors(std::span<const PaddleTensor* const> inputs, std::vector<PaddleTensor>& outputs,
                           Execute execute) {
  const std::vector<std::string>& names = model_->request.feeds;
  OARLOCK_CHECK(inputs.size() == names.size(), "the model takes ", names.size(), " input(s), ", names, ", but got ",
                inputs.size());
  const Turn turn(*this);
  const RunGuard guard(session_, arena_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t position = model_->by_name ? InputPosition(names, inputs[i]->name) : i;
    if (Variable* slot = session_.FeedSlot(position)) View(*inputs[i], names[position], *slot->GetMutable<Tensor>());
  }
  Compute(execute);
  outputs.resize(model_->request.fetches.size());
  for (size_t i = 0; i < outputs.size(); ++i) CopyOut(session_.Result(i).Get<Tensor>(), outputs_[i]->name, outputs[i]);
}

void Predictor::RunPorts(Execute execute) {
  const Turn turn(*this);
  const RunGuard guard(session_, arena_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (Variable* slot = session_.FeedSlot(i)) *slot->GetMutable<Tensor>() = inputs_[i]->Filled();
  }
  Compute(execute);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Tensor& output = outputs_[i]->tensor;
    arena_.Reclaim(output);
    output = session_.Result(i).Get<Tensor>();
    // The user may write to it, so it must not be a view of an input or a weight.
    if (output.storage()->use() != Storage::Use::kTemporary) TensorCopySync(output, output.place(), &output);
  }
}

bool Predictor::Run(const std::vector<PaddleTensor>& inputs, std::vector<PaddleTensor>* outputs, int /*batch_size*/) {
  OARLOCK_CHECK(outputs != nullptr && outputs != &inputs, "the outputs need a list of their own");
  std::vector<const PaddleTensor*> pointers;
  pointers.reserve(inputs.size());
  for (const PaddleTensor& input : inputs) pointers.push_back(&input);
  RunTensors(pointers, *outputs, JustExecute);
  return true;
}

bool Predictor::ZeroCopyRun() {
  RunPorts(JustExecute);
  return true;
}

std::vector<std::string> Predictor::GetInputNames() { return model_->request.feeds; }
std::vector<std::string> Predictor::GetOutputNames() { return model_->request.fetches; }
std::string Predictor::GetSerializedProgram() const { return model_->program->Serialize(); }
std::unique_ptr<paddle::PaddlePredictor> Predictor::Clone() { return std::make_unique<Predictor>(model_); }

std::map<std::string, std::vector<int64_t>> Predictor::GetInputTensorShape() { return model_->Shapes(GetInputNames()); }
std::map<std::string, std::vector<int64_t>> Predictor::GetOutputTensorShape() {
  return model_->Shapes(GetOutputNames());
}
std::map<std::string, paddle::PaddleDType> Predictor::GetInputTypes() { return model_->Types(GetInputNames()); }
std::map<std::string, paddle::PaddleDType> Predictor::GetOutputTypes() { return model_->Types(GetOutputNames()); }

void Predictor::ClearIntermediateTensor() {
  const Turn turn(*this);
  session_ = Session(session_.plan());  // Steps keep buffers of their own.
  arena_ = Arena(model_->plan->device().allocator());
}

uint64_t Predictor::TryShrinkMemory() {
  const size_t before = HeapInUse();
  ClearIntermediateTensor();
  const ThreadLimit limit(model_->threads);
  cpu::FreeIdleScratch();
  malloc_trim(0);
  if (is_gpu_place(model_->place)) OpenGpu(model_->place.device()).Trim();
  return before - std::min(before, HeapInUse());
}

std::unique_ptr<paddle::ZeroCopyTensor> Predictor::GetInputTensor(const std::string& name) {
  return std::make_unique<paddle::ZeroCopyTensor>(inputs_[InputPosition(model_->request.feeds, name)]);
}

std::unique_ptr<paddle::ZeroCopyTensor> Predictor::GetOutputTensor(const std::string& name) {
  const Turn turn(*this);
  if (!FindPort(outputs_, name)) {
    OARLOCK_CHECK(model_->program->Block(0).HasVar(name), "the model has no output '", name, "'; its outputs are ",
                  model_->request.fetches);
    Request request{.feeds = model_->request.feeds};
    for (const auto& port : outputs_) request.fetches.push_back(port->name);
    request.fetches.push_back(name);
    session_ = Session(std::make_shared<const Plan>(*model_->program, request, model_->place, model_->optimize));
    outputs_.push_back(model_->NewPort(name, false));
  }
  return std::make_unique<paddle::ZeroCopyTensor>(FindPort(outputs_, name));
}

}  // namespace oarlock

namespace paddle {

using oarlock::Predictor;

template <>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor<NativeConfig>(const NativeConfig& config) {
  return std::make_unique<Predictor>(std::make_shared<const Predictor::Model>(config, false, true));
}

template <>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor<AnalysisConfig>(const AnalysisConfig& config) {
  return std::make_unique<Predictor>(
      std::make_shared<const Predictor::Model>(config.ToNativeConfig(), config.model_from_memory(), config.ir_optim()));
}

std::string AnalysisConfig::Summary() const {
  const auto flag = [](bool on) { return on ? "true" : "false"; };
  const std::string model = from_memory_ ? "in memory" : model_dir().empty() ? prog_file() : model_dir();
  return oarlock::Join({"model: ", model, "\ncpu_math_thread: ", cpu_math_library_num_threads(),
                        "\nuse_gpu: ", flag(use_gpu()), "\nir_optim: ", flag(ir_optim()), "\n"});
}

std::string get_version() { return "Oarlock " OARLOCK_VERSION; }

}  // namespace paddle
