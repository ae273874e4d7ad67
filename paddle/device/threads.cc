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

// Under ThreadSanitizer every meeting is slow, and work that is done alone would go unchecked.
#ifdef OARLOCK_KEEP_TEAMS
constexpr bool kBacksOff = false;
#else
constexpr bool kBacksOff = true;
#endif

// When other programs hold the cores, each meeting of a team costs a time slice, which may be a hundred times the work.
// After two such stalls close together this thread works alone for a while, and for longer each time that they go on.
class BackOff {
 public:
  bool Alone(Clock::time_point now) const { return kBacksOff && now < alone_until_; }

  // `alone` is about what the work would have taken without the team.
  void Note(Clock::time_point start, Clock::duration alone) {
    using std::chrono::milliseconds;
    const Clock::time_point now = Clock::now();
    const Clock::duration stall = now - start - alone;
    if (stall < milliseconds(1)) return;
    const Clock::duration calm = start - std::max(last_stall_, alone_until_);
    last_stall_ = now;
    if (calm > 4 * stall) {
      if (calm > milliseconds(50)) pause_ = {};
      return;
    }
    pause_ = std::clamp<Clock::duration>(2 * pause_, milliseconds(25), milliseconds(400));
    alone_until_ = now + pause_;
  }

 private:
  Clock::time_point alone_until_;
  Clock::time_point last_stall_;
  Clock::duration pause_{};
};

thread_local BackOff back_off;

// A forked child has none of the pool's threads and would wait for them for ever, so the pool is ended first.
// LLVM's runtime sees to that itself, and holds a lock meanwhile that ending the pool would wait for.
#ifndef KMP_VERSION_MAJOR
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif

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
  if (back_off.Alone(start)) {
    const ThreadLimit alone(1);
    for (int i = 0; i < count; ++i) call(task, i);
    return;
  }
  std::exception_ptr failure;
  int failed = count;
  std::atomic<Clock::rep> total = 0;
  std::atomic<Clock::rep> longest = 0;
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
    total += own;
    for (Clock::rep seen = longest; seen < own && !longest.compare_exchange_weak(seen, own);) continue;
  }
  // The slowest thread is left out of the estimate, as it may have been interrupted.
  const int busy = std::min(count, team);
  if (busy > 1) back_off.Note(start, Clock::duration((total - longest) * busy / (busy - 1)));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oarlock
