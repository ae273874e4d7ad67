#include "paddle/autodiff/activity.h"

namespace oarlock {
namespace {

std::vector<bool> Reached(const std::vector<std::vector<int>>& edges, std::vector<int> pending) {
  std::vector<bool> reached(edges.size());
  while (!pending.empty()) {
    const int vertex = pending.back();
    pending.pop_back();
    if (reached[vertex]) continue;
    reached[vertex] = true;
    pending.insert(pending.end(), edges[vertex].begin(), edges[vertex].end());
  }
  return reached;
}

}  // namespace

Activity::Activity(const Graph& graph, const GradientRequest& request)
    : forwards_(graph.values.size()), backwards_(graph.values.size()) {
  const std::set<std::string> sources(request.sources.begin(), request.sources.end());
  std::set<std::string> stopped_once = request.stopped_at_first;
  std::vector<int> starts;
  for (const Value& value : graph.values) {
    const bool floats = value.var != nullptr && Contains(kFloats, value.var->GetDataType()) &&
                        value.var->GetType() != DType::LOD_RANK_TABLE;
    if (sources.contains(value.name)) starts.push_back(static_cast<int>(differentiable_.size()));
    differentiable_.push_back(stopped_once.erase(value.name) == 0 && floats && !request.stopped.contains(value.name));
  }
  Connect(graph.nodes);
  varied_ = Reached(forwards_, std::move(starts));
  useful_ = Reached(backwards_, graph.fetches);
}

void Activity::Connect(ValueId from, int to) {
  const auto passes = [&](int vertex) { return vertex >= std::ssize(differentiable_) || Differentiable(vertex); };
  if (!passes(from) || !passes(to)) return;
  forwards_[from].push_back(to);
  backwards_[to].push_back(from);
}

void Activity::Connect(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    Connect(node.body);
    for (const Carried& carried : node.carried) {
      Connect(carried.initial, carried.current);
      Connect(carried.next, carried.current);
      Connect(carried.current, carried.final);
    }
    if (node.op->Has(kFlat)) continue;
    const int op = static_cast<int>(forwards_.size());
    forwards_.emplace_back();
    backwards_.emplace_back();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.op->inputs()[i].shape_only) Connect(node.inputs[i], op);
    }
    for (const ValueId output : node.outputs) Connect(op, output);
  }
}

}  // namespace oarlock
