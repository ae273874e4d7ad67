#pragma once

#include <unordered_map>
#include <vector>

#include "paddle/device/gpu/driver.h"
#include "paddle/device/gpu/schedule.h"

namespace oarlock::gpu {

// Gathers calls into batches. A batch that has come before, to the byte, is launched as a graph, so a graph can never
// be stale, and nothing above has to know what repeats. What differs between otherwise equal batches (counters,
// offsets, random keys, small feeds) is staged: it travels in one copy before the batch, whose calls hold only its
// address. A batch is issued wave by wave.
class Queue {
 public:
  struct Counts {
    int64_t calls = 0, waves = 0, replayed_calls = 0, graphs = 0, waits = 0;
  };
  struct Download {
    const void* from;
    void* to;
    size_t bytes;
  };

  explicit Queue(Driver& driver);

  void Push(const KernelCall& call, const void* argument, size_t bytes) {
    Push(kKernel, &call, sizeof(call), argument, bytes);
  }
  void Push(const ProductCall& call) { Push(kProduct, &call, sizeof(call)); }
  void Push(const ConvolutionCall& call) { Push(kConvolution, &call, sizeof(call)); }
  void Push(const SortCall& call) { Push(kSort, &call, sizeof(call)); }

  // A copy on the device, for the calls up to the next Pause. Null if it is too large.
  const void* Stage(const void* from, size_t bytes);
  // Tells that later calls need nothing that has been staged.
  void Pause();
  // Hands the calls to the driver.
  void Flush();

  // For what is too large to stage. The transfer overlaps earlier work.
  void Upload(const void* from, void* to, size_t bytes);
  // Ends all work. Small downloads share one wait.
  void Wait(std::span<const Download> downloads = {});
  // Graphs may refer to memory that is about to be freed.
  void ForgetGraphs() { seen_.clear(); }

  Schedule& schedule() { return schedule_; }
  bool empty() const { return length_ == 0; }
  const Counts& counts() const { return counts_; }

 private:
  enum Kind : uint16_t { kProduct, kConvolution, kSort, kKernel };
  struct Header {
    uint16_t wave;
    Kind kind;
    uint32_t words;
  };
  struct Batch {
    int sightings = 0;
    std::vector<uint64_t> words;  // Once it has a graph.
    std::unique_ptr<Graph> graph;
  };

  void Push(Kind kind, const void* call, size_t bytes, const void* extra = nullptr, size_t extra_bytes = 0);
  void Issue(std::vector<uint64_t> words);
  Graph* GraphFor(const std::vector<uint64_t>& words);

  Driver& driver_;
  std::vector<uint64_t> words_;  // For each call: its Header, and itself.
  int64_t length_ = 0;           // In calls.
  int64_t waves_ = 0;
  Schedule schedule_;
  bool flushed_ = false;  // Since the last Pause.
  std::unordered_map<size_t, Batch> seen_;

  char* pinned_stages_;
  char* stage_;
  int stage_turn_ = 0;
  size_t staged_ = 0, sent_ = 0;

  char* pinned_chunks_;
  char* landings_;
  int chunk_turn_ = 0;
  char* inbox_;
  Counts counts_;
};

}  // namespace oarlock::gpu
