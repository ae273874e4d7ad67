#pragma once

#include "paddle/program/graph.h"

namespace oarlock {

// The graph as text, a node a line. A value is its variable's name and its number, as in "fc_0.tmp_1#7".
std::string Listing(const Graph& graph);

}  // namespace oarlock
