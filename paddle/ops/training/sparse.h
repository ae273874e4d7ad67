// Adding to gradients in place. While a program is being built, these only check.
#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

// Gives the tensor elements that nothing else sees, by copying them if it has to.
void MakeWritable(const Context& c, Tensor& tensor);

// A tensor without storage counts as zero.
void AddTensor(const Context& c, Tensor& total, const Tensor& term);
void AddRows(const Context& c, Tensor& total, const SelectedRows& term);
void AppendRows(const Context& c, SelectedRows& total, const SelectedRows& term);
// Either may be a tensor, selected rows, an array with gaps, or nothing.
void AddGradient(const Context& c, Variable& total, const Variable& term);

// The same sum with each row once, in ascending order.
SelectedRows Merged(const Context& c, const SelectedRows& rows);

}  // namespace oarlock
