#pragma once

#include "paddle/program/descs.h"
#include "paddle/program/registry.h"

namespace oarlock {

// Answers an op's declarations from an OpDesc, and notes them down. Without an OpDesc it only notes them.
class Binder {
 public:
  Binder(const OpInfo& info, const OpDesc* desc);

  const OpInfo& info() const { return info_; }
  const OpDesc* desc() const { return desc_; }
  Schema& schema() { return schema_; }

  std::vector<std::string> TakeInput(const Schema::Slot& slot) { return Take(slot, inputs_, schema_.inputs); }
  std::vector<std::string> TakeOutput(const Schema::Slot& slot) { return Take(slot, outputs_, schema_.outputs); }

  // A slot that the op does not know might change the result, so it is refused.
  void CheckAllTaken() const;

 private:
  std::vector<std::string> Take(const Schema::Slot& slot, paddle::framework::VariableNameMap& given,
                                std::vector<Schema::Slot>& declared);

  const OpInfo& info_;
  const OpDesc* desc_;
  paddle::framework::VariableNameMap inputs_;
  paddle::framework::VariableNameMap outputs_;
  Schema schema_;
};

// The op with its slots and attributes bound. Throws if they do not fit its declaration.
std::unique_ptr<Op> MakeOp(const OpDesc& desc);

// Sets an attribute under the type that the op declares for it, or else the type that it already has, if it fits.
void SetAttrAsDeclared(OpDesc& desc, const std::string& name, const Attribute& value);

}  // namespace oarlock
