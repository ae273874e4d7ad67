#include "paddle/plan/loops/replay.h"

#include <unordered_map>
#include <utility>

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/plan/loops/form.h"

namespace oarlock {
namespace {

constexpr size_t kLargestKept = cpu::Tape::kLargestBuffer;
constexpr int64_t kLongestPause = 64;

// Stands in for the frame's device, to find the ops whose shapes may depend on elements: they read them on the host.
class HostReads final : public Device {
 public:
  explicit HostReads(Frame& frame)
      : Device(frame.resources.device->is_cpu()), slot_(frame.resources.device), device_(*std::exchange(slot_, this)) {}
  ~HostReads() override { slot_ = &device_; }
  HostReads(const HostReads&) = delete;
  HostReads& operator=(const HostReads&) = delete;

  bool any() const { return any_; }

  Allocator& allocator() override { return device_.allocator(); }
  void Dispatch(const std::type_info& type, const void* primitive) override { device_.Dispatch(type, primitive); }
  void Advance(Progress until, std::span<const Tensor* const> wanted) override { device_.Advance(until, wanted); }
  void Fill(Tensor& tensor, const void* value, DType type) override { device_.Fill(tensor, value, type); }
  void Upload(const void* from, void* to, size_t bytes) override { device_.Upload(from, to, bytes); }
  const Tensor& OnHost(const Tensor& tensor) override {
    any_.store(true, std::memory_order_relaxed);
    return device_.OnHost(tensor);
  }

 private:
  Device*& slot_;
  Device& device_;
  std::atomic<bool> any_ = false;
};

bool Intact(const Form& result, const Frame& frame) {
  const Variable& variable = frame[result.value];
  return variable.IsType<Tensor>() && (!result.filled || variable.Get<Tensor>().OwnsStorageAlone());
}

}  // namespace

struct Replay::Record {
  bool repeats = false;
  bool exposed = false;                 // Something other than a repeating step sees its results.
  std::vector<Form> inputs;             // Those that no repeating step makes.
  std::vector<ValueId> dying, emptied;  // Likewise.
  std::vector<Form> results;            // Those that may have to be restored.
};

struct Replay::State : StepState {
  bool Keeps(const Local& local) const { return local.maker != kElsewhere && records[local.maker].repeats; }

  std::vector<Record> records;
  bool holds_buffers = false;
  bool valid = false;
  int64_t turns = 0;  // Since Begin.
  int64_t next_recording = 0;
  int64_t pause = 0;  // In turns. It grows while recordings go unused.
};

Replay::Replay(const Node& loop, Steps body, const std::vector<bool>& varies, size_t state)
    : body_(std::move(body)), links_(body_.size()), state_(state), allowed_(loop.replays) {
  std::unordered_map<ValueId, int> makers;
  const auto locals = [&](std::vector<ValueId> values) {
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    std::vector<Local> found;
    for (const ValueId value : values) {
      const auto maker = makers.find(value);
      if (varies[value]) found.push_back({value, maker != makers.end() ? maker->second : kElsewhere});
    }
    return found;
  };
  for (size_t i = 0; i < body_.size(); ++i) {
    ForEachResult(loop.body[i], [&](ValueId value) {
      links_[i].results.push_back(value);
      makers[value] = static_cast<int>(i);
    });
    std::vector<ValueId> inputs;
    ForEachUse(loop.body[i], [&](ValueId value) { inputs.push_back(value); });
    links_[i].inputs = locals(std::move(inputs));
    std::erase_if(links_[i].inputs, [&](const Local& input) { return input.maker == static_cast<int>(i); });
    links_[i].dying = locals(body_[i]->dying);
    links_[i].emptied = locals(body_[i]->emptied);
  }
  for (const Carried& carried : loop.carried) {
    if (const auto maker = makers.find(carried.next); maker != makers.end()) links_[maker->second].carries = true;
  }
}

void Replay::RecordStep(Frame& frame, State& state, size_t index) const {
  const Links& links = links_[index];
  Record& record = state.records[index];
  record.inputs.clear();
  record.results.clear();
  bool tensors = true;
  for (const Local& input : links.inputs) {
    tensors &= frame[input.value].IsType<Tensor>();
    if (tensors && !state.Keeps(input)) record.inputs.emplace_back(input.value, frame[input.value]);
  }
  const HostReads reads(frame);
  record.repeats = body_[index]->Rehearse(frame) && tensors && !reads.any();
  for (const ValueId value : links.results) {
    if (!record.repeats || !frame[value].IsInitialized()) continue;
    record.repeats = frame[value].IsType<Tensor>() && Bytes(frame[value].Get<Tensor>()) <= kLargestKept;
    if (record.repeats) record.results.emplace_back(value, frame[value]);
  }
}

void Replay::RecordTurn(Frame& frame, State& state) const {
  state.records.resize(body_.size());
  state.holds_buffers = state.valid = true;
  for (size_t i = 0; i < body_.size(); ++i) {
    RecordStep(frame, state, i);
    Record& record = state.records[i];
    for (const auto& [list, all] :
         {std::pair{&record.dying, &links_[i].dying}, std::pair{&record.emptied, &links_[i].emptied}}) {
      list->clear();
      for (const Local& local : *all) {
        if (!state.Keeps(local)) list->push_back(local.value);
      }
    }
    frame.Retire(record.dying, record.emptied);
  }
  SkipPrivateResults(frame, state);
}

// What only repeating steps read stays as it is from turn to turn.
void Replay::SkipPrivateResults(const Frame& frame, State& state) const {
  for (size_t i = 0; i < body_.size(); ++i) state.records[i].exposed = links_[i].carries;
  for (size_t i = body_.size(); i-- > 0;) {
    Record& record = state.records[i];
    if (!record.exposed) std::erase_if(record.results, [&](const Form& result) { return Intact(result, frame); });
    for (const Local& input : links_[i].inputs) {
      if (!record.repeats && input.maker != kElsewhere) state.records[input.maker].exposed = true;
    }
  }
}

bool Replay::RepeatTurn(Frame& frame, State& state) const {
  const size_t count = body_.size();
  for (size_t i = 0; i < count; ++i) {
    const Record& record = state.records[i];
    if (!record.repeats) {
      body_[i]->Run(frame);
    } else if (std::ranges::all_of(record.inputs, [&](const Form& input) { return input.Holds(frame); })) {
      // Last turn's buffer serves again, unless it has been moved away or something else refers to it.
      for (const Form& result : record.results) {
        if (!Intact(result, frame)) result.Make(*frame[result.value].GetMutable<Tensor>(), *frame.resources.arena);
      }
      body_[i]->Launch(frame);
    } else {
      Forget(frame, state, i);
      RunSteps(std::span(body_).subspan(i), frame);
      return false;
    }
    frame.Retire(record.dying, record.emptied);
  }
  return true;
}

void Replay::Forget(const Frame& frame, State& state, size_t first) const {
  for (size_t i = first; i < body_.size(); ++i) {
    if (!state.records[i].repeats) continue;
    for (const ValueId value : links_[i].results) frame.Release(value);
  }
  state.holds_buffers = first > 0;
}

void Replay::Begin(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  state.holds_buffers = state.valid = false;
  // A loop that had hardly any turns last time is recorded only once it proves longer.
  state.next_recording = std::exchange(state.turns, 0) < 3 ? 2 : 0;
  state.pause = 0;
}

void Replay::RunTurn(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  const int64_t turn = state.turns++;
  if (state.valid) {
    state.valid = RepeatTurn(frame, state);
    state.pause = state.valid ? 0 : std::min(2 * state.pause + 1, kLongestPause);
    state.next_recording = turn + state.pause;
    return;
  }
  if (state.holds_buffers) Forget(frame, state, 0);
  allowed_&& turn >= state.next_recording && !frame.inspect ? RecordTurn(frame, state) : RunSteps(body_, frame);
}

void Replay::Reset(Frame& frame) const {
  auto& state = frame.StateOf<State>(state_);
  if (state.holds_buffers) Forget(frame, state, 0);
  state.valid = false;
}

void Replay::Count(Frame& frame, int64_t turns) const { frame.StateOf<State>(state_).turns += turns; }

Cost Replay::LastCost(Frame& frame) const {
  Cost total;
  for (const auto& step : body_) total.Add(step->LastCost(frame), frame.StateOf<State>(state_).turns);
  return total;
}

}  // namespace oarlock
