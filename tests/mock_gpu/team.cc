#include "tests/mock_gpu/team.h"

#include <ucontext.h>

#include <memory>

#include "paddle/core/error.h"

namespace oarlock::gpu {

struct Team::Shared {
  struct Thread {
    ucontext_t context;
    bool ended;
    alignas(8) char slot[kSlotBytes];
    char stack[64 << 10];
  };
  static constexpr int kMostThreads = 34;

  static Shared& Own() {
    thread_local const auto own = std::make_unique<Shared>();
    return *own;
  }

  static void Start(int lane) {
    Shared& shared = Own();
    (*shared.body)(Team(shared, lane, shared.size));
    shared.threads[lane].ended = true;
  }

  const std::function<void(const Team&)>* body;
  int size;
  ucontext_t scheduler;
  Thread threads[kMostThreads];
};

void Team::Sync() const { swapcontext(&shared_.threads[lane_].context, &shared_.scheduler); }

void* Team::Slot(int lane) const { return shared_.threads[lane].slot; }

void RunTeam(int64_t threads, const std::function<void(const Team&)>& body) {
  OARLOCK_CHECK(threads % 32 == 0 && threads > 0 && threads <= 1024, "a team cannot have ", threads, " threads");
  Team::Shared& shared = Team::Shared::Own();
  shared.body = &body;
  shared.size = static_cast<int>(threads / 32 + 2);
  for (int lane = 0; lane < shared.size; ++lane) {
    Team::Shared::Thread& thread = shared.threads[lane];
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack, .ss_size = sizeof(thread.stack)};
    thread.context.uc_link = &shared.scheduler;
    thread.ended = false;
    makecontext(&thread.context, reinterpret_cast<void (*)()>(Team::Shared::Start), 1, lane);
  }
  for (int round = 0, ended = 0; ended == 0; ++round) {
    for (int i = 0; i < shared.size; ++i) {
      Team::Shared::Thread& thread = shared.threads[round % 3 == 0 ? shared.size - 1 - i : i];
      swapcontext(&shared.scheduler, &thread.context);
      ended += thread.ended ? 1 : 0;
    }
    OARLOCK_CHECK(ended == 0 || ended == shared.size, "only some threads of a team reach a Sync");
  }
}

}  // namespace oarlock::gpu
