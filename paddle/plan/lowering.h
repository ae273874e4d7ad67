#pragma once

#include "paddle/plan/step.h"

namespace oarlock {

struct Lowered {
  Steps steps;  // They refer to the graph.
  // How many of each a frame needs.
  size_t memo_count = 0;
  size_t state_count = 0;
};

// Turns nodes into steps, and works out where each value dies.
Lowered Lower(const Graph& graph, const Place& place);

}  // namespace oarlock
