#include "paddle/core/flags.h"

#include <gflags/gflags.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "paddle/core/error.h"
#include "paddle/fluid/platform/init.h"

DEFINE_bool(oarlock_check_nan_inf, false, "Fail at the first op whose result holds a NaN or an infinity.");
DEFINE_bool(oarlock_optimize_plans, true, "Run the passes when a program is prepared.");
DEFINE_string(oarlock_skip_passes, "", "The names of passes to leave out, with commas between.");
DEFINE_bool(oarlock_print_plans, false, "Print each plan to standard error after each pass.");
DEFINE_int32(oarlock_paddle_num_threads, 0, "The most threads that a run uses; 0 leaves it to OpenMP.");

DEFINE_bool(oarlock_use_cuda_graphs, true, "Launch work that repeats as CUDA graphs.");
DEFINE_bool(oarlock_allow_tf32, false, "Let a GPU round the factors of float32 products and convolutions to TF32.");
DEFINE_bool(oarlock_cudnn_deterministic, false, "Use only those of cuDNN's algorithms that repeat their results.");
DEFINE_bool(oarlock_cudnn_exhaustive_search, false, "Time cuDNN's algorithms for each new shape.");

// Scripts set these to tune Paddle's memory use and kernels. None changes a result.
DEFINE_double(oarlock_eager_delete_tensor_gb, 0, "No effect.");
DEFINE_double(oarlock_memory_fraction_of_eager_deletion, 1, "No effect.");
DEFINE_double(oarlock_fraction_of_gpu_memory_to_use, 0.92, "No effect.");
DEFINE_bool(oarlock_fast_eager_deletion_mode, true, "No effect.");
DEFINE_bool(oarlock_use_mkldnn, false, "No effect.");
DEFINE_string(oarlock_allocator_strategy, "auto_growth", "No effect.");

namespace oarlock {
namespace {

constexpr std::string_view kUserPrefix = "FLAGS_";
constexpr std::string_view kOurPrefix = "oarlock_";

std::atomic<int> changes{0};

gflags::CommandLineFlagInfo Find(std::string_view name) {
  if (name.starts_with(kUserPrefix)) name.remove_prefix(kUserPrefix.size());
  gflags::CommandLineFlagInfo info;
  OARLOCK_CHECK(gflags::GetCommandLineFlagInfo(Join({kOurPrefix, name}).c_str(), &info), "there is no flag ",
                kUserPrefix, name);
  return info;
}

void Assign(const std::string& name, const std::string& value) {
  const gflags::CommandLineFlagInfo info = Find(name);
  OARLOCK_CHECK(!gflags::SetCommandLineOption(info.name.c_str(), value.c_str()).empty(), "the flag ", name, " takes a ",
                info.type, ", not '", value, "'");
  if (Find(name).current_value != info.current_value) ++changes;
}

// At first use, not at load, so that a bad value is an exception that the host can catch.
void ReadEnvironment() {
  [[maybe_unused]] static const bool done = [] {
    std::vector<gflags::CommandLineFlagInfo> flags;
    gflags::GetAllFlags(&flags);
    for (const gflags::CommandLineFlagInfo& flag : flags) {
      if (!flag.name.starts_with(kOurPrefix)) continue;
      const std::string name = Join({kUserPrefix, flag.name.substr(kOurPrefix.size())});
      const char* value = std::getenv(name.c_str());
      if (value != nullptr && *value != '\0') Assign(name, value);
    }
    return true;
  }();
}

template <typename T>
T Current(const T& flag) {
  ReadEnvironment();
  return flag;
}

}  // namespace

bool CheckNanInf() { return Current(FLAGS_oarlock_check_nan_inf); }
bool OptimizePlans() { return Current(FLAGS_oarlock_optimize_plans); }
int FlagChanges() { return changes; }
int ThreadsFlag() { return Current(FLAGS_oarlock_paddle_num_threads); }

void SetFlag(const std::string& name, const std::string& value) {
  ReadEnvironment();
  Assign(name, value);
}

FlagValue GetFlag(const std::string& name) {
  ReadEnvironment();
  const gflags::CommandLineFlagInfo info = Find(name);
  return {info.type, info.current_value};
}

}  // namespace oarlock

bool paddle::framework::InitGflags(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (!argument.starts_with("--")) continue;
    const size_t equals = argument.find('=');
    const bool bare = equals == std::string::npos;
    oarlock::SetFlag(argument.substr(2, bare ? equals : equals - 2), bare ? "true" : argument.substr(equals + 1));
  }
  return true;
}
