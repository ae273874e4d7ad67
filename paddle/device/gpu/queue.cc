#include "paddle/device/gpu/queue.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "paddle/core/error.h"
#include "paddle/device/gpu/fault.h"
#include "paddle/device/gpu/settings.h"

namespace oarlock::gpu {
namespace {

// Short enough that the GPU starts while the host gathers the next batch.
constexpr int64_t kBatchCalls = 128;
constexpr int64_t kFewestInGraph = 4;
// By then the libraries have loaded their kernels, and the batch is likely to come again.
constexpr int kSightingsBeforeCapture = 3;
constexpr size_t kMostBatches = 4096;

constexpr int kStages = 16;
constexpr size_t kStageBytes = size_t{512} << 10;
constexpr int kChunks = 4;
constexpr size_t kChunkBytes = size_t{4} << 20;
static_assert(kStages + kChunks <= Driver::kMarks);

constexpr size_t RoundedUp(size_t bytes, size_t multiple) { return (bytes + multiple - 1) / multiple * multiple; }

template <typename Call>
Call CallAt(const uint64_t* words) {
  Call call;
  std::memcpy(&call, words, sizeof(call));
  return call;
}

}  // namespace

Queue::Queue(Driver& driver)
    : driver_(driver),
      pinned_stages_(driver.AllocatePinned(kStages * kStageBytes)),
      stage_(static_cast<char*>(driver.Allocate(kStageBytes))),
      pinned_chunks_(driver.AllocatePinned(kChunks * kChunkBytes)),
      landings_(static_cast<char*>(driver.Allocate(kChunks * kChunkBytes))),
      inbox_(driver.AllocatePinned(kChunkBytes)) {
  if (stage_ == nullptr || landings_ == nullptr) Fail({"the GPU has no free memory"}, ErrorCode::kOutOfMemory);
}

void Queue::Push(Kind kind, const void* call, size_t bytes, const void* extra, size_t extra_bytes) {
  const size_t first = words_.size();
  const size_t length = RoundedUp(bytes + extra_bytes, 8) / 8;
  const uint32_t wave = schedule_.NextCall();
  waves_ = std::max<int64_t>(waves_, wave + 1);
  words_.resize(first + 1 + length);
  words_[first] = std::bit_cast<uint64_t>(Header{static_cast<uint16_t>(wave), kind, static_cast<uint32_t>(length)});
  std::memcpy(&words_[first + 1], call, bytes);
  if (extra != nullptr) std::memcpy(&words_[first + 1 + bytes / 8], extra, extra_bytes);
  ++counts_.calls;
  if (++length_ == 4 * kBatchCalls) Flush();
}

const void* Queue::Stage(const void* from, size_t bytes) {
  if (bytes > kStageBytes / 4 || staged_ + bytes > kStageBytes) return nullptr;
  if (bytes == 0) return stage_;
  if (staged_ == 0) driver_.WaitFor(stage_turn_);
  std::memcpy(pinned_stages_ + stage_turn_ * kStageBytes + staged_, from, bytes);
  return stage_ + std::exchange(staged_, staged_ + RoundedUp(bytes, 16));
}

void Queue::Pause() {
  if (!flushed_ && length_ < kBatchCalls && staged_ < kStageBytes / 2) return;
  Flush();
  flushed_ = false;
  if (staged_ == 0) return;
  driver_.Mark(stage_turn_);
  stage_turn_ = (stage_turn_ + 1) % kStages;
  staged_ = sent_ = 0;
}

void Queue::Issue(std::vector<uint64_t> words) {
  std::vector<std::pair<Header, uint64_t*>> calls;
  for (size_t at = 0; at < words.size(); at += 1 + calls.back().first.words) {
    calls.emplace_back(std::bit_cast<Header>(words[at]), &words[at + 1]);
  }
  // Only our own kernels can run beside one another, so they come last in their wave.
  std::stable_sort(calls.begin(), calls.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.wave, a.first.kind) < std::pair(b.first.wave, b.first.kind);
  });
  int last_kernels_wave = -1;
  for (const auto& [header, call] : calls) {
    switch (header.kind) {
      case kProduct: driver_.Issue(CallAt<ProductCall>(call)); break;
      case kConvolution: driver_.Issue(CallAt<ConvolutionCall>(call)); break;
      case kSort: driver_.Issue(CallAt<SortCall>(call)); break;
      default:
        const std::span argument(call + sizeof(KernelCall) / 8, call + header.words);
        argument[offsetof(KernelHead, beside) / 8] =
            std::exchange(last_kernels_wave, header.wave) == header.wave ? 1 : 0;
        driver_.Issue(CallAt<KernelCall>(call), argument);
    }
  }
}

Graph* Queue::GraphFor(const std::vector<uint64_t>& words) {
  if (seen_.size() == kMostBatches) {
    // Those that came once go first: they are the trail of ever-changing shapes.
    std::erase_if(seen_, [](const auto& entry) { return !entry.second.graph; });
    if (seen_.size() > kMostBatches / 2) seen_.clear();
  }
  Batch& batch = seen_[std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()), words.size() * 8})];
  if (batch.sightings < kSightingsBeforeCapture && ++batch.sightings == kSightingsBeforeCapture) {
    batch.words = words;
    batch.graph = driver_.Capture([&] { Issue(words); });
    counts_.graphs += batch.graph ? 1 : 0;
  }
  return batch.words == words ? batch.graph.get() : nullptr;
}

void Queue::Flush() {
  flushed_ = true;
  if (staged_ > sent_) {
    driver_.Copy(pinned_stages_ + stage_turn_ * kStageBytes + sent_, stage_ + sent_, staged_ - sent_);
    sent_ = staged_;
  }
  if (length_ == 0) return;
  // They leave the queue first, so that a call that fails does not fail again and again.
  const int64_t length = std::exchange(length_, 0);
  std::vector<uint64_t> words = std::exchange(words_, {});
  counts_.waves += std::exchange(waves_, 0);
  schedule_.EndBatch();
  if (Graph* graph = length >= kFewestInGraph && CurrentSettings().graphs ? GraphFor(words) : nullptr) {
    graph->Launch();
    counts_.replayed_calls += length;
  } else {
    Issue(words);
  }
  words.clear();
  words_ = std::move(words);
}

void Queue::Upload(const void* from, void* to, size_t bytes) {
  Flush();
  for (size_t done = 0; done < bytes; done += kChunkBytes, chunk_turn_ = (chunk_turn_ + 1) % kChunks) {
    const size_t part = std::min(kChunkBytes, bytes - done);
    char* pinned = pinned_chunks_ + chunk_turn_ * kChunkBytes;
    char* landing = landings_ + chunk_turn_ * kChunkBytes;
    driver_.WaitFor(kStages + chunk_turn_);
    std::memcpy(pinned, static_cast<const char*>(from) + done, part);
    driver_.CopyBeside(pinned, landing, part);
    driver_.Copy(landing, static_cast<char*>(to) + done, part);
    driver_.Mark(kStages + chunk_turn_);
  }
}

void Queue::Wait(std::span<const Download> downloads) {
  Flush();
  ++counts_.waits;
  std::vector<Download> arriving;
  size_t filled = 0;
  const auto collect = [&] {
    driver_.Wait();
    for (const Download& part : std::exchange(arriving, {})) std::memcpy(part.to, part.from, part.bytes);
    filled = 0;
  };
  for (const Download& download : downloads) {
    for (size_t done = 0; done < download.bytes;) {
      if (filled == kChunkBytes) collect();
      const size_t part = std::min(kChunkBytes - filled, download.bytes - done);
      driver_.Copy(static_cast<const char*>(download.from) + done, inbox_ + filled, part);
      arriving.push_back({inbox_ + filled, static_cast<char*>(download.to) + done, part});
      filled += RoundedUp(part, 16);
      done += part;
    }
  }
  collect();
}

}  // namespace oarlock::gpu
