#pragma once

#include "paddle/ops/ops.h"

namespace oarlock {

// The keys of a random op's streams. With a seed, its nth run always gets the same key; with 0, the next of
// the process.
class RandomKeys {
 public:
  explicit RandomKeys(Op& op) : draws_(op.Draws()) { op.Add(kRandom); }
  uint64_t Next(int64_t seed) const;

 private:
  std::shared_ptr<std::atomic<uint64_t>> draws_;
};

// From now on, the ops without a seed of their own draw from one stream with this seed.
void SeedUnseededOps(int64_t seed);

}  // namespace oarlock
