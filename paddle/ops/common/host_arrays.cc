#include "paddle/ops/common/host_arrays.h"

namespace oarlock {

void HostRows::Publish(const Context& c, Output output, DType type, bool lod) const {
  DDim dims{c.building() ? kUnknown : size()};
  if (width_ >= 0) dims.push_back(width_);
  Tensor& tensor = oarlock::Publish(c, output, type, dims, values_);
  if (lod) tensor.set_lod(c.building() ? LoD(1) : LoD{offsets_});
}

void ChosenRows::Publish(const Context& c, Output output, const Tensor& source) const {
  Tensor& tensor =
      Produce(c, output, source.type(), WithRows(source.dims(), c.building() ? kUnknown : std::ssize(rows_)));
  tensor.set_lod(c.building() ? LoD(1) : LoD{offsets_});
  if (c.building()) return;
  const Temporary rows(c, rows_);
  c.device().Run(Gather{&source, &rows, &tensor});
}

void PublishCounts(const Context& c, Output output, const std::vector<size_t>& offsets) {
  HostRows counts;
  for (size_t i = 1; i < offsets.size(); ++i) counts.Add(offsets[i] - offsets[i - 1]);
  counts.Publish(c, output, DType::INT32, false);
}

std::vector<size_t> RowsOfImages(const Context& c, Input rows, Input counts) {
  const auto total = static_cast<size_t>(c[rows].dims()[0]);
  std::vector<size_t> offsets{0};
  for (const int64_t count : c.Integers(counts)) {
    OARLOCK_CHECK(count >= 0 && count <= int64_t{1} << 32, "an image cannot have ", count, " boxes");
    offsets.push_back(offsets.back() + count);
  }
  if (!counts) offsets = c.Sequences(rows);
  OARLOCK_CHECK(offsets.back() == total, "the images have ", offsets.back(), " boxes, but there are ", total, " rows");
  return offsets;
}

std::vector<size_t> RowsOfImages(const Context& c, Input rows, Input counts, int64_t images) {
  if (images == 1 && !counts && c[rows].NumLevels() == 0) return {0, static_cast<size_t>(c[rows].dims()[0])};
  std::vector<size_t> offsets = RowsOfImages(c, rows, counts);
  OARLOCK_CHECK(std::ssize(offsets) == images + 1, "there are ", images, " images but boxes for ", offsets.size() - 1);
  return offsets;
}

std::vector<int64_t> ImageOfRows(const std::vector<size_t>& offsets) {
  std::vector<int64_t> images;
  for (int64_t i = 1; i < std::ssize(offsets); ++i) images.resize(offsets[i], i - 1);
  return images;
}

}  // namespace oarlock
