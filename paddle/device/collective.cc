#include "paddle/device/collective.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <utility>

#include "paddle/core/shape.h"
#include "paddle/device/device.h"

namespace oarlock {
namespace {

thread_local Team* current_team = nullptr;

Tensor HostVector(const void* data, DType type, int64_t count) {
  Tensor view;
  view.Resize({count}).set_type(type);
  Borrow(view, data, Bytes(view));
  return view;
}

}  // namespace

Team& Team::Current() {
  thread_local const std::shared_ptr<Team> alone = ThreadTeam::Form(1)[0];
  return current_team != nullptr ? *current_team : *alone;
}

Team* Team::Use(Team* team) { return std::exchange(current_team, team); }

std::vector<int64_t> Team::Gather(const std::vector<int64_t>& own) {
  std::vector<int64_t> all(own.size() * size_);
  if (all.empty()) return all;
  const Tensor input = HostVector(own.data(), DType::INT64, std::ssize(own));
  Tensor output = HostVector(all.data(), DType::INT64, std::ssize(all));
  Run({this, Collective::kAllGather, &input, &output});
  return all;
}

struct ThreadTeam::Shared {
  // Returns when every member has called it.
  void Meet() {
    std::unique_lock lock(mutex);
    const uint64_t own = meetings;
    if (!abandoned && ++waiting == sources.size()) {
      waiting = 0;
      ++meetings;
      changed.notify_all();
    }
    changed.wait(lock, [&] { return meetings != own || abandoned; });
    OARLOCK_CHECK(meetings != own, "the run at another place has failed");
  }

  std::vector<const Tensor*> sources;  // Of the collective under way.
  std::mutex mutex;                    // Guards the rest.
  std::condition_variable changed;
  size_t waiting = 0;
  uint64_t meetings = 0;
  bool abandoned = false;
};

std::vector<std::shared_ptr<ThreadTeam>> ThreadTeam::Form(int size) {
  const auto shared = std::make_shared<Shared>();
  shared->sources.resize(size);
  std::vector<std::shared_ptr<ThreadTeam>> members(size);
  for (int rank = 0; rank < size; ++rank) members[rank].reset(new ThreadTeam(rank, size, shared));
  return members;
}

void ThreadTeam::Abandon() {
  const std::lock_guard lock(shared_->mutex);
  shared_->abandoned = true;
  shared_->changed.notify_all();
}

void ThreadTeam::Run(const Collective& collective) {
  static const Term a = Term::Input(0);
  static const Term b = Term::Input(1);
  static const std::array<Expression, 4> combinations{a + b, Max(a, b), Min(a, b), a * b};
  const Collective::Kind kind = collective.kind;
  if (kind == Collective::kBarrier) return shared_->Meet();
  if (size() == 1 && collective.input == nullptr) return;

  // The others read this member's tensor until the second meeting, so the result goes elsewhere first.
  const Tensor& output = *collective.output;
  Tensor result;
  result.Resize({output.numel()}).set_type(output.type());
  AllocateDurable(result);
  const Tensor* own = shared_->sources[rank()] = collective.input != nullptr ? collective.input : &output;
  shared_->Meet();
  const bool alike =
      std::ranges::all_of(shared_->sources, [&](const Tensor* each) { return Bytes(*each) == Bytes(*own); });
  const bool joins = kind == Collective::kAllGather || kind == Collective::kAllToAll;
  const bool divides = kind == Collective::kReduceScatter || kind == Collective::kAllToAll;
  const size_t part = Bytes(result) / (joins ? size() : 1);
  for (int member = 0; member < size() && alike && part > 0; ++member) {
    if (kind == Collective::kBroadcast && member != collective.root) continue;
    const char* source = BytesOf(*shared_->sources[member]) + (divides ? rank() * part : 0);
    if (joins || member == 0 || kind == Collective::kBroadcast) {
      std::memcpy(BytesOf(result) + (joins ? member * part : 0), source, part);
      continue;
    }
    const Tensor term = HostVector(source, result.type(), result.numel());
    const std::array<Map::Input, 2> terms{{{&result}, {&term}}};
    Device::For({}).Run(Map{&combinations[collective.combine], result.type(), terms, std::array{&result}});
  }
  shared_->Meet();
  OARLOCK_CHECK(alike, "the places gave tensors of different sizes");
  std::copy_n(BytesOf(result), Bytes(result), BytesOf(output));
}

void cpu::Launch(Cpu /*on*/, const Collective& collective) { collective.team->Run(collective); }

void cpu::Launch(Cpu /*on*/, const Arrival& arrival) { arrival.team->Await(*arrival.output); }

}  // namespace oarlock
