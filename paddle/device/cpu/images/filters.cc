#include "paddle/device/cpu/images/filters.h"

#include <string>

#include "paddle/core/error.h"

namespace oarlock::cpu {

int64_t LaneCount() { return WidestPanel().lanes; }

int64_t PitchOf(int64_t channels) { return RoundUp(channels, std::min<int64_t>(LaneCount(), 8)); }

FilterLayout::FilterLayout(int64_t depth, int64_t columns)
    : depth_(depth), columns_(columns), pitch_(PitchOf(columns)) {
  constexpr int64_t kMostDepth = 512;
  stretch_ =
      depth <= kMostDepth ? std::max<int64_t>(depth, 1) : RoundUp(DivideUp(depth, DivideUp(depth, kMostDepth)), 2);
  const auto [lanes, most] = WidestPanel();
  const int64_t vectors = DivideUp(pitch_, lanes);
  // Three vectors by eight pixels load fewer weights for each product than four by six.
  const int64_t count = vectors <= most ? 1 : DivideUp(vectors, std::min<int64_t>(most, 3));
  for (int64_t i = 0; i <= count; ++i) starts_.push_back(std::min(pitch_, vectors * i / count * lanes));
}

bool FilterLayout::DividesEvenly(int parts) const {
  for (int part = 0; part < parts; ++part) {
    if (Columns(Share{part, parts}.Of(panels())).count() * parts * 14 > pitch_ * 15) return false;
  }
  return true;
}

void FilterLayout::Pack(const float* from, const int64_t* offsets, int64_t column_stride, const float* scale,
                        float* to) const {
  constexpr int64_t kAtOnce = 8;  // More columns than this would push each other out of the cache.
  std::fill(to + depth_ * pitch_, to + size(), 0.F);
  for (int64_t level = 0; level < depth_; level += stretch_) {
    const int64_t depth = std::min(stretch_, depth_ - level);
    for (int64_t panel = 0; panel < panels(); ++panel) {
      const int64_t width = starts_[panel + 1] - starts_[panel];
      const int64_t given = std::min(width, columns_ - starts_[panel]);
      if (given < width) std::fill_n(to, depth * width, 0.F);
      for (int64_t first = 0; first < given; first += kAtOnce) {
        const int64_t column = starts_[panel] + first;
        const int64_t count = std::min(kAtOnce, given - first);
        for (int64_t k = 0; k < depth; ++k) {
          const float* source = from + offsets[level + k] + column * column_stride;
          for (int64_t i = 0; i < count; ++i) to[k * width + first + i] = source[i * column_stride] * scale[column + i];
        }
      }
      to += depth * width;
    }
  }
}

void FilterLayout::Multiply(const float* packed, const PixelProduct& product, Range panels) const {
  alignas(64) static constexpr float kZeros[64] = {};
  // A block of pixels goes through all the weights. It is small if those stay in cache, so that it does too.
  constexpr int64_t kCachedWeights = 64 * 1024;
  const int64_t most = size() > kCachedWeights ? 240 : this->panels() > 1 ? 48 : product.pixels;
  const int64_t block = product.pixels < 2 * most ? product.pixels : most;
  for (int64_t first = 0, pixels = 0; first < product.pixels; first += pixels) {
    pixels = product.pixels - first < block + block / 2 ? product.pixels - first : block;
    for (int64_t level = 0; level == 0 || level < depth_; level += stretch_) {
      const int64_t depth = std::min(stretch_, depth_ - level);
      const bool last = level + depth == depth_;
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const auto [column, end] = Columns({panel, panel + 1});
        const int64_t at = first * product.output_pitch + column;
        PanelProduct own{product, packed + level * pitch_ + column * depth, depth};
        own.product.pixels = pixels;
        own.product.input += first * product.input_pitch + level * product.input_step;
        own.product.output += at;
        own.product.bias = level == 0 && product.bias != nullptr ? product.bias + column : kZeros;
        own.product.residual = level > 0 ? own.product.output : product.residual ? product.residual + at : nullptr;
        if (!last) own.product.activation = {};
        // After its last panel, a thread goes on to its first one in the next stretch or matrix.
        const int64_t next = panel + 1 < panels.end ? level * pitch_ + end * depth
                                                    : (level + depth) * pitch_ + starts_[panels.begin] * depth;
        own.ahead = reinterpret_cast<uintptr_t>(packed) + next * sizeof(float);
        const bool fetches = first == 0 || size() > kCachedWeights;
        MultiplyPanel(own, end - column, fetches ? (end - column) * depth * int64_t{sizeof(float)} : 0);
      }
    }
  }
}

Memo PackedFilter(const ImageLayer& layer, std::initializer_list<int64_t> form, int64_t size,
                  const std::function<void(const float* filter, float* to)>& pack) {
  const auto hash = [](const auto& list) {
    const std::string_view bytes(reinterpret_cast<const char*>(&*list.begin()), list.size() * sizeof(*list.begin()));
    return static_cast<int64_t>(std::hash<std::string_view>()(bytes));
  };
  const auto* filter = static_cast<const float*>(layer.filter->raw());
  // No product's key has a negative number.
  const Derived::Key key{reinterpret_cast<intptr_t>(filter), -1 - layer.kind, size,
                         hash(layer.filter->dims()),         hash(form),      hash(layer.scale)};
  Memo memo;
  layer.filter->storage()->Derive(key, size * sizeof(float), memo,
                                  [&](void* to) { pack(filter, static_cast<float*>(to)); });
  OARLOCK_CHECK(memo != nullptr, "a filter is being written while the program runs");
  return memo;
}

}  // namespace oarlock::cpu
