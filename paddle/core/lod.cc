#include "paddle/core/lod.h"

#include <algorithm>

#include "paddle/core/error.h"

namespace oarlock {

std::string LoDFault(const LoD& lod, int64_t rows) {
  for (size_t level = lod.size(); level-- > 0;) {
    const std::vector<size_t>& offsets = lod[level];
    if (offsets.empty() || offsets[0] != 0) return Join({"level ", level, " must start with the offset 0"});
    if (!std::is_sorted(offsets.begin(), offsets.end())) return Join({"the offsets of level ", level, " decrease"});
    if (level + 1 < lod.size() && offsets.back() != lod[level + 1].size() - 1) {
      return Join({"level ", level, " ends at ", offsets.back(), " but the next has ", lod[level + 1].size() - 1,
                   " sequences"});
    }
  }
  if (!lod.empty() && rows >= 0 && lod.back().back() != static_cast<size_t>(rows)) {
    return Join({"it ends at ", lod.back().back(), " but there are ", rows, " rows"});
  }
  return {};
}

RowRange TakeSequences(const LoD& lod, size_t level, size_t begin, size_t end, LoD& taken) {
  for (; level < lod.size(); ++level) {
    const std::vector<size_t>& offsets = lod[level];
    std::vector<size_t>& target = taken[taken.size() - (lod.size() - level)];
    for (size_t i = begin; i < end; ++i) target.push_back(target.back() + offsets[i + 1] - offsets[i]);
    begin = offsets[begin];
    end = offsets[end];
  }
  return {begin, end};
}

}  // namespace oarlock

namespace paddle::framework {

bool CheckLoD(const LoD& lod, int64_t rows) { return oarlock::LoDFault(lod, rows).empty(); }

LoD ConvertToLengthBasedLoD(const LoD& offsets) {
  LoD lengths(offsets.size());
  for (size_t level = 0; level < offsets.size(); ++level) {
    const std::vector<size_t>& from = offsets[level];
    for (size_t i = 1; i < from.size(); ++i) lengths[level].push_back(from[i] - from[i - 1]);
  }
  return lengths;
}

LoD ConvertToOffsetBasedLoD(const LoD& lengths) {
  LoD offsets = oarlock::EmptyBatchLoD(lengths.size());
  for (size_t level = 0; level < lengths.size(); ++level) {
    for (const size_t length : lengths[level]) offsets[level].push_back(offsets[level].back() + length);
  }
  return offsets;
}

void LoDRankTable::Reset(const LoD& lod, size_t level) {
  OARLOCK_CHECK(level < lod.size(), "level ", level, " does not exist in a LoD of ", lod.size(), " levels");
  coarse_lod_.assign(lod.begin(), lod.begin() + static_cast<ptrdiff_t>(level));
  items_.clear();
  for (size_t i = 1; i < lod[level].size(); ++i) items_.push_back({i - 1, lod[level][i] - lod[level][i - 1]});
  std::sort(items_.begin(), items_.end(), [](const TableItem& a, const TableItem& b) {
    return a.length != b.length ? a.length > b.length : a.index < b.index;
  });
}

size_t LoDRankTable::CountLongerThan(size_t length) const {
  return std::partition_point(items_.begin(), items_.end(),
                              [&](const TableItem& item) { return item.length > length; }) -
         items_.begin();
}

}  // namespace paddle::framework
