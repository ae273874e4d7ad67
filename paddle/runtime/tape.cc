#include "paddle/runtime/tape.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace oarlock {
namespace {

Eager Add(const Eager& a, Eager b) {
  static auto* const sum = new std::shared_ptr(FunctionOfOp("sum", {{"X", 2}}, {{"Out", 1}}, {}));
  static auto* const accumulate =
      new std::shared_ptr(FunctionOfOp("accumulate", {{"X", 1}, {"Y", 1}}, {{"Out", 1}}, {}));
  if (!a) return b;
  EagerFunction& add = IsSparse(a) || IsSparse(b) ? **accumulate : **sum;
  return std::move(add.Call({{a, std::move(b)}})[0]);
}

void MakeDense(Eager& gradient) {
  if (!IsSparse(gradient)) return;
  const auto& rows = gradient->value.Get<SelectedRows>();
  const Eager like = MakeRecycled<EagerValue>();
  like->value.GetMutable<Tensor>()->Resize(rows.GetCompleteDims()).set_type(rows.value().type());
  gradient = Add(ZerosLike(like), gradient);
}

Eager SeedFor(const Eager& root, const Eager& seed) {
  static auto* const ones =
      new std::shared_ptr(FunctionOfOp("fill_any_like", {{"X", 1}}, {{"Out", 1}}, {{"value", 1.0F}}));
  if (!seed) return (*ones)->Call({&root, 1})[0];
  const auto& given = seed->value.Get<Tensor>();
  const auto& model = root->value.Get<Tensor>();
  OARLOCK_CHECK(given.type() == model.type() && given.dims() == model.dims(), "the gradient of ", model, " cannot be ",
                given);
  return seed;
}

// A gradient of its own, which later changes to `value` leave alone.
Eager Separate(const Eager& value) {
  if (value.use_count() == 1) return value;
  auto copy = MakeRecycled<EagerValue>();
  copy->value = value->value;
  copy->origin = value->origin;
  copy->stop_gradient = value->stop_gradient;
  return copy;
}

// A training step's memory is kept for the next. That of a far longer tape is handed back once the tape has gone.
constexpr int64_t kLongTape = 100000;
int64_t live_nodes = 0;
bool was_long = false;

// A call was recorded after those that it depends on, so going by falling order needs no count of dependencies.
class Walk {
 public:
  explicit Walk(const BackwardOptions& options)
      : options_(options), was_enabled_(std::exchange(GradientsEnabled(), options.create_graph)) {}
  ~Walk() { GradientsEnabled() = was_enabled_; }
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  // `arrive(node, gradients)` sees each node's whole gradients, and may empty them. Nodes before `earliest` are left.
  template <typename Arrive>
  void Run(const Eagers& roots, const Eagers& seeds, uint64_t earliest, const Arrive& arrive) {
    OARLOCK_CHECK(roots.size() == seeds.size(), "there are ", seeds.size(), " gradients for ", roots.size(),
                  " tensors");
    for (size_t i = 0; i < roots.size(); ++i) {
      if (!roots[i]->stop_gradient) Send(EdgeOf(roots[i]), SeedFor(roots[i], seeds[i]));
    }
    std::unordered_map<const TapeNode*, int> uses;
    if (options_.leaves_early) uses = CountUses();
    while (!pending_.empty()) {
      auto [node, gradients] = std::move(pending_.extract(std::prev(pending_.end())).mapped());
      if (!node->inputs.empty()) std::ranges::for_each(gradients, MakeDense);
      RunHooks(*node, gradients);
      arrive(*node, gradients);
      if (node->inputs.empty() || node->order <= earliest ||
          std::ranges::count(gradients, nullptr) == std::ssize(gradients))
        continue;
      OARLOCK_CHECK(!node->freed, "an earlier backward pass has freed this graph; give that one retain_graph=True");
      Eagers results = node->Backward(node, gradients, options_.create_graph);
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i] && node->inputs[i].node && node->inputs[i].node->order >= earliest)
          Send(node->inputs[i], std::move(results[i]));
      }
      for (const Edge& edge : options_.leaves_early ? node->inputs : std::span<const Edge>()) {
        if (!edge.node || !edge.node->inputs.empty() || --uses[edge.node.get()] > 0) continue;
        if (auto leaf = pending_.extract(edge.node->order)) {
          RunHooks(*edge.node, leaf.mapped().second);
          arrive(*edge.node, leaf.mapped().second);
        }
      }
      if (options_.retain_graph) continue;
      node->saved.clear();
      node->custom = nullptr;
      node->listeners.clear();  // A hook may refer to its tensor, and Python's collector cannot see that cycle.
      node->freed = true;
    }
  }

 private:
  // How many edges lead to each node from those that are pending.
  std::unordered_map<const TapeNode*, int> CountUses() const {
    std::unordered_map<const TapeNode*, int> uses;
    std::vector<const TapeNode*> unvisited;
    for (const auto& [order, entry] : pending_) uses[unvisited.emplace_back(entry.first.get())] = 0;
    while (!unvisited.empty()) {
      const TapeNode* node = unvisited.back();
      unvisited.pop_back();
      for (const Edge& edge : node->inputs) {
        if (edge.node && !uses.contains(edge.node.get())) unvisited.push_back(edge.node.get());
        ++uses[edge.node.get()];
      }
    }
    return uses;
  }

  void Send(const Edge& edge, Eager gradient) {
    auto& [node, gradients] = pending_[edge.node->order];
    if (!node) node = edge.node;
    if (std::ssize(gradients) <= edge.index) gradients.resize(edge.index + 1);
    gradients[edge.index] = Add(gradients[edge.index], std::move(gradient));
  }

  static void RunHooks(const TapeNode& node, Eagers& gradients) {
    // By position, since a hook may add another.
    for (size_t i = 0; i < node.listeners.size(); ++i) {
      const int index = node.listeners[i].index;
      const std::shared_ptr<GradientHook> hook = node.listeners[i].hook;
      if (!hook || !*hook || index >= std::ssize(gradients) || !gradients[index]) continue;
      MakeDense(gradients[index]);
      Eager given = Separate(gradients[index]);
      const Eager returned = GradientHook(*hook)(given);
      gradients[index] = SeedFor(gradients[index], returned ? returned : given);
    }
  }

  const BackwardOptions& options_;
  const bool was_enabled_;
  using Pending = std::pair<std::shared_ptr<TapeNode>, Eagers>;
  std::map<uint64_t, Pending, std::less<>, Recycling<std::pair<const uint64_t, Pending>>> pending_;
};

}  // namespace

bool& GradientsEnabled() {
  thread_local bool enabled = true;
  return enabled;
}

TapeNode::TapeNode() { was_long |= ++live_nodes > kLongTape; }

// A loop, since a chain of a million calls would overflow the stack.
TapeNode::~TapeNode() {
  RecycledVector<Edge> edges = std::move(inputs);
  while (!edges.empty()) {
    const std::shared_ptr<TapeNode> node = std::move(edges.back().node);
    edges.pop_back();
    if (node.use_count() != 1) continue;
    std::ranges::move(node->inputs, std::back_inserter(edges));
    node->inputs.clear();
  }
  if (--live_nodes < kLongTape / 16 && std::exchange(was_long, false)) FreeIdleEagerMemory();
}

bool IsLeaf(const EagerValue& value) { return !value.origin.node || value.origin.node->inputs.empty(); }

const Edge& EdgeOf(const Eager& value) {
  if (!value->origin.node) {
    value->origin = {MakeRecycled<TapeNode>()};
    KeepGradient(value);
  }
  return value->origin;
}

void KeepGradient(const Eager& value) {
  const auto& [node, index] = EdgeOf(value);
  const auto keeps = [&](const TapeNode::Listener& each) { return each.keeper.lock() == value; };
  if (std::ranges::none_of(node->listeners, keeps)) node->listeners.push_back({index, value});
}

const Eager& GradientOf(const Eager& value, bool may_be_sparse) {
  if (!may_be_sparse) MakeDense(value->gradient);
  if (!value->gradient && value->gradient_is_zero) value->gradient = ZerosLike(value);
  return value->gradient;
}

void ClearGradient(EagerValue& value, bool to_zero) {
  value.gradient_is_zero = to_zero && (value.gradient || value.gradient_is_zero);
  value.gradient = nullptr;
}

void RecordCustom(const Eagers& inputs, const Eagers& outputs, CustomBackward backward) {
  RecycledVector<Edge> edges;
  for (const Eager& input : inputs) edges.push_back(input->stop_gradient ? Edge() : EdgeOf(input));
  const auto node = MakeRecycled<TapeNode>();
  node->inputs = std::move(edges);
  node->custom = std::move(backward);
  for (int i = 0; i < std::ssize(outputs); ++i) {
    outputs[i]->origin = {node, i};
    outputs[i]->stop_gradient = false;
  }
}

std::shared_ptr<GradientHook> AddHook(const Eager& value, GradientHook hook) {
  OARLOCK_CHECK(!value->stop_gradient, "a tensor that stops gradients cannot have a hook");
  const auto& [node, index] = EdgeOf(value);
  return node->listeners.emplace_back(TapeNode::Listener{index, {}, std::make_shared<GradientHook>(std::move(hook))})
      .hook;
}

void Backward(const Eagers& roots, const Eagers& seeds, const BackwardOptions& options) {
  Walk(options).Run(roots, seeds, 0, [](const TapeNode& node, const Eagers& gradients) {
    for (const TapeNode::Listener& listener : node.listeners) {
      const Eager keeper = listener.keeper.lock();
      if (!keeper || listener.index >= std::ssize(gradients) || !gradients[listener.index]) continue;
      keeper->gradient = Separate(Add(keeper->gradient, gradients[listener.index]));
    }
  });
}

Eagers Gradients(const Eagers& roots, const Eagers& seeds, const Eagers& sources, const Eagers& stopped,
                 const BackwardOptions& options) {
  std::multimap<uint64_t, size_t> wanted;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i]->stop_gradient) wanted.emplace(EdgeOf(sources[i]).node->order, i);
  }
  Eagers found(sources.size());
  if (wanted.empty()) return found;
  Walk(options).Run(roots, seeds, wanted.begin()->first, [&](const TapeNode& node, Eagers& gradients) {
    for (const Eager& value : stopped) {
      if (value->origin.node.get() == &node && value->origin.index < std::ssize(gradients))
        gradients[value->origin.index] = nullptr;
    }
    for (auto [entry, end] = wanted.equal_range(node.order); entry != end; ++entry) {
      const int index = sources[entry->second]->origin.index;
      if (index < std::ssize(gradients) && gradients[index]) found[entry->second] = Separate(Eager(gradients[index]));
    }
  });
  std::ranges::for_each(found, MakeDense);
  return found;
}

}  // namespace oarlock
