// Second bases for the ops by which one element steers a program, so that a trace need not call them.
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

// It may take the positions along one axis of its first input from its second input up to its third.
class Windowed {
 public:
  virtual ~Windowed() = default;
  // Nothing unless that is all that it does.
  virtual std::optional<int> WindowAxis() const = 0;
};

// Its only output is its third input, an array, with its first input as the entry that its second numbers.
class EntryWriter {
 public:
  virtual ~EntryWriter() = default;
};

}  // namespace oarlock
