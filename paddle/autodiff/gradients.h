#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "paddle/program/descs.h"

namespace oarlock {

struct GradientRequest {
  int block = 0;
  std::vector<std::string> targets;
  std::vector<std::string> target_gradients;  // One for each target; an empty name stands for ones.
  std::vector<std::string> sources;
  std::set<std::string> stopped;                           // No gradient reaches these variables.
  std::map<std::string, std::pair<float, float>> clipped;  // Limits for these variables' gradients.
  bool allow_sparse = false;                               // A gradient may be selected rows.
  std::set<std::string> stopped_at_first;  // None reaches their first values, but later ones pass gradients on.
};

// Appends the ops that compute the gradient of the targets' sum, and returns the gradient's name for each source that
// one reaches. Every variable of the block on the way gets one too, named <variable>@GRAD. For a variable that is
// written several times it is the gradient of the first value. Loops and branches gain ops that save what each turn
// computed.
std::map<std::string, std::string> AppendGradients(ProgramDesc& program, const GradientRequest& request);

}  // namespace oarlock
