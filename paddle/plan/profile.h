// The profiler: how often each op ran, when and for how long, over all threads.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace oarlock {

struct Profile {
  using Clock = std::chrono::steady_clock;

  // Later calls still count in the totals.
  static constexpr size_t kMostEvents = 1'000'000;

  // The ops of one type that one line made.
  struct Site {
    std::string type;
    std::string line;
    int64_t calls = 0;
    double total_ms = 0;
    double shortest_ms = 0;
    double longest_ms = 0;
  };

  struct Event {
    size_t site;
    int thread;
    double start_us;
    double length_us;
  };

  std::vector<Site> sites;  // In the order of their first calls.
  std::vector<Event> events;
};

bool ProfilingIsOn();
// It takes effect when a run begins.
void SetProfiling(bool on);

// Notes a call that has just ended.
void RecordCall(const std::string& type, const std::string& line, Profile::Clock::time_point start);
// Returns what has been recorded, and starts afresh.
Profile TakeProfile();

}  // namespace oarlock
