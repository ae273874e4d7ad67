#include "paddle/plan/frame.h"

#include <ctime>

namespace oarlock {

void Frame::Poll() {
  OARLOCK_CHECK(stopped == nullptr || !*stopped, "the run was stopped");
  if (poll == nullptr) return;
  constexpr int64_t kIntervalMilliseconds = 50;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);  // The fine clock would cost as much as a small op.
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
  if (now < next_poll) return;
  // The first look at the clock only starts the wait, so that short runs never poll.
  if (next_poll != 0) poll();
  next_poll = now + kIntervalMilliseconds;
}

}  // namespace oarlock
