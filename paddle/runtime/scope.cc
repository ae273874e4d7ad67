#include "paddle/fluid/framework/scope.h"

#include "paddle/core/error.h"
#include "paddle/fluid/framework/feed_fetch_method.h"
#include "paddle/runtime/own_weights.h"

namespace paddle::framework {

Scope::Scope() : id_(oarlock::NextUniqueId()) {}

Scope::~Scope() { DropKids(); }

std::shared_ptr<Scope> Scope::NewSharedScope() const {
  auto kid = std::make_shared<Scope>();
  kid->parent_ = this;
  const std::lock_guard lock(mutex_);
  return kids_.emplace_back(std::move(kid));
}

void Scope::DeleteScope(const Scope* kid) const {
  const std::lock_guard lock(mutex_);
  const size_t erased = std::erase_if(kids_, [&](const auto& each) { return each.get() == kid; });
  OARLOCK_CHECK(erased == 1, "that scope is not a child of this one");
}

void Scope::DropKids() {
  std::vector<std::shared_ptr<Scope>> dropped;
  {
    const std::lock_guard lock(mutex_);
    dropped.swap(kids_);
  }
  // A loop, since a long chain of scopes would overflow the stack. A scope that Python still holds becomes a root.
  while (!dropped.empty()) {
    const std::shared_ptr<Scope> kid = std::move(dropped.back());
    dropped.pop_back();
    kid->parent_ = nullptr;
    kid->revision_ = oarlock::NextUniqueId();
    if (kid.use_count() > 1) continue;
    dropped.insert(dropped.end(), kid->kids_.begin(), kid->kids_.end());
    kid->kids_.clear();
  }
}

std::shared_ptr<Variable> Scope::SharedVar(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Variable>& variable = entries_[name].variable;
  if (!variable) {
    variable = std::make_shared<Variable>();
    revision_ = oarlock::NextUniqueId();
  }
  return variable;
}

void Scope::Adopt(const std::string& name, std::shared_ptr<Variable> variable) {
  const std::lock_guard lock(mutex_);
  if (entries_[name].variable == variable) return;
  entries_[name] = {std::move(variable)};
  revision_ = oarlock::NextUniqueId();
}

Variable* Scope::FindLocalVar(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second.variable.get();
}

std::shared_ptr<Variable> Scope::FindShared(const std::string& name, const oarlock::OwnWeights* owner) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    const std::lock_guard lock(scope->mutex_);
    if (owner != nullptr && owner->scope_id == scope->id_) {
      if (const auto own = owner->displaced.find(name); own != owner->displaced.end()) return own->second;
    }
    if (const auto found = scope->entries_.find(name); found != scope->entries_.end()) return found->second.variable;
  }
  return nullptr;
}

Variable* Scope::VarForLoad(const std::string& name, const std::shared_ptr<oarlock::OwnWeights>& owner) {
  Variable* variable = Var(name);
  const std::lock_guard lock(mutex_);
  if (owner && owner->scope_id == 0) owner->scope_id = id_;
  const bool at_home = owner && owner->scope_id == id_;
  if (at_home && owner->displaced.contains(name)) return owner->displaced[name].get();
  Entry& entry = entries_[name];
  if (const auto previous = entry.owner.lock(); previous && previous != owner) {
    previous->displaced[name] = std::make_shared<Variable>(*variable);
    revision_ = oarlock::NextUniqueId();
  }
  entry.owner = at_home ? owner : nullptr;
  return variable;
}

void Scope::EraseVars(const std::vector<std::string>& names) {
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names) entries_.erase(name);
  revision_ = oarlock::NextUniqueId();
}

std::vector<std::string> Scope::LocalVarNames() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

std::pair<uint64_t, uint64_t> Scope::Stamp() const {
  uint64_t latest = 0;
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    latest = std::max(latest, scope->revision_.load());
  }
  return {id_, latest};
}

void SetFeedVariable(Scope* scope, const LoDTensor& input, const std::string& holder, size_t index) {
  LoDTensorArray& list = *scope->Var(holder)->GetMutable<LoDTensorArray>();
  if (list.size() <= index) list.resize(index + 1);
  list.at(index) = input;
}

LoDTensor& GetFetchVariable(const Scope& scope, const std::string& holder, size_t index) {
  Variable* variable = scope.FindVar(holder);
  OARLOCK_CHECK(variable != nullptr && index < variable->GetMutable<LoDTensorArray>()->size(),
                "the scope has no entry ", index, " in a list named ", holder);
  return (*variable->GetMutable<LoDTensorArray>())[index];
}

}  // namespace paddle::framework
