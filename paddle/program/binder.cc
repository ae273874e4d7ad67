#include "paddle/program/binder.h"

namespace oarlock {

Binder::Binder(const OpInfo& info, const OpDesc* desc) : info_(info), desc_(desc) {
  if (desc == nullptr) return;
  inputs_ = desc->Inputs();
  outputs_ = desc->Outputs();
}

std::vector<std::string> Binder::Take(const Schema::Slot& slot, paddle::framework::VariableNameMap& given,
                                      std::vector<Schema::Slot>& declared) {
  declared.push_back(slot);
  if (desc_ == nullptr) return std::vector<std::string>(slot.arity == kOne || slot.arity == kMany ? 1 : 0);
  std::vector<std::string> names = std::move(given[slot.name]);
  given.erase(slot.name);
  if (slot.arity == kOptional) std::erase(names, kEmptyName);
  OARLOCK_CHECK(!names.empty() || slot.arity == kOptional || slot.arity == kAnyNumber, "the slot ", slot.name,
                " is empty");
  OARLOCK_CHECK(names.size() <= 1 || slot.arity == kMany || slot.arity == kAnyNumber, "the slot ", slot.name,
                " takes one variable, not ", names);
  return names;
}

void Binder::CheckAllTaken() const {
  for (const auto* given : {&inputs_, &outputs_}) {
    for (const auto& [slot, names] : *given) {
      OARLOCK_CHECK(names.empty(), "there is no ", given == &inputs_ ? "input" : "output", " slot ", slot,
                    ", which holds ", names);
    }
  }
}

std::unique_ptr<Op> MakeOp(const OpDesc& desc) {
  Binder binder(GetOp(desc.Type()), &desc);
  try {
    std::unique_ptr<Op> op = binder.info().make(binder);
    binder.CheckAllTaken();
    return op;
  } catch (const EnforceNotMet& error) {
    Fail({desc.Type(), ": ", error.what(), desc.Origin().empty() ? "" : "\n  created at ", desc.Origin()},
         error.code());
  }
}

void SetAttrAsDeclared(OpDesc& desc, const std::string& name, const Attribute& value) {
  if (const OpInfo* info = FindOp(desc.Type())) {
    for (const Schema::Attr& attr : info->schema().attrs) {
      if (attr.name != name) continue;
      try {
        return desc.SetAttr(name, value.ConvertTo(attr.fallback.type));
      } catch (const EnforceNotMet& error) {
        Fail({desc.Type(), ": attribute ", name, ": ", error.what()});
      }
    }
  }
  try {
    desc.SetAttr(name, value.ConvertTo(desc.GetAttrType(name)));
  } catch (const EnforceNotMet&) {
    // Fluid has no float64 attributes.
    const bool real = value.type == AttrType::FLOAT64 || value.type == AttrType::FLOAT64S;
    desc.SetAttr(name, real ? value.ConvertTo(value.IsList() ? AttrType::FLOATS : AttrType::FLOAT) : value);
  }
}

}  // namespace oarlock
