#include "paddle/plan/images/network_step.h"

#include <set>

#include "paddle/device/cpu/images/network.h"
#include "paddle/plan/images/layer_builder.h"
#include "paddle/plan/steps/shape_memo.h"

namespace oarlock {
namespace {

// Tells whether a tensor has the elements that it had.
class Contents {
 public:
  explicit Contents(const Tensor& tensor) : data_(tensor.raw()), version_(tensor.storage()->version()) {
    if (version_ == 0) bytes_ = BytesIn(tensor);
  }

  bool AreIn(const Tensor& tensor) const {
    return version_ == 0 ? bytes_ == BytesIn(tensor) : data_ == tensor.raw() && version_ == tensor.storage()->version();
  }

 private:
  static std::string_view BytesIn(const Tensor& tensor) { return {BytesOf(tensor), Bytes(tensor)}; }

  const void* data_;
  uint64_t version_;
  std::string bytes_;
};

}  // namespace

struct ImageNetworkStep::State : StepState {
  ShapeMemo shapes;
  std::vector<Contents> settings;
  LayerBuilder::Functions functions;
  std::vector<ValueId> tensors;
  std::unique_ptr<cpu::ImageNetwork> network;
};

ImageNetworkStep::ImageNetworkStep(const Node& node, std::vector<std::unique_ptr<OpStep>> members, size_t state,
                                   const Need& needs_elements, const Need& needs_shape)
    : members_(std::move(members)), state_(state), spent_(members_.size()) {
  std::set<ValueId> inputs;
  std::set<ValueId> settings(node.constants.begin(), node.constants.end());
  std::unordered_map<ValueId, size_t> last_readers;
  for (size_t i = 0; i < node.body.size(); ++i) {
    const Node& member = node.body[i];
    for (const ValueId value : member.inputs) {
      if (!uses_.contains(value)) inputs.insert(value);
      else ++uses_[value], last_readers[value] = i;
    }
    const auto* op = dynamic_cast<const ImageOp*>(member.op.get());
    if (op != nullptr && op->ImageForm().kind == ImageOp::Form::kNearest) {
      settings.insert(member.inputs.begin() + 1, member.inputs.end());
    }
    const ValueId result = member.outputs[0];
    uses_[result] = needs_elements(result) ? 1 : 0;
    if (needs_shape(result)) results_.push_back(result);
    if (needs_elements(result)) computed_.push_back(result);
  }
  for (const auto& [value, reader] : last_readers) {
    if (!needs_elements(value)) spent_[reader].push_back(value);
  }
  for (const ValueId value : node.constants) uses_[value] = -1;
  inputs_.assign(inputs.begin(), inputs.end());
  settings_.assign(settings.begin(), settings.end());
}

bool ImageNetworkStep::SettingsHold(const Frame& frame, const State& state) const {
  return std::ranges::equal(state.settings, settings_, [&](const Contents& contents, ValueId value) {
    return contents.AreIn(frame[value].Get<Tensor>());
  });
}

// If so, it also gives the results their shapes.
bool ImageNetworkStep::IsCurrent(const Frame& frame, const State& state) const {
  return state.network && state.network->threads() == MaxThreads() && state.shapes.Recall(frame) &&
         SettingsHold(frame, state);
}

bool ImageNetworkStep::Build(Frame& frame, State& state) const {
  state.network.reset();
  for (const auto& member : members_) member->Infer(frame);
  const int64_t batch = frame[members_[0]->node().outputs[0]].Get<Tensor>().dims()[0];
  if (!SettingsHold(frame, state)) {
    state.functions.clear();
    state.settings.clear();
    for (const ValueId value : settings_) state.settings.emplace_back(frame[value].Get<Tensor>());
  }
  LayerBuilder builder(frame, uses_, state.functions, batch);
  auto computed = computed_.begin();
  for (const auto& member : members_) {
    if (!builder.Add(*member)) return false;
    if (computed != computed_.end() && *computed == member->node().outputs[0]) builder.Export(*computed++);
  }
  state.shapes.Note(frame, inputs_, results_);
  state.tensors = builder.tensors();
  state.network = std::make_unique<cpu::ImageNetwork>(builder.Finish(), batch, MaxThreads());
  return true;
}

void ImageNetworkStep::RunMembers(Frame& frame) const {
  for (size_t i = 0; i < members_.size(); ++i) {
    frame.Release(members_[i]->node().outputs[0]);
    members_[i]->Run(frame);
    frame.Retire({}, spent_[i]);
  }
}

void ImageNetworkStep::Run(Frame& frame) const {
  State& state = frame.StateOf<State>(state_);
  if (frame.inspect || (!IsCurrent(frame, state) && !Build(frame, state))) return RunMembers(frame);
  Arena& arena = *frame.resources.arena;
  for (const ValueId value : computed_) arena.Allocate(*frame[value].GetMutable<Tensor>());
  std::vector<float*> tensors;
  tensors.reserve(state.tensors.size());
  for (const ValueId value : state.tensors) tensors.push_back(static_cast<float*>(frame[value].Get<Tensor>().raw()));
  state.network->Run(tensors, arena);
}

}  // namespace oarlock
