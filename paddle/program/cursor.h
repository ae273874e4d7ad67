#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// Inserts ops one after another.
class Cursor {
 public:
  using Names = std::vector<std::string>;
  using Slots = paddle::framework::VariableNameMap;
  using Attrs = std::map<std::string, Attribute>;

  Cursor(BlockDesc& block, size_t position) : block_(block), position_(position) {}

  OpDesc& Add(const std::string& type, const Slots& inputs, const Slots& outputs, const Attrs& attrs = {});
  std::string NewVariable(DType kind = DType::LOD_TENSOR);
  // Adds an op whose Out is a new variable, and returns that.
  std::string Call(const std::string& type, const Slots& inputs, const Attrs& attrs = {},
                   DType kind = DType::LOD_TENSOR);
  std::string Zero(DType type);

 private:
  BlockDesc& block_;
  size_t position_;
  int made_ = 0;
};

}  // namespace oarlock
