#include "paddle/device/cpu/images/schedule.h"

#include <map>

#include "paddle/device/cpu/scratch.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

constexpr int kLongestStage = 6;
constexpr int64_t kCacheBytes = 512 * 1024;  // For a stage's rings and weights: half of a usual second-level cache.
constexpr int64_t kMeetingCycles = 12000;    // With the wait for the slower thread, and for rows of the other cores.
constexpr int64_t kLeastShare = 5000;  // Small, since a layer on one thread must fetch what the others have written.
constexpr int64_t kCallCycles = 200;
constexpr int64_t kSpilledBytesPerCycle = 8;  // For writing an image that does not fit the cache, and reading it again.
constexpr int64_t kFloatBytes = sizeof(float);

}  // namespace

Schedule::Schedule(const ImageShapes& images, const std::vector<KernelPointer>& layers, int64_t batch, int threads)
    : images_(images),
      layers_(layers),
      batch_(batch),
      threads_(threads),
      makers_(images.size(), -1),
      last_readers_(images.size(), -1) {
  for (int i = 0; i < std::ssize(layers); ++i) {
    makers_[layers[i]->output] = i;
    for (const LayerKernel::Read& read : layers[i]->reads) last_readers_[read.image] = i;
  }
  ChooseStages();
  PlaceImages();
}

void Schedule::Needs(const Stage& stage, Range rows, Range* needs) const {
  std::fill_n(needs, stage.last - stage.first, Range{std::numeric_limits<int64_t>::max(), 0});
  needs[stage.last - stage.first] = rows;
  for (int i = stage.last; i > stage.first; --i) {
    const int64_t height = layers_[i]->shape.height;
    const auto split = [&](int64_t row) { return std::pair(row / height, row % height); };
    const auto [first_image, top] = split(needs[i - stage.first].begin);
    const auto [last_image, bottom] = split(needs[i - stage.first].end - 1);
    for (const LayerKernel::Read& read : layers_[i]->reads) {
      if (makers_[read.image] < stage.first) continue;
      Range& need = needs[makers_[read.image] - stage.first];
      need.begin = std::min(need.begin, first_image * images_[read.image].height + read.rows[top].begin);
      need.end = std::max(need.end, last_image * images_[read.image].height + read.rows[bottom].end);
    }
  }
}

Range Schedule::RowsOf(const Stage& stage, int64_t count, Share share) const {
  const LayerKernel& last = *layers_[stage.last];
  const int64_t rows = count * last.shape.height;
  const Range grains = share.Of(DivideUp(rows, last.grain));
  return {grains.begin * last.grain, std::min(rows, grains.end * last.grain)};
}

// Chooses the threads and the band. False if even the least band is far too large for the cache.
bool Schedule::Estimate(Stage& stage) const {
  const int length = stage.last - stage.first + 1;
  const KernelPointer* layers = &layers_[stage.first];
  const int64_t height = batch_ * layers[length - 1]->shape.height;
  int64_t work = 0, weights = 0, grain = 1;
  for (int i = 0; i < length; ++i) {
    work += batch_ * layers[i]->shape.height * layers[i]->cycles_per_row;
    weights += layers[i]->weight_bytes;
    grain = std::max(grain, DivideUp(layers[i]->grain * height, batch_ * layers[i]->shape.height));
  }
  const int64_t parts = length == 1 ? threads_ : DivideUp(height, layers[length - 1]->grain);
  stage.threads = static_cast<int>(std::clamp<int64_t>(work / kLeastShare, 1, std::min<int64_t>(parts, threads_)));
  const int64_t bytes = height * RowSize(stage.last) * kFloatBytes / stage.threads;
  stage.cycles =
      (stage.threads > 1 ? kMeetingCycles : 0) + (bytes > kCacheBytes / 2 ? bytes / kSpilledBytesPerCycle : 0);
  if (length == 1) {
    stage.cycles += work / stage.threads + kCallCycles;
    return true;
  }
  if (weights > kCacheBytes) return false;

  Range needs[kLongestStage];
  const Range rows = RowsOf(stage, batch_, {stage.threads / 2, stage.threads});
  Needs(stage, rows, needs);
  for (int i = 0; i < length; ++i) stage.cycles += needs[i].count() * layers[i]->cycles_per_row;
  for (int64_t bands = 1;; bands += DivideUp(bands, 2)) {
    stage.band = RoundUp(DivideUp(rows.count(), bands), grain);
    const int64_t middle = std::max<int64_t>(0, height - stage.band) / 2;
    Needs(stage, {middle, std::min(height, middle + stage.band)}, needs);
    int64_t held = weights;
    for (int i = 0; i < length - 1; ++i) held += needs[i].count() * RowSize(stage.first + i) * kFloatBytes;
    if (held <= kCacheBytes) break;
    if (stage.band > grain) continue;
    // The next level of cache is still much nearer than a whole image would be.
    if (held > 2 * kCacheBytes) return false;
    stage.cycles += DivideUp(rows.count(), stage.band) * (held - kCacheBytes) / 16;
    break;
  }
  stage.cycles += DivideUp(rows.count(), stage.band) * (length * kCallCycles + weights / 64);
  return true;
}

// The cheapest way to cut the layers up to each one, from those up to the layers before it.
void Schedule::ChooseStages() {
  const int count = static_cast<int>(layers_.size());
  std::vector<Stage> endings(count);
  std::vector<int64_t> totals(count + 1);
  for (int last = 0; last < count; ++last) {
    for (int first = last; first >= 0 && first > last - kLongestStage; --first) {
      const int image = layers_[first]->output;
      if (first < last && (last_readers_[image] < 0 || last_readers_[image] > last)) break;
      Stage stage{first, last};
      if (!Estimate(stage)) break;
      if (first < last && totals[first] + stage.cycles >= totals[last + 1]) continue;
      totals[last + 1] = totals[first] + stage.cycles;
      endings[last] = stage;
    }
  }
  for (int last = count - 1; last >= 0; last = endings[last].first - 1) stages_.push_back(endings[last]);
  std::ranges::reverse(stages_);
  cycles_ = totals[count];
}

// Each image takes the first gap that it fits, so the same memory is used again while it is in cache.
void Schedule::PlaceImages() {
  struct Tenant {
    int64_t end;
    int last_reader;
  };
  std::map<int64_t, Tenant> taken;
  for (const Stage& stage : stages_) {
    std::erase_if(taken, [&](const auto& entry) { return entry.second.last_reader < stage.first; });
    const LayerKernel& last = *layers_[stage.last];
    int64_t& offset = offsets_.emplace_back(0);
    if (last.shape.planar()) continue;
    const int64_t size = RoundUp(batch_ * last.shape.height * RowSize(stage.last) + kSlack, kSlack);
    for (const auto& [begin, tenant] : taken) {
      if (offset + size <= begin) break;
      offset = tenant.end;
    }
    taken[offset] = {offset + size, last_readers_[last.output]};
    workspace_size_ = std::max(workspace_size_, offset + size);
  }
}

void Schedule::Stream(const Stage& stage, std::vector<Rows> images, Range rows) const {
  const int length = stage.last - stage.first + 1;
  Range needs[kLongestStage];
  const auto each_band = [&](const auto& visit) {
    for (int64_t row = rows.begin; row < rows.end; row += stage.band) {
      Needs(stage, {row, std::min(rows.end, row + stage.band)}, needs);
      for (int i = 0; i < length; ++i) visit(i, *layers_[stage.first + i]);
    }
  };
  each_band([&](int i, const LayerKernel& layer) {
    if (i < length - 1) images[layer.output].capacity = std::max(images[layer.output].capacity, needs[i].count());
  });
  int64_t starts[kLongestStage] = {};
  for (int i = 0; i < length - 1; ++i) {
    Rows& ring = images[layers_[stage.first + i]->output];
    ring.row_size = RowSize(stage.first + i);
    starts[i + 1] = RoundUp(starts[i] + ring.capacity * ring.row_size + kSlack, kSlack);
  }
  // One size for all stages, so that each finds the memory of the one before in cache.
  const Scratch rings(std::max(kCacheBytes + 1, starts[length - 1] * kFloatBytes));
  for (int i = 0; i < length - 1; ++i) images[layers_[stage.first + i]->output].data = rings.As<float>() + starts[i];
  int64_t done[kLongestStage] = {};
  each_band([&](int i, const LayerKernel& layer) {
    const Range fresh{std::max(done[i], needs[i].begin), needs[i].end};
    if (fresh.count() > 0) layer.Run(images.data(), fresh, {});
    done[i] = needs[i].end;
  });
}

void Schedule::Run(std::span<float* const> tensors, int64_t first, int64_t count, float* workspace) const {
  std::vector<Rows> images(images_.size());
  for (size_t i = 0; i < images.size(); ++i) {
    const ImageShape& shape = images_[i];
    if (shape.planar()) images[i].data = tensors[shape.tensor] + first * shape.channels * shape.height * shape.width;
  }
  for (size_t s = 0; s < stages_.size(); ++s) {
    const Stage& stage = stages_[s];
    const LayerKernel& last = *layers_[stage.last];
    const int64_t height = count * last.shape.height;
    if (!last.shape.planar()) images[last.output] = {workspace + offsets_[s], RowSize(stage.last), height};
    OnThreads(stage.threads, [&](int thread) {
      const Share share{thread, stage.threads};
      if (stage.first == stage.last) return last.Run(images.data(), {0, height}, share);
      Stream(stage, images, RowsOf(stage, count, share));
    });
  }
}

}  // namespace oarlock::cpu
