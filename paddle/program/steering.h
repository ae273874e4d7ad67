// Second bases for the ops by which one element steers a program, so that a trace can make jumps of them.
#pragma once

#include "paddle/program/op.h"

namespace oarlock {

// A ControlFlow op that may go by the truth of its first input alone.
class Conditioned {
 public:
  enum Rule : uint8_t { kWhileTrue, kOnceIfTrue, kOther };

  virtual ~Conditioned() = default;
  virtual Rule rule() const = 0;
};

// Its only output is the one of its options that an integer numbers.
class Selector {
 public:
  virtual ~Selector() = default;
  virtual Input Options() const = 0;
  virtual Input Number() const = 0;
};

}  // namespace oarlock
