#pragma once

#include <string_view>
#include <vector>

#include "paddle/core/types.h"

namespace oarlock::gpu {

// All of a Map that its kernel is compiled for. Sizes, addresses and constants are arguments, so that new ones compile
// nothing.
struct MapForm {
  // A call of MapThread, whose result later ones name by its position.
  struct Instruction {
    enum Kind : int { kRead, kConstant, kApply, kWrite };
    bool operator==(const Instruction&) const = default;

    Kind kind;
    int what;  // The Code that it applies, or the word of its operand.
    int type;
    int access;
    int operands[3];
  };

  struct Hash {
    size_t operator()(const MapForm& form) const {
      const std::vector<Instruction>& all = form.instructions;
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(Instruction)});
    }
  };

  bool operator==(const MapForm&) const = default;

  DType type;  // float32, float64 or int64.
  int lanes;   // Elements for each thread.
  bool wide;   // Indices need 64 bits.
  int rank;
  int words;
  std::vector<Instruction> instructions;
};

}  // namespace oarlock::gpu
