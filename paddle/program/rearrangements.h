// Second bases for ops that only move elements, by which passes know how.
#pragma once

#include "paddle/program/context.h"

namespace oarlock {

// Its outputs are the consecutive parts of one input along an axis.
class Cut {
 public:
  virtual ~Cut() = default;
  virtual Input Whole() const = 0;
  virtual int CutAxis(const Context& c) const = 0;  // Infer has run.
};

// Its only output is some inputs, one after another along an axis.
class Junction {
 public:
  virtual ~Junction() = default;
  virtual Input Parts() const = 0;
  virtual int JoinAxis(const Context& c) const = 0;  // Infer has run.
};

// Its only output repeats the rows of one input, in a way that does not depend on what a row holds.
class Repetition {
 public:
  virtual ~Repetition() = default;
  virtual Input Source() const = 0;
  // Does to `rows`, which are as many as the source's but of any width, what the op does to those. Infer has run.
  virtual void Repeat(const Context& c, const Tensor& rows, Tensor& out) const = 0;
};

}  // namespace oarlock
