#pragma once

#include "paddle/program/binder.h"

namespace oarlock {

// The op that `desc` would be with another value for one attribute.
template <typename T>
std::unique_ptr<Op> MakeOpWith(const OpDesc& desc, const char* attribute, T value) {
  ProgramDesc scratch;
  OpDesc& other = *scratch.MutableBlock(0)->AppendOp();
  other.CopyFrom(desc);
  other.SetAttr(attribute, value);
  return MakeOp(other);
}

}  // namespace oarlock
