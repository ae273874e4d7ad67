#include "paddle/plan/loops/loops_side_by_side_step.h"

#include <thread>

#include "paddle/device/threads.h"
#include "paddle/plan/steps/side_by_side_step.h"

namespace oarlock {
namespace {

template <typename Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(action) {}
  ~AtExit() { action_(); }
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;

 private:
  Action action_;
};

}  // namespace

struct LoopsSideBySideStep::State : StepState {
  std::vector<Arena> arenas;  // For the other threads. Between runs their buffers are in the frame's.
};

// The first thread alone may poll, so it goes on doing that until the others end, and stops them if it fails.
void LoopsSideBySideStep::RunTogether(Frame& frame, std::span<Arena> arenas) const {
  std::atomic<size_t> next = 0;
  std::atomic<int> helpers = 0;
  std::atomic<bool> stopped = false;
  const auto work = [&](Frame& own) {
    for (size_t i = next++; i < loops_.size(); i = next++) loops_[i]->Run(own);
  };
  const Frame shared = frame;
  OnThreads(static_cast<int>(arenas.size()) + 1, [&](int thread) {
    if (thread == 0) {
      const AtExit stop([&] { stopped = true; });
      for (work(frame); helpers > 0; std::this_thread::yield()) frame.Poll();
      return;
    }
    ++helpers;
    const AtExit leave([&] { --helpers; });
    Frame own = shared;
    own.resources.arena = &arenas[thread - 1];
    own.poll = nullptr;
    own.stopped = &stopped;
    work(own);
  });
}

void LoopsSideBySideStep::Run(Frame& frame) const {
  const int available = frame.inspect ? 1 : MaxThreads();
  const int threads = ThreadsForParts(loops_.size(), available, [&](size_t i) { return loops_[i]->LastCost(frame); });
  if (threads == 1) {
    for (const auto& loop : loops_) loop->Run(frame);
    return;
  }
  Arena& common = *frame.resources.arena;
  std::vector<Arena>& arenas = frame.StateOf<State>(state_).arenas;
  arenas.resize(threads - 1, Arena(frame.resources.device->allocator()));
  for (int i = 0; i < threads - 1; ++i) common.Give(arenas[i], threads - i);
  RunTogether(frame, arenas);
  for (Arena& arena : arenas) arena.Give(common, 1);
}

}  // namespace oarlock
