#include "paddle/program/op.h"

#include "paddle/program/binder.h"
#include "paddle/program/context.h"

namespace oarlock {

Op::Op(Binder& binder) : binder_(&binder), info_(&binder.info()) {
  if (binder.desc() != nullptr) origin_ = binder.desc()->Origin();
}

const std::string& Op::type() const { return info_->type; }

void Op::Blame(const EnforceNotMet& error, const Context* c) const {
  constexpr size_t kShown = 8;
  std::string message = Join({type(), ": ", error.what()});
  for (size_t i = 0; c != nullptr && i < std::min(inputs_.size(), kShown); ++i) {
    if (inputs_[i].types == 0) continue;
    message += Join({"\n  ", inputs_[i].slot, " = ", inputs_[i].variable, ", ", c->Var(Input{static_cast<int>(i), 1})});
  }
  Fail({message, origin_.empty() ? "" : "\n  created at ", origin_}, error.code());
}

Input Op::In(const char* slot, TypeSet types, Arity arity) {
  Input input{static_cast<int>(inputs_.size())};
  for (std::string& name : binder_->TakeInput({slot, arity, types})) {
    inputs_.push_back({slot, std::move(name), types});
    ++input.count;
  }
  return input;
}

Output Op::Out(const char* slot, Arity arity) {
  std::vector<std::string> names = binder_->TakeOutput({slot, arity, kTensors});
  // Infer always has somewhere to write.
  if (arity == kOptional && names.empty()) names.emplace_back();
  const Output output{static_cast<int>(outputs_.size()), static_cast<int>(names.size())};
  for (std::string& name : names) {
    outputs_.push_back({slot, name == kEmptyName ? "" : std::move(name), 0, arity == kOptional});
  }
  return output;
}

Output Op::Updated(const char* slot) {
  const Output output = Out(slot);
  inputs_.push_back({slot, outputs_.back().variable, 0, false, output.first});
  return output;
}

Output Op::Updated(const char* slot, Input from) {
  const Output output = Out(slot);
  if (from) inputs_[from.first].updates = output.first;
  return output;
}

Input Op::ShapeIn(const char* slot, Arity arity) {
  const Input input = In(slot, kTensors, arity);
  binder_->schema().inputs.back().shape_only = true;
  for (int i = 0; i < input.count; ++i) inputs_[input.first + i].shape_only = true;
  return input;
}

Output Op::InPlace(const char* slot, Input donor, Arity arity) {
  const Output output = Out(slot, arity);
  if (donor) inputs_[donor.first].donates = output.first;
  return output;
}

void Op::IgnoreInputs(std::initializer_list<const char*> slots) {
  for (const char* slot : slots) binder_->TakeInput({slot, kAnyNumber, 0});
}

void Op::IgnoreOutputs(std::initializer_list<const char*> slots) {
  for (const char* slot : slots) binder_->TakeOutput({slot, kAnyNumber, 0});
}

Attribute Op::Bind(const char* name, const Attribute& fallback, Presence presence) {
  binder_->schema().attrs.push_back({name, fallback, presence});
  const OpDesc* desc = binder_->desc();
  if (desc == nullptr) return fallback;
  if (!desc->HasAttr(name)) {
    OARLOCK_CHECK(presence != kRequired, "the attribute ", name, " is missing");
    return fallback;
  }
  try {
    return desc->GetAttr(name).ConvertTo(fallback.type);
  } catch (const EnforceNotMet& error) {
    Fail({"attribute ", name, ": ", error.what()});
  }
}

int Op::Choice(const char* name, const char* fallback, std::initializer_list<const char*> choices) {
  const auto value = Attr<std::string>(name, fallback);
  const auto* found = std::find(choices.begin(), choices.end(), value);
  OARLOCK_CHECK(found != choices.end(), name, " is '", value, "' but must be one of ",
                std::vector<std::string>(choices.begin(), choices.end()));
  return static_cast<int>(found - choices.begin());
}

DType Op::TypeAttr(const char* name, int fallback) {
  const int value = Attr(name, fallback);
  if (value == -1 && fallback == -1) return DType::RAW;
  OARLOCK_CHECK(Contains(kTensors, static_cast<DType>(value)), name, " is ", value,
                ", which is not a supported element type");
  return static_cast<DType>(value);
}

int Op::BlockAttr(const char* name) {
  const int id = Bind(name, Attribute(0).ConvertTo(AttrType::BLOCK), kRequired).As<int>();
  return binder_->desc() != nullptr ? binder_->desc()->GetBlockAttrId(name) : id;
}

Variable Op::Declared(Output output) const {
  const OpDesc* desc = binder_->desc();
  const VarDesc* var = desc != nullptr ? desc->Block()->FindVarRecursive(outputs_[output.first].variable) : nullptr;
  return var != nullptr ? Placeholder(*var) : Variable();
}

std::shared_ptr<std::atomic<uint64_t>> Op::Draws() const {
  return binder_->desc() != nullptr ? binder_->desc()->Draws() : nullptr;
}

}  // namespace oarlock
