#include "paddle/plan/profile.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace oarlock {
namespace {

std::atomic<bool> profiling = false;
std::mutex mutex;
std::vector<OpTimes> recorded;

}  // namespace

bool ProfilingIsOn() { return profiling.load(std::memory_order_relaxed); }
void SetProfiling(bool on) { profiling = on; }

void RecordOpTime(std::string_view type, double ms) {
  const std::lock_guard lock(mutex);
  auto times = std::ranges::find(recorded, type, &OpTimes::type);
  if (times == recorded.end()) times = recorded.insert(times, {std::string(type), 0, 0, ms, ms});
  ++times->calls;
  times->total_ms += ms;
  times->shortest_ms = std::min(times->shortest_ms, ms);
  times->longest_ms = std::max(times->longest_ms, ms);
}

std::vector<OpTimes> RecordedOpTimes() {
  const std::lock_guard lock(mutex);
  return recorded;
}

void ClearOpTimes() {
  const std::lock_guard lock(mutex);
  recorded.clear();
}

}  // namespace oarlock
