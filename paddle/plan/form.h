#pragma once

#include "paddle/plan/frame.h"

namespace oarlock {

// A value that is nothing or a tensor: its type, shape and LoD, and whether it has elements.
struct Form {
  Form(ValueId id, const Variable& variable) : value(id) {
    model.set_type(TypeOf(variable));
    if (!variable.IsInitialized()) return;
    const Tensor& tensor = variable.Get<Tensor>();
    model.Resize(tensor.dims()).ShareLoDWith(tensor);
    filled = tensor.IsInitialized();
  }

  bool Describes(const Variable& variable) const {
    if (TypeOf(variable) != model.type()) return false;
    if (!variable.IsInitialized()) return true;
    const Tensor& tensor = variable.Get<Tensor>();
    if (tensor.dims() != model.dims() || tensor.NumLevels() != model.NumLevels()) return false;
    if (filled && !tensor.IsInitialized()) return false;
    return model.NumLevels() == 0 || &tensor.lod() == &model.lod() || tensor.lod() == model.lod();
  }

  bool Holds(const Frame& frame) const { return Describes(frame[value]); }

  // Makes the variable such a tensor, in a new buffer.
  Tensor& Make(Variable& variable, Arena& arena) const {
    Tensor& tensor = *variable.GetMutable<Tensor>() = model;
    if (filled) arena.Allocate(tensor);
    return tensor;
  }

  ValueId value;
  bool filled = false;
  Tensor model;
};

}  // namespace oarlock
