#include "paddle/runtime/plan_cache.h"

#include <algorithm>

#include "paddle/core/flags.h"

namespace oarlock {
namespace {

template <typename T, typename Argument>
std::unique_ptr<T> Reuse(std::vector<std::unique_ptr<T>>& idle, Argument& argument) {
  if (idle.empty()) return std::make_unique<T>(argument);
  std::unique_ptr<T> last = std::move(idle.back());
  idle.pop_back();
  return last;
}

}  // namespace

bool PlanCache::Entry::Answers(uint64_t program_revision, const Query& query, int flag_changes) const {
  return revision == program_revision && flags == flag_changes && request.block == query.block &&
         request.keep_temporaries == query.keep_temporaries && request.run_feed_fetch_ops == query.run_feed_fetch_ops &&
         std::ranges::equal(request.feeds, query.feeds) && std::ranges::equal(request.fetches, query.fetches);
}

void PlanCache::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
  arenas_.clear();
}

std::shared_ptr<PlanCache::Entry> PlanCache::Find(const ProgramDesc& program, const Query& query,
                                                  std::unique_lock<std::mutex>& lock) {
  const bool optimize = OptimizePlans();
  const int flags = FlagChanges();
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (!(*entry)->Answers(program.Revision(), query, flags)) continue;
    std::rotate(entries_.rbegin(), entry, entry + 1);
    return entries_.back();
  }

  lock.unlock();
  Request request{query.block,
                  {query.feeds.begin(), query.feeds.end()},
                  {query.fetches.begin(), query.fetches.end()},
                  query.keep_temporaries,
                  query.run_feed_fetch_ops};
  auto plan = std::make_shared<const Plan>(program, request, place_, optimize);
  auto fresh = std::make_shared<Entry>(
      Entry{program.Revision(), program.WatchRevision(), std::move(request), flags, std::move(plan)});
  lock.lock();

  // Plans for earlier flags, for programs that are gone or for this one's earlier revisions can never be asked for
  // again.
  std::erase_if(entries_, [&](const std::shared_ptr<Entry>& entry) {
    const auto watched = entry->watched.lock();
    return !watched || entry->flags != flags ||
           (watched == fresh->watched.lock() && entry->revision != fresh->revision);
  });
  if (entries_.size() == kCapacity) entries_.erase(entries_.begin());
  return entries_.emplace_back(std::move(fresh));
}

PlanCache::Lease::Lease(PlanCache& cache, const ProgramDesc& program, const Query& query) : cache_(cache) {
  std::unique_lock lock(cache.mutex_);
  entry_ = cache.Find(program, query, lock);
  session_ = Reuse(entry_->idle, entry_->plan);
  arena_ = Reuse(cache.arenas_, cache.allocator_);
  session_->Begin(*arena_);
}

PlanCache::Lease::~Lease() {
  session_->End();
  const std::lock_guard lock(cache_.mutex_);
  entry_->idle.push_back(std::move(session_));
  cache_.arenas_.push_back(std::move(arena_));
}

}  // namespace oarlock
