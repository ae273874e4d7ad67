// What the ops on sequences share. They work on the innermost level of a LoD, and keep the others.
#pragma once

#include "paddle/device/span.h"
#include "paddle/ops/common/host_elements.h"

namespace oarlock {

// By the LoD of `x`, or, if there is a `length`, as the first axis of a padded [sequences, steps, ...] batch. Without
// `length` it is kUnknown while building.
int64_t CountSequences(const Context& c, Input x, Input length = {});

// The rows of each of those sequences; a padded batch has sequences * steps rows. Not while building.
std::vector<Span> Spans(const Context& c, Input x, Input length = {});

// The elements of `length`, which must be in [0, steps].
std::vector<int64_t> CheckedLengths(const Context& c, Input length, int64_t steps);

std::vector<int64_t> Lengths(const std::vector<Span>& spans);

// Gives `out` sequences of these lengths and as many rows, inside its outer levels. While building, `lengths` is not
// used.
void SetSequences(const Context& c, const std::vector<int64_t>& lengths, Tensor& out);

// For an `out` that has a row for each sequence of `x`.
void KeepOuterLevels(const Tensor& x, Tensor& out);

// Throws unless the input is [rows] or [rows, 1].
void CheckOnePerRow(const Context& c, Input input);

// CountSequences, for an input that must have one id for each step.
int64_t CountIdSequences(const Context& c, Input x, Input length);

// Throws unless `id` is in [0, count).
inline void CheckId(const char* kind, int64_t id, int64_t count) {
  if (id < 0 || id >= count) Fail({kind, " ", id, " is outside the range [0, ", count, ")"}, ErrorCode::kOutOfRange);
}

// The elements of `ids`, of which those in the spans must be in [0, count).
std::vector<int64_t> CheckedIds(const Context& c, const char* kind, Input ids, const std::vector<Span>& spans,
                                int64_t count);

}  // namespace oarlock
