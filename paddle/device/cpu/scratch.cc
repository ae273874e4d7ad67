#include "paddle/device/cpu/scratch.h"

#include "paddle/core/arena.h"
#include "paddle/core/host_memory.h"
#include "paddle/device/cpu/idle_memory.h"
#include "paddle/device/threads.h"

namespace oarlock::cpu {
namespace {

Arena& ThreadArena() {
  thread_local Arena arena(Allocator::For({}));
  return arena;
}

}  // namespace

void* Scratch::Allocate(int64_t bytes) {
  bytes_.set_type(DType::UINT8);
  bytes_.mutable_dims().push_back(bytes);
  ThreadArena().Allocate(bytes_);
  return bytes_.raw();
}

void Scratch::Return() { ThreadArena().Reclaim(bytes_); }

void FreeIdleScratch() {
#pragma omp parallel num_threads(MaxThreads())
  ThreadArena() = Arena(Allocator::For({}));
  FreeSpareBlocks();
}

}  // namespace oarlock::cpu
