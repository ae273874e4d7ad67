#include "paddle/device/threads.h"

#include <omp.h>
#include <pthread.h>

#include <exception>

#include "paddle/core/flags.h"

namespace oarlock {
namespace {

thread_local int thread_limit = 0;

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
  std::exception_ptr failure;
  int failed = count;
  // The team always has its full size: libgomp ends the threads that a smaller team leaves out.
  const int team = MaxThreads();
#pragma omp parallel num_threads(team)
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
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oarlock
