#include "paddle/program/registry.h"

#include <map>

#include "paddle/program/binder.h"

namespace oarlock {
namespace {

std::map<std::string, OpInfo>& Registry() {
  // Never destroyed: a host's threads may still run plans while it exits.
  static auto* const ops = new std::map<std::string, OpInfo>;
  return *ops;
}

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
  const auto [entry, fresh] = Registry().try_emplace(type);
  OARLOCK_CHECK(fresh, "the op ", type, " is registered twice");
  OpInfo& info = entry->second;
  info.type = type;
  info.summary = summary;
  info.make = std::move(make);
  return info;
}

const OpInfo* FindOp(const std::string& type) {
  const auto found = Registry().find(type);
  return found == Registry().end() ? nullptr : &found->second;
}

const OpInfo& GetOp(const std::string& type) {
  const OpInfo* info = FindOp(type);
  if (info == nullptr) Fail({"Oarlock does not have the op '", type, "'"}, ErrorCode::kUnimplemented);
  return *info;
}

std::vector<const OpInfo*> AllOps() {
  std::vector<const OpInfo*> all;
  for (const auto& [type, info] : Registry()) all.push_back(&info);
  return all;
}

}  // namespace oarlock
