#include "paddle/fluid/framework/executor.h"

#include <algorithm>

#include "paddle/runtime/plan_cache.h"

namespace paddle::framework {
namespace {

using oarlock::PlanCache;

template <typename Targets>
std::vector<std::string_view> NamesOf(const Targets& targets) {
  std::vector<std::string_view> names;
  names.reserve(targets.size());
  for (const auto& [name, tensor] : targets) {
    OARLOCK_CHECK(tensor != nullptr, "the tensor for ", name, " is null");
    names.emplace_back(name);
  }
  return names;
}

// Without targets, the program's feed and fetch ops run.
void RunBlock(PlanCache& plans, const ProgramDesc& program, int block, Scope* scope, bool create_local_scope,
              const Executor::FeedTargets* feeds = nullptr, const Executor::FetchTargets* fetches = nullptr) {
  OARLOCK_CHECK(scope != nullptr, "the scope is null");
  const auto feed_names = feeds != nullptr ? NamesOf(*feeds) : std::vector<std::string_view>();
  const auto fetch_names = fetches != nullptr ? NamesOf(*fetches) : std::vector<std::string_view>();
  const PlanCache::Lease session(
      plans, program, {block, feed_names, fetch_names, !create_local_scope, feeds == nullptr && fetches == nullptr});
  if (feeds != nullptr) {
    size_t i = 0;
    for (const auto& [name, tensor] : *feeds) {
      if (Variable* slot = session->FeedSlot(i++)) *slot->GetMutable<Tensor>() = *tensor;
    }
  }
  session->Load(*scope, program.own_weights().get());
  session->Execute();
  for (size_t i = 0; i < fetch_names.size(); ++i) {
    OARLOCK_CHECK(session->Result(i).IsType<Tensor>(), "the fetch ", fetch_names[i], " is not a tensor");
  }
  session->Store(*scope);
  if (fetches == nullptr) return;
  size_t i = 0;
  for (const auto& [name, tensor] : *fetches) *tensor = session->TakeResult(i++).Get<Tensor>();
}

ExecutorPrepareContext& Checked(ExecutorPrepareContext* context) {
  OARLOCK_CHECK(context != nullptr, "the prepared context is null");
  return *context;
}

}  // namespace

ExecutorPrepareContext::ExecutorPrepareContext(const ProgramDesc& program, int block_id)
    : prog_(program), block_id_(block_id), plans_(std::make_unique<PlanCache>(platform::CPUPlace())) {
  // Prepared for the program's own feeds and fetches, in the order of a map; other requests are prepared as they come.
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  if (block_id == 0) {
    std::ranges::sort(feeds = prog_.GetFeedTargetNames());
    std::ranges::sort(fetches = prog_.GetFetchTargetNames());
  }
  const std::vector<std::string_view> feed_names(feeds.begin(), feeds.end());
  const std::vector<std::string_view> fetch_names(fetches.begin(), fetches.end());
  const PlanCache::Lease prepared(*plans_, prog_,
                                  {block_id, feed_names, fetch_names, false, feeds.empty() && fetches.empty()});
}

ExecutorPrepareContext::~ExecutorPrepareContext() = default;

Executor::Executor(const platform::Place& place) : place_(place), plans_(std::make_shared<PlanCache>(place)) {}

void Executor::Run(const ProgramDesc& program, Scope* scope, int block_id, bool create_local_scope,
                   bool /*create_vars*/) {
  RunBlock(*plans_, program, block_id, scope, create_local_scope);
}

void Executor::Run(const ProgramDesc& program, Scope* scope, const FeedTargets* feed_targets,
                   const FetchTargets* fetch_targets, bool create_local_scope, bool /*create_vars*/,
                   const std::string& /*feed_holder_name*/, const std::string& /*fetch_holder_name*/) {
  RunBlock(*plans_, program, 0, scope, create_local_scope, feed_targets, fetch_targets);
}

std::unique_ptr<ExecutorPrepareContext> Executor::Prepare(const ProgramDesc& program, int block_id) {
  return std::make_unique<ExecutorPrepareContext>(program, block_id);
}

void Executor::RunPreparedContext(ExecutorPrepareContext* context, Scope* scope, bool create_local_scope,
                                  bool create_vars) {
  RunPreparedContext(context, scope, nullptr, nullptr, create_local_scope, create_vars);
}

void Executor::RunPreparedContext(ExecutorPrepareContext* context, Scope* scope, const FeedTargets* feed_targets,
                                  const FetchTargets* fetch_targets, bool create_local_scope, bool /*create_vars*/,
                                  const std::string& /*feed_holder_name*/, const std::string& /*fetch_holder_name*/) {
  const ExecutorPrepareContext& prepared = Checked(context);
  PlanCache& plans = prepared.plans_->place() == place_ ? *prepared.plans_ : *plans_;
  RunBlock(plans, prepared.prog_, prepared.block_id_, scope, create_local_scope, feed_targets, fetch_targets);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): Paddle's signature.
void Executor::CreateVariables(const ProgramDesc& program, Scope* scope, int block_id) {
  OARLOCK_CHECK(scope != nullptr, "the scope is null");
  for (const VarDesc* var : program.Block(block_id).AllVars()) {
    (var->Persistable() ? scope->Root() : *scope).Var(var->Name());
  }
}

void Executor::Close() { plans_->Clear(); }

}  // namespace paddle::framework
