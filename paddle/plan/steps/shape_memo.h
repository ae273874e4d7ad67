#pragma once

#include <span>

#include "paddle/plan/frame.h"

namespace oarlock {

// What a step's shape functions gave last time, so that they run only when an input's type or shape changes. It suits
// ops that do not look into a LoD, and give each result that of an input or none.
class ShapeMemo {
 public:
  // If the inputs are as they were, gives the results their types, shapes and LoD.
  bool Recall(const Frame& frame) const {
    if (inputs_.empty()) return false;
    for (const Entry& input : inputs_) {
      if (TypeOf(frame[input.value]) != input.type) return false;
      const Tensor& tensor = frame[input.value].Get<Tensor>();
      if (tensor.dims() != input.dims || SourceOfLoD(frame, tensor) != input.source_of_lod) return false;
    }
    for (const Entry& result : results_) {
      Tensor& tensor = *frame[result.value].GetMutable<Tensor>();
      tensor.Resize(result.dims).set_type(result.type);
      if (result.source_of_lod != kNoValue) tensor.ShareLoDWith(frame[result.source_of_lod].Get<Tensor>());
    }
    return true;
  }

  // All the values are tensors.
  void Note(const Frame& frame, std::span<const ValueId> inputs, std::span<const ValueId> results) {
    for (const auto& [entries, values] : {std::pair{&inputs_, inputs}, std::pair{&results_, results}}) {
      entries->resize(values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        const Tensor& tensor = frame[values[i]].Get<Tensor>();
        Entry& entry = (*entries)[i] = {values[i], tensor.type(), kNoValue, tensor.dims()};
        entry.source_of_lod = SourceOfLoD(frame, tensor);
      }
    }
  }

 private:
  struct Entry {
    ValueId value;
    DType type;
    ValueId source_of_lod;
    DDim dims;
  };

  // The first input that shares the tensor's LoD.
  ValueId SourceOfLoD(const Frame& frame, const Tensor& tensor) const {
    if (tensor.NumLevels() == 0) return kNoValue;
    for (const Entry& input : inputs_) {
      if (&frame[input.value].Get<Tensor>().lod() == &tensor.lod()) return input.value;
    }
    return kNoValue;
  }

  std::vector<Entry> inputs_;
  std::vector<Entry> results_;
};

}  // namespace oarlock
