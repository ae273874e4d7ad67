// Second bases for the ops through which a table's gradient may pass as selected rows, though the program says tensor.
#pragma once

#include "paddle/program/descs.h"
#include "paddle/program/op.h"

namespace oarlock {

// An op with another form that has the same operands.
class HasRowForm {
 public:
  virtual ~HasRowForm() = default;
  virtual std::unique_ptr<Op> RowForm(const OpDesc& desc) const = 0;
};

// Its only output is zero but for some rows, which are all that its other form makes.
class FillsRows : public HasRowForm {};

// It adds its inputs. Its other form also takes selected rows, and gives those if all its inputs are.
class AddsTerms : public HasRowForm {};

class ReadsRows {
 public:
  virtual ~ReadsRows() = default;
  // The input, if any, for which selected rows give the same results as a tensor that is zero elsewhere.
  virtual Input RowsOrTensor() const = 0;
};

}  // namespace oarlock
