// The profiler: how often each type of op ran, and for how long, over all threads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock {

struct OpTimes {
  std::string type;
  int64_t calls = 0;
  double total_ms = 0;
  double shortest_ms = 0;
  double longest_ms = 0;
};

bool ProfilingIsOn();
// It takes effect when a run begins.
void SetProfiling(bool on);

void RecordOpTime(std::string_view type, double ms);
// In the order of their first calls.
std::vector<OpTimes> RecordedOpTimes();
void ClearOpTimes();

}  // namespace oarlock
