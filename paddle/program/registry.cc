#include "paddle/program/registry.h"

#include <dlfcn.h>

#include <map>
#include <set>

#include "paddle/program/binder.h"
#include "paddle/program/op_library.h"

namespace oarlock {
namespace {

using Ops = std::map<std::string, OpInfo>;

Ops& Registry() {
  // Never destroyed: a host's threads may still run plans while it exits.
  static auto* const ops = new Ops;
  return *ops;
}

std::mutex registry_mutex;

// While a library loads, its ops wait here, since its initialisers cannot throw.
thread_local std::multimap<std::string, OpInfo>* arriving = nullptr;

}  // namespace

const Schema& OpInfo::schema() const {
  std::call_once(described_, [this] {
    Binder binder(*this, nullptr);
    make(binder);
    schema_ = std::move(binder.schema());
  });
  return schema_;
}

OpInfo& Register(const char* type, const char* summary, OpInfo::Factory make) {
  const std::lock_guard lock(registry_mutex);
  OARLOCK_CHECK(arriving != nullptr || !Registry().contains(type), "the op ", type, " is registered twice");
  OpInfo& info = arriving != nullptr
                     ? arriving->emplace(std::piecewise_construct, std::tuple(type), std::tuple())->second
                     : Registry()[type];
  info.type = type;
  info.summary = summary;
  info.make = std::move(make);
  return info;
}

void LoadOpLibrary(const std::filesystem::path& library) {
  std::multimap<std::string, OpInfo> ops;
  arriving = &ops;
  const void* loaded = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW);
  arriving = nullptr;
  if (loaded == nullptr) Fail({"cannot load an op library: ", dlerror()}, ErrorCode::kFileSystem);
  const std::lock_guard lock(registry_mutex);
  // A library that is loaded again runs no initialiser.
  static std::set<const void*> accepted;
  OARLOCK_CHECK(!ops.empty() || accepted.contains(loaded), library.string(), " registers no op that can be used");
  for (const auto& [type, info] : ops) {
    OARLOCK_CHECK(ops.count(type) == 1 && !Registry().contains(type), library.string(), " registers the op ", type,
                  ", which exists already");
  }
  Registry().merge(ops);
  accepted.insert(loaded);
}

const OpInfo* FindOp(const std::string& type) {
  const std::lock_guard lock(registry_mutex);
  const auto found = Registry().find(type);
  return found == Registry().end() ? nullptr : &found->second;
}

const OpInfo& GetOp(const std::string& type) {
  const OpInfo* info = FindOp(type);
  if (info == nullptr) Fail({"Oarlock does not have the op '", type, "'"}, ErrorCode::kUnimplemented);
  return *info;
}

std::vector<const OpInfo*> AllOps() {
  const std::lock_guard lock(registry_mutex);
  std::vector<const OpInfo*> all;
  for (const auto& [type, info] : Registry()) all.push_back(&info);
  return all;
}

}  // namespace oarlock
