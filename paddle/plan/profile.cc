#include "paddle/plan/profile.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace oarlock {
namespace {

std::atomic<bool> profiling = false;
std::mutex mutex;
Profile recorded;
std::map<std::pair<std::string, std::string>, size_t> site_numbers;

}  // namespace

bool ProfilingIsOn() { return profiling.load(std::memory_order_relaxed); }
void SetProfiling(bool on) { profiling = on; }

void RecordCall(const std::string& type, const std::string& line, Profile::Clock::time_point start) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const double us = Microseconds(Profile::Clock::now() - start).count();
  const double ms = us / 1000;
  static thread_local const int kThread = gettid();
  const std::lock_guard lock(mutex);
  const auto [entry, fresh] = site_numbers.try_emplace({type, line}, recorded.sites.size());
  if (fresh) recorded.sites.push_back({type, line, 0, 0, ms, ms});
  Profile::Site& site = recorded.sites[entry->second];
  ++site.calls;
  site.total_ms += ms;
  site.shortest_ms = std::min(site.shortest_ms, ms);
  site.longest_ms = std::max(site.longest_ms, ms);
  if (recorded.events.size() == Profile::kMostEvents) return;
  recorded.events.push_back({entry->second, kThread, Microseconds(start.time_since_epoch()).count(), us});
}

Profile TakeProfile() {
  const std::lock_guard lock(mutex);
  site_numbers.clear();
  return std::exchange(recorded, {});
}

}  // namespace oarlock
