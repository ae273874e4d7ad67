#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/feed_fetch_method.h"
#include "paddle/fluid/framework/program_desc.h"
#include "paddle/fluid/framework/scope.h"
#include "paddle/fluid/platform/init.h"

namespace oarlock {
class PlanCache;
}

namespace paddle {
namespace framework {

// A block and every block under it, verified and lowered. It has its own copy of the program, and any number of
// threads may run it at once.
struct ExecutorPrepareContext {
  ExecutorPrepareContext(const ProgramDesc& program, int block_id);
  ~ExecutorPrepareContext();

  const ProgramDesc prog_;
  const int block_id_;
  const std::unique_ptr<oarlock::PlanCache> plans_;
};

// Runs programs over a Scope. In every method:
//   create_local_scope  If false, the block's temporaries are left in the scope after the run.
//   create_vars         Has no effect: the variables that a run writes are created as needed.
// A run that throws leaves the scope as it was, unless it got as far as an optimiser op: those work in place.
class Executor {
 public:
  using FeedTargets = std::map<std::string, const LoDTensor*>;
  using FetchTargets = std::map<std::string, LoDTensor*>;

  explicit Executor(const platform::Place& place);

  const platform::Place& GetPlace() const { return place_; }

  // Feed and fetch ops, if there are any, use the scope's lists: see feed_fetch_method.h.
  void Run(const ProgramDesc& program, Scope* scope, int block_id, bool create_local_scope = true,
           bool create_vars = true);

  // Any variable of block 0 may be fed or fetched, so the holders are not used.
  void Run(const ProgramDesc& program, Scope* scope, const FeedTargets* feed_targets, const FetchTargets* fetch_targets,
           bool create_local_scope = true, bool create_vars = true, const std::string& feed_holder_name = "feed",
           const std::string& fetch_holder_name = "fetch");

  static std::unique_ptr<ExecutorPrepareContext> Prepare(const ProgramDesc& program, int block_id);

  void RunPreparedContext(ExecutorPrepareContext* context, Scope* scope, bool create_local_scope = true,
                          bool create_vars = true);

  void RunPreparedContext(ExecutorPrepareContext* context, Scope* scope, const FeedTargets* feed_targets,
                          const FetchTargets* fetch_targets, bool create_local_scope = true, bool create_vars = true,
                          const std::string& feed_holder_name = "feed", const std::string& fetch_holder_name = "fetch");

  // Creates the block's variables, empty: the persistable ones in the root of `scope`, the others in `scope`.
  void CreateVariables(const ProgramDesc& program, Scope* scope, int block_id);

  // Frees the cached plans and their memory. The executor stays usable.
  void Close();

  oarlock::PlanCache& plans() { return *plans_; }

 private:
  platform::Place place_;
  std::shared_ptr<oarlock::PlanCache> plans_;
};

}  // namespace framework
}  // namespace paddle
