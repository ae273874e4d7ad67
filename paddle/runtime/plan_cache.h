#pragma once

#include <mutex>
#include <span>
#include <string_view>

#include "paddle/runtime/session.h"

namespace oarlock {

// The plans of one place, by program revision and request, with the sessions and arenas that run them.
class PlanCache {
 public:
  // A Request that owns nothing, so that finding a plan allocates nothing.
  struct Query {
    int block = 0;
    std::span<const std::string_view> feeds;
    std::span<const std::string_view> fetches;
    bool keep_temporaries = false;
    bool run_feed_fetch_ops = false;
  };

  class Lease;

  explicit PlanCache(const Place& place) : place_(place), allocator_(Device::For(place).allocator()) {}

  const Place& place() const { return place_; }
  void Clear();

 private:
  static constexpr size_t kCapacity = 64;

  struct Entry {
    bool Answers(uint64_t program_revision, const Query& query, int flag_changes) const;

    uint64_t revision;
    std::weak_ptr<const uint64_t> watched;  // The program's present revision, while it lives.
    Request request;
    int flags;  // FlagChanges() when it was prepared.
    std::shared_ptr<const Plan> plan;
    std::vector<std::unique_ptr<Session>> idle;
  };

  std::shared_ptr<Entry> Find(const ProgramDesc& program, const Query& query, std::unique_lock<std::mutex>& lock);

  const Place place_;
  Allocator& allocator_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Entry>> entries_;  // The most recently used is last.
  std::vector<std::unique_ptr<Arena>> arenas_;   // Plans share them, so many plans cost the memory of the largest.
};

// A session that has begun a run, lent to one thread. The plan is prepared if it has to be.
class PlanCache::Lease {
 public:
  Lease(PlanCache& cache, const ProgramDesc& program, const Query& query);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Session* operator->() const { return session_.get(); }

 private:
  PlanCache& cache_;
  std::shared_ptr<Entry> entry_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace oarlock
