// Primitives that the members of a team run together. Each member issues the same ones in the same order.
#pragma once

#include "paddle/device/primitives.h"

namespace oarlock {

class Team;

// The tensors have the same type and size on every member.
struct Collective {
  enum Kind : uint8_t {
    kAllReduce,      // In place, as is the next: there is no input.
    kBroadcast,      // The root's output replaces the others'.
    kAllGather,      // The output has each member's input in turn.
    kReduceScatter,  // Member i gets part i of the combined inputs.
    kAllToAll,       // Member i gets part i of each input.
    kBarrier,        // It has no tensors.
  };
  enum Combine : uint8_t { kSum, kMax, kMin, kProduct };  // Not of the 16-bit floats.

  Team* team;
  Kind kind;
  const Tensor* input = nullptr;
  Tensor* output = nullptr;
  Combine combine = kSum;
  int root = 0;
  bool background = false;  // It runs beside later work, which leaves the tensors alone until an Arrival.
};

// Waits for the background collective with that output.
struct Arrival {
  Team* team;
  const Tensor* output;
};

// Processes or threads that work together. It runs collectives on the host's memory.
class Team {
 public:
  // The one that this thread's ops use. By default the thread is alone in it.
  static Team& Current();
  // Returns the previous one. Null stands for the default.
  static Team* Use(Team* team);

  Team(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Team() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }

  virtual void Run(const Collective& collective) = 0;
  virtual void Await(const Tensor& /*output*/) {}

  // Each member's values in turn. All give as many.
  std::vector<int64_t> Gather(const std::vector<int64_t>& own);

  // What a GPU's driver keeps for this member, such as a communicator.
  std::shared_ptr<void> channel;

 private:
  int rank_;
  int size_;
};

// The members of a team of this process's threads.
class ThreadTeam final : public Team {
 public:
  static std::vector<std::shared_ptr<ThreadTeam>> Form(int size);

  void Run(const Collective& collective) override;
  // Makes all members' collectives throw from now on, since this one will not come.
  void Abandon();

 private:
  struct Shared;

  ThreadTeam(int rank, int size, std::shared_ptr<Shared> shared) : Team(rank, size), shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

namespace cpu {
void Launch(Cpu on, const Collective& collective);
void Launch(Cpu on, const Arrival& arrival);
}  // namespace cpu

}  // namespace oarlock
