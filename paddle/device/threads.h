// Sharing work between the host's cores. OpenMP is the only pool, so that libraries built on it do not compete with us.
#pragma once

#include <algorithm>
#include <cstdint>

namespace oarlock {

// Less work than this, in processor cycles, does not repay waking a thread and moving data to its cache.
constexpr int64_t kCyclesPerThread = 30000;

// The most threads that work started on this thread may use; 1 inside parallel work.
int MaxThreads();

// Sets MaxThreads for this thread while it lives. 0 changes nothing.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ~ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int previous_;
};

// How many threads should share that many cycles of work, which divides into `parts` at most.
inline int ThreadsFor(int64_t cycles, int64_t parts) {
  if (cycles < 2 * kCyclesPerThread || parts < 2) return 1;
  return static_cast<int>(std::min({cycles / kCyclesPerThread, parts, int64_t{MaxThreads()}}));
}

void RunOnThreads(int count, void (*call)(const void*, int), const void* task);

// Calls task(i) for each i below `count`, and rethrows the exception of the lowest i. Each has its own thread if cores
// are free, so no task may wait for another.
template <typename Task>
void OnThreads(int count, const Task& task) {
  if (count == 1) return task(0);
  RunOnThreads(
      count, [](const void* erased, int i) { (*static_cast<const Task*>(erased))(i); }, &task);
}

// Calls task(begin, end) on ranges that cover [0, count), where all of it costs about `cycles`.
template <typename Task>
void ParallelFor(int64_t count, int64_t cycles, const Task& task) {
  const int threads = ThreadsFor(cycles, count);
  if (threads == 1) return task(int64_t{0}, count);
  OnThreads(threads, [&](int i) { task(count * i / threads, count * (i + 1) / threads); });
}

}  // namespace oarlock
