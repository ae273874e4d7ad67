#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "paddle/fluid/framework/variable.h"

namespace oarlock {
struct OwnWeights;
}

namespace paddle {
namespace framework {

// Variables by name. A name that is not found is looked up in the parent.
class Scope {
 public:
  Scope();
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // The child lives until DropKids, DeleteScope or the end of this scope.
  Scope& NewScope() const { return *NewSharedScope(); }
  void DeleteScope(const Scope* kid) const;
  void DropKids();
  const Scope* parent() const { return parent_; }

  // Finds the name in this scope alone, or creates it.
  Variable* Var(const std::string& name) { return SharedVar(name).get(); }
  Variable* FindVar(const std::string& name) const { return FindShared(name).get(); }
  Variable* FindLocalVar(const std::string& name) const;
  void EraseVars(const std::vector<std::string>& names);
  std::vector<std::string> LocalVarNames() const;

  // The rest serves the library and its Python module.

  Scope& Root() { return parent_ ? const_cast<Scope*>(parent_)->Root() : *this; }
  std::shared_ptr<Scope> NewSharedScope() const;
  std::shared_ptr<Variable> SharedVar(const std::string& name);
  // Makes the name stand for a variable that something else holds too.
  void Adopt(const std::string& name, std::shared_ptr<Variable> variable);
  // With `owner`, the weights that a later load has displaced come first.
  std::shared_ptr<Variable> FindShared(const std::string& name, const oarlock::OwnWeights* owner = nullptr) const;
  // The variable into which a load for `owner` (which may be null) writes. Another owner keeps its present value.
  Variable* VarForLoad(const std::string& name, const std::shared_ptr<oarlock::OwnWeights>& owner);
  // Differs between scopes, and changes whenever a name may come to mean another variable.
  std::pair<uint64_t, uint64_t> Stamp() const;

 private:
  struct Entry {
    std::shared_ptr<Variable> variable;
    std::weak_ptr<oarlock::OwnWeights> owner;
  };

  const uint64_t id_;
  std::atomic<uint64_t> revision_{0};
  const Scope* parent_ = nullptr;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  mutable std::vector<std::shared_ptr<Scope>> kids_;
};

}  // namespace framework
}  // namespace paddle
