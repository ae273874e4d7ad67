#pragma once

#include "paddle/fluid/framework/scope.h"
#include "paddle/plan/plan.h"

namespace oarlock {

using paddle::framework::Scope;

// One thread's means to run a plan again and again: a frame, and the scope's variables found once.
//
// A run is Begin, the feeds, Load, Execute, Store, the results, End. Only Load and Store touch the scope, so Python
// releases its lock for Execute alone, and a run that fails before an optimiser op has changed nothing.
class Session {
 public:
  explicit Session(std::shared_ptr<const Plan> plan);

  const std::shared_ptr<const Plan>& plan() const { return plan_; }

  void Begin(Arena& arena);
  // Where feed i goes; null if the plan does not need it. It may be borrowed.
  Variable* FeedSlot(size_t i);
  void Load(const Scope& scope, const OwnWeights* weights);
  // Brings a value's tensors to the plan's place. Load does that for the feeds and the scope's variables. A copy of a
  // `lasting` one is kept until it changes.
  void Localize(Variable& value, bool lasting) const;
  void Execute(void (*poll)() = nullptr);
  // It also brings the fetches to the host.
  void Store(Scope& scope);

  // Fetch i, valid until End.
  const Variable& Result(size_t i) const { return frame_[plan_->graph().fetches[i]]; }
  // Fetch i, sharing its elements with nothing.
  Variable TakeResult(size_t i);

  // Fetch i as it is, into an empty variable.
  void MoveResult(size_t i, Variable& to) {
    const ValueId value = plan_->graph().fetches[i];
    Handover::Between(frame_[value], to, shared_[value] == 0);
  }
  void End() noexcept;

 private:
  void Bind(const Scope& scope, const OwnWeights* weights);
  void ExecuteOnGpu();
  void DownloadResults();

  std::shared_ptr<const Plan> plan_;
  std::vector<Variable> values_;
  std::vector<Memo> memos_;
  std::vector<std::unique_ptr<StepState>> states_;
  Frame frame_;
  bool loaded_ = false;          // An eager call skips Load.
  bool unfinished_ = false;      // Execute has left values behind.
  std::vector<ValueId> border_;  // The values that go in or come out.
  std::vector<uint8_t> shared_;  // For each value: whether it comes out more than once.
  std::pair<uint64_t, uint64_t> stamp_;
  std::vector<const Variable*> sources_;
  std::vector<Variable*> targets_;
  const OwnWeights* weights_ = nullptr;
};

// Ends a session's run however the caller leaves.
class RunGuard {
 public:
  RunGuard(Session& session, Arena& arena) : session_(session) { session.Begin(arena); }
  ~RunGuard() { session_.End(); }
  RunGuard(const RunGuard&) = delete;
  RunGuard& operator=(const RunGuard&) = delete;

 private:
  Session& session_;
};

}  // namespace oarlock
