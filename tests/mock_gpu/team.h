#pragma once

#include <cstring>
#include <functional>

#include "paddle/device/gpu/driver.h"

namespace oarlock::gpu {

// What KernelCall::entry points to.
struct MockEntry {
  virtual ~MockEntry() = default;
  virtual void Run(const KernelCall& call, const uint64_t* words) const = 0;
};

// Its threads are coroutines. Each runs alone from one Sync to the next, in an order that keeps turning round, so a
// missing Sync shows.
class Team {
 public:
  struct Shared;

  Team(Shared& shared, int lane, int size) : shared_(shared), lane_(lane), size_(size) {}

  int lane() const { return lane_; }
  int size() const { return size_; }
  void Sync() const;

  template <typename T, typename Combine>
  T Reduce(T value, const Combine& combine) const {
    static_assert(sizeof(T) <= kSlotBytes);
    std::memcpy(Slot(lane_), &value, sizeof(T));
    Sync();
    std::memcpy(&value, Slot(0), sizeof(T));
    for (int lane = 1; lane < size_; ++lane) {
      T other;
      std::memcpy(&other, Slot(lane), sizeof(T));
      value = lane % 2 == 0 ? combine(value, other) : combine(other, value);
    }
    Sync();
    return value;
  }

  template <typename T, int kCount, typename Take>
  void SumEach(T (&terms)[kCount], const Take& take) const {
    static_assert(sizeof(terms) <= kSlotBytes);
    std::memcpy(Slot(lane_), terms, sizeof(terms));
    Sync();
    for (int i = lane_; i < kCount; i += size_) {
      T sum = 0;
      for (int lane = 0; lane < size_; ++lane) sum += static_cast<const T*>(Slot(lane))[i];
      take(i, sum);
    }
    Sync();
  }

 private:
  static constexpr size_t kSlotBytes = 64;

  void* Slot(int lane) const;

  Shared& shared_;
  int lane_, size_;
};

// With about a thread for each warp that was asked for.
void RunTeam(int64_t threads, const std::function<void(const Team&)>& body);

}  // namespace oarlock::gpu
