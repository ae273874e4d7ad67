#include "paddle/device/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <exception>

#include "paddle/core/flags.h"

namespace oarlock {
namespace {

using Clock = std::chrono::steady_clock;

thread_local int thread_limit = 0;
thread_local Clock::time_point alone_until;
thread_local Clock::time_point last_stall;

// When other programs hold the cores, each meeting of a team costs a time slice, which may be a hundred times the work.
// After two such stalls close together, this thread works alone for long enough that they are a small share.
void NoteWait(Clock::time_point start, Clock::duration work) {
  using std::chrono::milliseconds;
  const Clock::time_point now = Clock::now();
  const Clock::duration stall = now - start - work;
  if (stall < std::max<Clock::duration>(milliseconds(1), work)) return;
  if (start - std::max(last_stall, alone_until) < 4 * stall) {
    alone_until = now + std::min<Clock::duration>(20 * stall, milliseconds(200));
  }
  last_stall = now;
}

// A forked child has none of the pool's threads and would wait for them for ever, so the pool is ended first.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);

}  // namespace

int MaxThreads() {
  if (omp_in_parallel() != 0) return 1;
  const int asked = thread_limit > 0 ? thread_limit : ThreadsFlag();
  if (asked <= 0) return omp_get_max_threads();
  static const int cores = omp_get_num_procs();
  return std::min(asked, std::max(cores, omp_get_max_threads()));
}

ThreadLimit::ThreadLimit(int threads) : previous_(thread_limit) {
  if (threads > 0) thread_limit = threads;
}

ThreadLimit::~ThreadLimit() { thread_limit = previous_; }

void RunOnThreads(int count, void (*call)(const void*, int), const void* task) {
  const Clock::time_point start = Clock::now();
  if (start < alone_until) {
    const ThreadLimit alone(1);
    for (int i = 0; i < count; ++i) call(task, i);
    return;
  }
  std::exception_ptr failure;
  int failed = count;
  std::atomic<Clock::rep> longest{0};
  // The team always has its full size: libgomp ends the threads that a smaller team leaves out.
  const int team = MaxThreads();
#pragma omp parallel num_threads(team)
  {
    const Clock::time_point begun = Clock::now();
    for (int i = omp_get_thread_num(); i < count; i += omp_get_num_threads()) {
      try {
        call(task, i);
      } catch (...) {
#pragma omp critical(oarlock_failure)
        if (i < failed) {
          failed = i;
          failure = std::current_exception();
        }
      }
    }
    const Clock::rep own = (Clock::now() - begun).count();
    for (Clock::rep seen = longest; seen < own && !longest.compare_exchange_weak(seen, own);) continue;
  }
  NoteWait(start, Clock::duration(longest));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oarlock
