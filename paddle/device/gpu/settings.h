#pragma once

#include "paddle/core/flags.h"

namespace oarlock::gpu {

// The flags that steer a GPU.
struct Settings {
  int changes = -1;
  bool graphs, tf32, deterministic, search;
};

inline const Settings& CurrentSettings() {
  thread_local Settings settings;
  if (const int changes = FlagChanges(); changes != settings.changes) {
    const auto on = [](const char* name) { return GetFlag(name).text == "true"; };
    settings = {changes, on("use_cuda_graphs"), on("allow_tf32"), on("cudnn_deterministic"),
                on("cudnn_exhaustive_search")};
  }
  return settings;
}

}  // namespace oarlock::gpu
