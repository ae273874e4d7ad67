#pragma once

#include <map>
#include <set>

#include "paddle/device/gpu/driver.h"

namespace oarlock::gpu {

// Keeps freed blocks for reuse. All work is on one stream, so a block can go out again while earlier work still uses
// it. The lowest address goes out first, so that equal runs get equal addresses.
class Pool {
 public:
  explicit Pool(Driver& driver) : driver_(driver) {}

  void* Allocate(size_t bytes);                 // Null if there is no room.
  size_t Free(void* data);                      // Returns the block's size.
  const void* BlockOf(const void* data) const;  // Null for memory that is not the pool's.
  // Gives the idle blocks back to the driver. All work must have ended.
  void Trim();

  size_t used() const { return used_; }
  size_t held() const { return held_; }
  size_t most_used() const { return most_used_; }
  size_t most_held() const { return most_held_; }

 private:
  Driver& driver_;
  std::map<const void*, size_t> sizes_;
  std::map<size_t, std::set<void*>> idle_;
  size_t used_ = 0, held_ = 0, most_used_ = 0, most_held_ = 0;
};

}  // namespace oarlock::gpu
