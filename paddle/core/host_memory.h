#pragma once

#include "paddle/core/storage.h"

namespace oarlock {

Allocator& HostAllocator();

// Frees the few large blocks that it keeps for reuse.
void FreeSpareBlocks();

}  // namespace oarlock
