#include "paddle/runtime/session.h"

#include "paddle/core/gpu.h"
#include "paddle/plan/inspect.h"
#include "paddle/runtime/feed.h"

namespace oarlock {
namespace {

template <typename Visit>
void ForEachTensor(Variable& variable, const Visit& visit) {
  if (variable.IsType<Tensor>()) visit(*variable.GetMutable<Tensor>());
  if (variable.IsType<SelectedRows>()) visit(*variable.GetMutable<SelectedRows>()->mutable_value());
  if (!variable.IsType<TensorArray>()) return;
  for (Tensor& tensor : *variable.GetMutable<TensorArray>()) {
    if (tensor.IsInitialized()) visit(tensor);
  }
}

// What leaves a run must not be a view of a weight, a feed or another result, nor pin a much larger buffer.
bool MayLeave(const Tensor& tensor) {
  return tensor.OwnsStorageAlone() && tensor.storage()->use() == Storage::Use::kTemporary &&
         tensor.storage()->capacity() <= 2 * Bytes(tensor) + Allocator::kAlignment;
}

void MakeIndependent(Tensor& tensor) {
  if (MayLeave(tensor)) return tensor.storage()->MakeDurable();
  paddle::framework::TensorCopySync(tensor, tensor.place(), &tensor);
}

// Whether a result that needs a copy can have it in the storage that it replaces, which nothing else sees.
bool FitsOver(const Tensor& fresh, const Tensor& old) {
  return !MayLeave(fresh) && old.OwnsStorageAlone() && old.storage()->version() != 0 && HoldsElements(old) &&
         Bytes(old) == Bytes(fresh) && is_cpu_place(fresh.place()) && is_cpu_place(old.place());
}

void CopyOver(Tensor& fresh, Tensor& old) {
  void* data = old.raw();
  std::copy_n(BytesOf(fresh), Bytes(fresh), static_cast<char*>(data));
  old.storage()->Touch();
  fresh.Hold(old.Release(), data);
}

}  // namespace

Session::Session(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      values_(plan_->graph().values.size()),
      memos_(plan_->memo_count()),
      states_(plan_->state_count()),
      shared_(values_.size()) {
  frame_.resources = {values_.data(), &plan_->device()};
  frame_.memos = memos_.data();
  frame_.states = states_;
  const Graph& graph = plan_->graph();
  std::vector<bool> seen(values_.size());
  for (const auto* list : {&graph.fetches, &graph.to_scope}) {
    for (const ValueId value : *list) {
      shared_[value] = seen[value] ? 1 : 0;
      seen[value] = true;
    }
  }
  for (const auto* list : {&graph.feeds, &graph.from_scope}) {
    for (const ValueId value : *list) {
      if (value != kNoValue) seen[value] = true;
    }
  }
  for (ValueId value = 0; value < std::ssize(seen); ++value) {
    if (seen[value]) border_.push_back(value);
  }
}

void Session::Begin(Arena& arena) { frame_.resources.arena = &arena; }

Variable* Session::FeedSlot(size_t i) {
  const ValueId value = plan_->graph().feeds[i];
  return value == kNoValue ? nullptr : &frame_[value];
}

void Session::Bind(const Scope& scope, const OwnWeights* weights) {
  const auto stamp = scope.Stamp();
  if (stamp == stamp_) return;
  const Graph& graph = plan_->graph();
  sources_.clear();
  targets_.clear();
  for (const ValueId value : graph.from_scope)
    sources_.push_back(scope.FindShared(graph.values[value].name, weights).get());
  for (const ValueId value : graph.to_scope)
    targets_.push_back(scope.FindShared(graph.values[value].name, weights).get());
  stamp_ = stamp;
  weights_ = weights;
}

void Session::Localize(Variable& value, bool lasting) const {
  Allocator& here = plan_->device().allocator();
  ForEachTensor(value, [&](Tensor& tensor) {
    Storage* source = tensor.storage();
    if (source == nullptr || &source->allocator() == &here) return;
    if (std::shared_ptr<Storage> twin = lasting ? source->Twin(here.place()) : nullptr) {
      char* data = static_cast<char*>(twin->data()) + (BytesOf(tensor) - static_cast<char*>(source->data()));
      return tensor.Hold(std::move(twin), data);
    }
    const Tensor host = tensor = AtPlace(tensor, {});
    if (GpuMemory* gpu = GpuMemory::Of(here)) {
      frame_.resources.arena->Allocate(tensor);
      gpu->CopyFromHost(host, tensor.raw());
    }
  });
}

void Session::Load(const Scope& scope, const OwnWeights* weights) {
  const Graph& graph = plan_->graph();
  const bool gpus = AnyGpuIsOpen();
  loaded_ = true;
  if (!plan_->device().is_cpu()) frame_.resources.arena->Rewind();
  for (size_t i = 0; i < graph.feeds.size(); ++i) {
    Variable* fed = FeedSlot(i);
    if (fed == nullptr) continue;
    ForEachTensor(*fed, [&](Tensor& tensor) {
      ConformFeed(graph.values[graph.feeds[i]].name, plan_->feeds()[i], tensor, *frame_.resources.arena);
    });
    if (gpus) Localize(*fed, false);
  }
  Bind(scope, weights);
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Variable* source = sources_[i];
    if (source == nullptr) continue;
    Variable& value = frame_[graph.from_scope[i]];
    if (!source->IsType<Tensor>()) {
      value = *source;
    } else if (source->Get<Tensor>().IsInitialized()) {
      *value.GetMutable<Tensor>() = source->Get<Tensor>();
    }
    ForEachTensor(value, [&](const Tensor& tensor) {
      CheckIncoming("the variable ", graph.values[graph.from_scope[i]].name, tensor);
    });
    if (gpus) Localize(value, true);
  }
}

// A program's run waits once, for its fetches and for any fault together. An eager call waits only for a fault.
void Session::ExecuteOnGpu() {
  const ThreadLimit alone(1);
  Device& device = plan_->device();
  try {
    plan_->Run(frame_);
  } catch (...) {
    device.Advance(Device::kChecked);  // An earlier fault comes first, and must not be left for the next run.
    throw;
  }
  if (!loaded_) return device.Advance(Device::kChecked);
  std::vector<const Tensor*> wanted;
  for (const ValueId value : plan_->graph().fetches) {
    ForEachTensor(frame_[value], [&](const Tensor& tensor) {
      if (is_gpu_place(tensor.place())) wanted.push_back(&tensor);
    });
  }
  device.Advance(Device::kStarted, wanted);
}

void Session::DownloadResults() {
  for (const ValueId value : plan_->graph().fetches) {
    ForEachTensor(frame_[value], [&](Tensor& tensor) {
      if (is_cpu_place(tensor.place())) return;
      // As a temporary, it is handed over without another copy.
      const size_t bytes = Bytes(tensor);
      auto copy = std::make_shared<Storage>(Allocator::For({}), std::max(bytes, Allocator::kAlignment),
                                            Storage::Use::kTemporary);
      void* data = copy->data();
      GpuMemory::Of(tensor.storage()->allocator())->CopyToHost(tensor.raw(), data, bytes);
      frame_.resources.arena->Reclaim(tensor);
      tensor.Hold(std::move(copy), data);
    });
  }
}

void Session::Execute(void (*poll)()) {
  frame_.inspect = InspectionIsOn();
  frame_.poll = poll;
  frame_.next_poll = {};
  unfinished_ = true;
  plan_->device().is_cpu() ? plan_->Run(frame_) : ExecuteOnGpu();
  unfinished_ = false;
  if (plan_->graph().fetches_may_be_empty) return;
  for (const ValueId value : plan_->graph().fetches) {
    OARLOCK_CHECK(frame_[value].IsInitialized(), "the fetch ", ExplainMissing(plan_->graph().values[value]));
  }
}

Variable Session::TakeResult(size_t i) {
  Variable taken;
  MoveResult(i, taken);
  ForEachTensor(taken, MakeIndependent);
  return taken;
}

void Session::Store(Scope& scope) {
  const Graph& graph = plan_->graph();
  const bool on_gpu = !plan_->device().is_cpu();
  if (graph.to_scope.empty()) return on_gpu ? DownloadResults() : void();
  Bind(scope, weights_);  // Another thread may have changed the scope meanwhile.
  // All that can fail comes before the first write.
  std::vector<Variable> results(targets_.size());
  std::vector<size_t> overwriting;
  for (size_t i = 0; i < targets_.size(); ++i) {
    Handover::Between(frame_[graph.to_scope[i]], results[i], shared_[graph.to_scope[i]] == 0);
    const bool tensors = targets_[i] != nullptr && targets_[i]->IsType<Tensor>() && results[i].IsType<Tensor>();
    if (tensors && targets_[i]->Get<Tensor>().storage() == results[i].Get<Tensor>().storage()) {
      results[i].Get<Tensor>().storage()->Touch();  // It was updated in place, or a loop or branch left it alone.
    } else if (tensors && FitsOver(results[i].Get<Tensor>(), targets_[i]->Get<Tensor>())) {
      overwriting.push_back(i);
    } else {
      ForEachTensor(results[i], MakeIndependent);
    }
  }
  for (const size_t i : overwriting) CopyOver(*results[i].GetMutable<Tensor>(), *targets_[i]->GetMutable<Tensor>());
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (!results[i].IsInitialized()) continue;
    const Value& value = graph.values[graph.to_scope[i]];
    Variable* target =
        targets_[i] != nullptr ? targets_[i] : (value.persistable ? scope.Root() : scope).Var(value.name);
    target->Clear();
    target->MoveFrom(results[i]);
  }
  if (on_gpu) DownloadResults();
}

void Session::End() noexcept {
  for (ValueId value = 0; unfinished_ && value < std::ssize(values_); ++value) frame_.Release(value);
  if (unfinished_ && !plan_->device().is_cpu()) frame_.resources.arena->Clear();  // Memory may have run out.
  unfinished_ = false;
  for (const ValueId value : border_) frame_.Release(value);
}

}  // namespace oarlock
