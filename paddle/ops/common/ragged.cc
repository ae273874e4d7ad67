#include "paddle/ops/common/ragged.h"

#include <numeric>

#include "paddle/core/convert.h"

namespace oarlock {

int64_t CountSequences(const Context& c, Input x, Input length) {
  if (!length) return c.building() ? kUnknown : std::ssize(c.Sequences(x)) - 1;
  c.CheckRankAtLeast(x, 2);
  const int64_t count = c[x].dims()[0];
  OARLOCK_CHECK(Agree(Extent(c[length].dims()), count), "there must be one length for each of the ", count,
                " sequences");
  return count;
}

std::vector<int64_t> CheckedLengths(const Context& c, Input length, int64_t steps) {
  std::vector<int64_t> lengths = c.Integers(length);
  for (const int64_t each : lengths) {
    OARLOCK_CHECK(each >= 0 && each <= steps, "the length ", each, " is outside [0, ", steps, "]");
  }
  return lengths;
}

std::vector<Span> Spans(const Context& c, Input x, Input length) {
  std::vector<Span> spans;
  spans.reserve(CountSequences(c, x, length));
  if (length) {
    const int64_t steps = c[x].dims()[1];
    for (const int64_t each : CheckedLengths(c, length, steps)) spans.push_back({std::ssize(spans) * steps, each});
  } else {
    const Segments sequences = Segments::Of(c.Sequences(x));
    for (int64_t i = 0; i < sequences.count; ++i) spans.push_back({sequences.Begin(i), sequences.Length(i)});
  }
  return spans;
}

std::vector<int64_t> Lengths(const std::vector<Span>& spans) {
  std::vector<int64_t> lengths(spans.size());
  std::ranges::transform(spans, lengths.begin(), &Span::length);
  return lengths;
}

void SetSequences(const Context& c, const std::vector<int64_t>& lengths, Tensor& out) {
  LoD lod = out.NumLevels() > 0 ? out.lod() : LoD(1);
  if (!c.building()) {
    lod.back().assign(lengths.size() + 1, 0);
    std::partial_sum(lengths.begin(), lengths.end(), lod.back().begin() + 1);
  }
  out.mutable_dims()[0] = c.building() ? kUnknown : static_cast<int64_t>(lod.back().back());
  out.set_lod(std::move(lod));
}

void KeepOuterLevels(const Tensor& x, Tensor& out) {
  if (x.NumLevels() > 1) out.set_lod({x.lod().begin(), x.lod().end() - 1});
}

void CheckOnePerRow(const Context& c, Input input) {
  c.CheckRankAtLeast(input, 1);
  if (c[input].dims().size() > 1) c.CheckShape(input, {kUnknown, 1});
}

int64_t CountIdSequences(const Context& c, Input x, Input length) {
  const int64_t count = CountSequences(c, x, length);
  if (!length) CheckOnePerRow(c, x);
  OARLOCK_CHECK(!length || Agree(Extent(c[x].dims(), 2), 1), "a padded batch must have one id for each step");
  return count;
}

std::vector<int64_t> CheckedIds(const Context& c, const char* kind, Input ids, const std::vector<Span>& spans,
                                int64_t count) {
  std::vector<int64_t> values = c.Integers(ids);
  for (const Span& span : spans) {
    for (int64_t at = span.first; at < span.first + span.length; ++at) CheckId(kind, values[at], count);
  }
  return values;
}

}  // namespace oarlock
