#include "paddle/plan/lowering.h"

#include <algorithm>
#include <unordered_map>

#include "paddle/plan/images/network_step.h"
#include "paddle/plan/loops/deferred_product_step.h"
#include "paddle/plan/loops/hoisted_step.h"
#include "paddle/plan/loops/loop_step.h"
#include "paddle/plan/loops/loops_side_by_side_step.h"
#include "paddle/plan/loops/product_ahead_step.h"
#include "paddle/plan/steps/assembled_product_step.h"
#include "paddle/plan/steps/attention_step.h"
#include "paddle/plan/steps/chain_step.h"
#include "paddle/plan/steps/epilogue_step.h"
#include "paddle/plan/steps/folded_step.h"
#include "paddle/plan/steps/label_slope_step.h"
#include "paddle/plan/steps/op_step.h"
#include "paddle/plan/steps/partial_product_step.h"
#include "paddle/plan/steps/product_step.h"
#include "paddle/plan/steps/side_by_side_step.h"
#include "paddle/plan/steps/weighted_sum_step.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

int Reads(const Node& node, ValueId value, Uses uses) {
  int reads = 0;
  ForEachUse(
      node, [&](ValueId each) { reads += each == value ? 1 : 0; }, uses);
  return reads;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Place& place)
      : graph_(graph),
        place_(place),
        uses_(graph.CountUses()),
        owners_(graph.values.size()),
        element_owners_(graph.values.size()),
        varies_(graph.values.size()) {}

  // `given` values belong to the list as those that its nodes make do; `kept` ones must outlast it.
  Steps Lower(const std::vector<Node>& nodes, const std::vector<ValueId>& given, const std::vector<ValueId>& kept) {
    const auto own = [&](ValueId value, const std::vector<Node>* list) {
      owners_[value] = element_owners_[value] = list;
    };
    for (const ValueId value : given) own(value, &nodes);
    for (const Node& node : nodes) ForEachResult(node, [&](ValueId value) { own(value, &nodes); });
    for (const ValueId value : kept) own(value, nullptr);

    Steps steps(nodes.size());
    for (size_t i = nodes.size(); i-- > 0;) {
      // Going backwards, the first mention of a value is its last.
      const auto ending = [&](Owners& owners, Uses uses) {
        std::vector<ValueId> values;
        const auto mention = [&](ValueId value) {
          if (owners[value] != &nodes) return;
          owners[value] = nullptr;
          values.push_back(value);
        };
        ForEachUse(nodes[i], mention, uses);
        ForEachResult(nodes[i], mention);
        std::ranges::sort(values);
        return values;
      };
      std::vector<ValueId> dying = ending(owners_, kShapesToo);
      std::vector<ValueId> spent = ending(element_owners_, kElementsOnly);
      steps[i] =
          nodes[i].kind == Node::kChain ? MakeChainStep(nodes[i], dying, spent) : MakeStep(nodes[i], dying, spent);
      std::ranges::set_difference(spent, dying, std::back_inserter(steps[i]->emptied));
      steps[i]->dying = std::move(dying);
    }
    return steps;
  }

  size_t memo_count() const { return memo_count_; }
  size_t state_count() const { return state_count_; }

 private:
  using Owners = std::vector<const std::vector<Node>*>;  // The list that has yet to release each value.

  bool IsPlainProduct(const Node& node) const {
    return dynamic_cast<const Product*>(node.op.get()) != nullptr && node.op->info().kernels[place_.kind()] == nullptr;
  }

  std::vector<Donation> Donations(const Node& node, const std::vector<ValueId>& spent) const {
    const bool elementwise = dynamic_cast<const Elementwise*>(node.op.get()) != nullptr;
    std::vector<Donation> donations;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const int output = elementwise ? 0 : node.op->inputs()[i].donates;
      const ValueId from = node.inputs[i];
      if (output < 0 || !std::ranges::binary_search(spent, from)) continue;
      if (!elementwise && Reads(node, from, kElementsOnly) > 1) continue;
      const Value& source = graph_.values[from];
      const bool replaced = source.persistable && source.name == graph_.values[node.outputs[output]].name;
      donations.push_back({from, node.outputs[output], !elementwise && source.unwritten && replaced});
    }
    return donations;
  }

  // A value can be moved, not copied, if it dies here and the node reads it once.
  static Handover HandOver(int64_t reads, const std::vector<ValueId>& dying, ValueId from, ValueId to) {
    return {from, to, reads == 1 && std::ranges::binary_search(dying, from)};
  }

  std::unique_ptr<OpStep> MakeOpStep(const Node& node, const std::vector<ValueId>& dying = {},
                                     const std::vector<ValueId>& spent = {}) {
    std::vector<Handover> updates;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const int output = node.op->inputs()[i].updates;
      if (output < 0) continue;
      const ValueId from = node.inputs[i];
      updates.push_back(HandOver(std::ranges::count(node.inputs, from), dying, from, node.outputs[output]));
    }
    memo_count_ += Context::kMemos;
    return std::make_unique<OpStep>(graph_, node, place_, uses_, std::move(updates), Donations(node, spent),
                                    memo_count_ - Context::kMemos);
  }

  std::unique_ptr<ProductStep> MakeProductStep(const Node& node) {
    if (node.kind == Node::kOp) return std::make_unique<ProductStep>(MakeOpStep(node), nullptr, state_count_++);
    return std::make_unique<ProductStep>(MakeOpStep(node.body[0]), MakeOpStep(node.body[1]), state_count_++);
  }

  std::unique_ptr<KernelStep> MakeKernelStep(const Node& node) {
    if (node.kind == Node::kOp && !IsPlainProduct(node)) return MakeOpStep(node);
    if (node.pending == kNoValue) return MakeProductStep(node);
    return std::make_unique<WaitingProductStep>(node, MakeProductStep(node), epilogue_states_.at(node.pending));
  }

  std::vector<std::unique_ptr<OpStep>> MakeOpSteps(const Node& group) {
    std::vector<std::unique_ptr<OpStep>> members;
    members.reserve(group.body.size());
    for (const Node& member : group.body) members.push_back(MakeOpStep(member));
    return members;
  }

  static std::function<bool(ValueId)> Outside(const std::vector<ValueId>& sorted) {
    return [&sorted](ValueId value) { return !std::ranges::binary_search(sorted, value); };
  }

  // Takes the values that the step releases itself off the two lists.
  std::unique_ptr<Step> MakeChainStep(const Node& node, std::vector<ValueId>& dying, std::vector<ValueId>& spent) {
    auto step = std::make_unique<ChainStep>(MakeOpSteps(node), state_count_++, Outside(spent), Outside(dying));
    for (const ValueId value : step->inner()) {
      std::erase(dying, value);
      std::erase(spent, value);
    }
    return step;
  }

  std::unique_ptr<Step> MakeEpilogueStep(const Node& node, const std::vector<ValueId>& dying,
                                         const std::vector<ValueId>& spent) {
    const Node& work = node.body[0];
    const auto make_chain = [&](const Node& group) {
      return std::make_unique<ChainStep>(MakeOpSteps(group), state_count_++, Outside(spent), Outside(dying));
    };
    const bool chained = work.kind == Node::kChain;
    const bool mapping = dynamic_cast<const Mapping*>(work.op.get()) != nullptr;
    std::unique_ptr<Step> plain = chained ? std::unique_ptr<Step>(make_chain(work)) : MakeOpStep(work, dying, spent);
    std::unique_ptr<ChainStep> chain = mapping ? nullptr : make_chain(chained ? work : node);
    epilogue_states_[node.pending] = state_count_;
    return std::make_unique<EpilogueStep>(node, std::move(plain), std::move(chain), state_count_++);
  }

  // For a node whose body is steps of their own.
  std::unique_ptr<Step> MakeGroupStep(const Node& node, const std::vector<ValueId>& dying) {
    std::vector<ValueId> results;
    ForEachResult(node, [&](ValueId value) { results.push_back(value); });
    std::erase_if(results, std::not_fn(Outside(dying)));
    Steps body = Lower(node.body, {}, results);
    if (node.kind == Node::kHoisted) return std::make_unique<HoistedStep>(MakeOpStep(node), std::move(body));
    return std::make_unique<FoldedStep>(node, std::move(body), std::move(results), state_count_++);
  }

  // For a product after the ops, if any, that put its left operand together.
  std::unique_ptr<Step> MakeAssembledStep(const Node& node) {
    if (node.body.size() == 1) return MakeProductStep(node.body[0]);
    std::vector<std::unique_ptr<OpStep>> assembly;
    for (size_t i = 0; i + 1 < node.body.size(); ++i) assembly.push_back(MakeOpStep(node.body[i]));
    std::unique_ptr<ProductStep> product = MakeProductStep(node.body.back());
    return std::make_unique<AssembledProductStep>(std::move(assembly), std::move(product), state_count_++);
  }

  std::unique_ptr<Step> MakeProductAheadStep(const Node& node) {
    std::unique_ptr<OpStep> junction = node.body.size() > 1 ? MakeOpStep(node.body[0]) : nullptr;
    std::unique_ptr<ProductStep> product = MakeProductStep(node.body.back());
    std::unique_ptr<Step> plain = MakeAssembledStep(node);
    return std::make_unique<ProductAheadStep>(node, std::move(junction), std::move(product), std::move(plain),
                                              state_count_++);
  }

  // `whole` is the node at which the `dying` values die: the loop, or a group of loops.
  std::unique_ptr<LoopStep> MakeLoopStep(const Node& loop, const Node& whole, const std::vector<ValueId>& dying) {
    std::vector<Handover> entries;
    std::vector<ValueId> currents;
    std::vector<ValueId> nexts;
    std::unordered_map<ValueId, int> reads;
    ForEachUse(whole, [&](ValueId value) { ++reads[value]; });
    for (const Carried& carried : loop.carried) {
      entries.push_back(HandOver(reads[carried.initial], dying, carried.initial, carried.current));
      currents.push_back(carried.current);
      nexts.push_back(carried.next);
    }
    for (const ValueId value : currents) varies_[value] = true;
    for (const Node& node : loop.body) ForEachResult(node, [&](ValueId value) { varies_[value] = true; });
    ++depth_;
    Steps body = Lower(loop.body, currents, nexts);
    auto turns = std::make_unique<Replay>(loop, std::move(body), varies_, state_count_++);
    replays_.push_back(turns.get());
    std::vector<const Replay*> all;
    if (--depth_ == 0) all.swap(replays_);
    return std::make_unique<LoopStep>(MakeOpStep(loop), std::move(entries), std::move(turns), std::move(all),
                                      state_count_++);
  }

  std::unique_ptr<Step> MakeStep(const Node& node, const std::vector<ValueId>& dying,
                                 const std::vector<ValueId>& spent) {
    if (node.kind == Node::kOp && !IsPlainProduct(node)) return MakeOpStep(node, dying, spent);
    if (node.kind == Node::kControlFlow) return MakeLoopStep(node, node, dying);
    if (node.kind == Node::kAttention) return std::make_unique<AttentionStep>(MakeOpSteps(node));
    if (node.kind == Node::kImageNetwork) {
      return std::make_unique<ImageNetworkStep>(node, MakeOpSteps(node), state_count_++, Outside(spent),
                                                Outside(dying));
    }
    if (node.kind == Node::kLoopsSideBySide) {
      std::vector<std::unique_ptr<LoopStep>> loops;
      loops.reserve(node.body.size());
      for (const Node& loop : node.body) loops.push_back(MakeLoopStep(loop, node, dying));
      return std::make_unique<LoopsSideBySideStep>(std::move(loops), state_count_++);
    }
    if (node.kind == Node::kDeferredProduct) {
      return std::make_unique<DeferredProductStep>(node, MakeOpStep(node.body[0]), MakeOpStep(node.body[1], dying));
    }
    if (node.kind == Node::kPartialProduct) {
      return std::make_unique<PartialProductStep>(MakeOpStep(node.body[0]), MakeOpStep(node.body[1]), uses_,
                                                  state_count_++);
    }
    if (node.kind == Node::kWeightedSum) {
      return std::make_unique<WeightedSumStep>(MakeOpStep(node.body[0]), MakeOpStep(node.body[1]), state_count_++);
    }
    if (node.kind == Node::kAssembledProduct) return MakeAssembledStep(node);
    if (node.kind == Node::kProductAhead) return MakeProductAheadStep(node);
    if (node.kind == Node::kEpilogue) return MakeEpilogueStep(node, dying, spent);
    if (node.kind == Node::kHoisted || node.kind == Node::kFolded) return MakeGroupStep(node, dying);
    if (node.kind == Node::kLabelSlope) {
      std::vector<std::unique_ptr<OpStep>> members = MakeOpSteps(node);
      members.back() = MakeOpStep(node.body.back(), dying, spent);
      return std::make_unique<LabelSlopeStep>(std::move(members));
    }
    if (node.kind != Node::kSideBySide) return MakeKernelStep(node);
    std::vector<std::unique_ptr<KernelStep>> parts;
    parts.reserve(node.body.size());
    for (const Node& part : node.body) parts.push_back(MakeKernelStep(part));
    return std::make_unique<SideBySideStep>(std::move(parts), state_count_++);
  }

  const Graph& graph_;
  const Place place_;
  const std::vector<int> uses_;
  Owners owners_;
  Owners element_owners_;
  std::vector<bool> varies_;  // Whether each value belongs to a turn of some loop.
  int depth_ = 0;
  std::vector<const Replay*> replays_;  // Of the outermost loop that is being lowered, and those inside it.
  std::unordered_map<ValueId, size_t> epilogue_states_;  // By pending value.
  size_t memo_count_ = 0;
  size_t state_count_ = 0;
};

}  // namespace

Lowered Lower(const Graph& graph, const Place& place) {
  std::vector<ValueId> results = graph.fetches;
  results.insert(results.end(), graph.to_scope.begin(), graph.to_scope.end());
  Lowering lowering(graph, place);
  return {lowering.Lower(graph.nodes, graph.from_scope, results), lowering.memo_count(), lowering.state_count()};
}

}  // namespace oarlock
