#pragma once

#include "paddle/plan/frame.h"

namespace oarlock {

inline size_t HeldBytes(const Variable& variable) {
  return variable.IsType<Tensor>() && variable.Get<Tensor>().IsInitialized() ? Bytes(variable.Get<Tensor>()) : 0;
}

inline bool HasForm(const Variable& variable) { return variable.IsType<Tensor>() || !variable.IsInitialized(); }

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

  // Gives the tensor this form, and a new buffer.
  void Make(Tensor& tensor, Arena& arena) const {
    tensor = model;
    if (filled) arena.Allocate(tensor);
  }

  ValueId value;
  bool filled = false;
  Tensor model;
};

}  // namespace oarlock
