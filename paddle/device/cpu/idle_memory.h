#pragma once

namespace oarlock::cpu {

// Frees the working memory that kernels keep for this thread and for its team, and the allocator's spare blocks.
void FreeIdleScratch();

}  // namespace oarlock::cpu
