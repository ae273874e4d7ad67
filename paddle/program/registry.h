#pragma once

#include <array>
#include <functional>
#include <mutex>

#include "paddle/program/op.h"

namespace oarlock {

// An op's declaration as data.
struct Schema {
  struct Slot {
    std::string name;
    Arity arity;
    TypeSet types;  // 0 if the op ignores the slot.
    bool shape_only = false;
  };
  struct Attr {
    std::string name;
    paddle::framework::Attribute fallback;
    Presence presence;
  };

  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Attr> attrs;
};

struct OpInfo {
  using Factory = std::function<std::unique_ptr<Op>(Binder&)>;
  using Kernel = void (*)(const Op&, Context&);

  const Schema& schema() const;

  std::string type;
  const char* summary;
  Factory make;
  // An op's own kernel for a kind of place, which then replaces Op::Compute there.
  std::array<Kernel, Place::kKinds> kernels{};

 private:
  mutable std::once_flag described_;
  mutable Schema schema_;
};

OpInfo& Register(const char* type, const char* summary, OpInfo::Factory make);

// `arguments` follow the binder into T's constructor.
template <typename T, typename... Arguments>
OpInfo& Register(const char* type, const char* summary, Arguments... arguments) {
  return Register(type, summary, OpInfo::Factory([=](Binder& binder) -> std::unique_ptr<Op> {
                    return std::make_unique<T>(binder, arguments...);
                  }));
}

const OpInfo* FindOp(const std::string& type);
const OpInfo& GetOp(const std::string& type);  // Throws if there is none.
std::vector<const OpInfo*> AllOps();           // Sorted by type.

}  // namespace oarlock

// Opens the function that registers a file's ops when the library loads.
#define OARLOCK_REGISTER_OPS                                              \
  static void RegisterOps();                                              \
  [[maybe_unused]] static const bool kRegistered = (RegisterOps(), true); \
  static void RegisterOps()
