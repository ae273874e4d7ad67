#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace oarlock::gpu {

// Gives each call of a batch the earliest wave that follows all the calls that it depends on. The calls of a wave may
// run in any order, or at once. A primitive's calls count as using every block that it has named so far.
class Schedule {
 public:
  void Use(const void* block, bool writes);
  void EndPrimitive() { uses_.clear(); }

  uint32_t NextCall();
  void EndBatch() { ++batch_; }
  void ForgetBlocks() { blocks_.clear(); }  // Between batches.

 private:
  struct BlockUse {
    const void* block;
    bool writes;
  };
  // The first waves in which a block may be read and written.
  struct Earliest {
    uint32_t read = 0, write = 0;
    uint64_t batch = 0;  // In any other, the block is free from the start.
  };

  std::vector<BlockUse> uses_;
  std::unordered_map<const void*, Earliest> blocks_;
  uint64_t batch_ = 0;
};

}  // namespace oarlock::gpu
