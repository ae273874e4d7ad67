#pragma once

#include <string>
#include <vector>

namespace paddle {
namespace framework {

// Starts the CPU device. Optional: a device also starts at its first use. `init_p2p` concerns only GPUs.
void InitDevices(bool init_p2p = false);

// Sets flags from arguments of the form "--check_nan_inf=true". Arguments without "--" are skipped.
bool InitGflags(const std::vector<std::string>& arguments);

}  // namespace framework
}  // namespace paddle
