// A block in which every write makes a new value: what lowering and the passes work on.
#pragma once

#include "paddle/program/context.h"
#include "paddle/program/descs.h"

namespace oarlock {

// What a caller wants of a block.
struct Request {
  int block = 0;
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  bool keep_temporaries = false;    // The block's own variables go to the scope too.
  bool run_feed_fetch_ops = false;  // Otherwise they are skipped.
  bool fetches_may_be_empty = false;
};

struct Value {
  std::string name;  // Of its variable.
  bool persistable = false;
  bool unwritten = false;  // No op has written the variable yet.
  VarDesc* var = nullptr;  // Valid only while the program is. Null for an output that the program leaves out.
};

// A variable that a sub-block writes and that lives outside it.
struct Carried {
  ValueId initial;  // Before the op; kNoValue if there is none.
  ValueId current;  // As a turn starts.
  ValueId next;     // As a turn ends.
  ValueId final;    // After the op.
};

struct Node {
  enum Kind : uint8_t {
    kOp,
    kControlFlow,       // `body` is the sub-block, and may use any value made before the node.
    kProductSum,        // `body` is a Product, then the addition that alone uses it.
    kSideBySide,        // `body` is nodes that do not depend on each other.
    kLoopsSideBySide,   // Likewise, for loops.
    kChain,             // `body` is elementwise ops that run as one.
    kPartialProduct,    // `body` is a Product, then the Cut that alone uses it, some of whose parts are not used.
    kAssembledProduct,  // `body` is a Repetition, a Junction or both, then the product that alone uses them.
    kWeightedSum,       // `body` is a multiplication, then the Summation that alone uses it.
    kDeferredProduct,   // `body` is a Product, then the addition of it to a total that the loop around it carries.
    kImageNetwork,      // `body` is convolutions and the ops between them.
    kAttention,         // `body` is two Products, the softmax between them, and the ops that arrange their operands.
    kHoisted,           // `body` runs if the loop whose op this has would have a first turn, given these inputs.
    kFolded,            // `body` reads nothing but fixed weights.
    kLabelSlope,        // `body` is the four ops that give a softmax's gradient from one-hot rows.
    kProductAhead,      // `body` is a Junction or nothing, then a product. `part` is an entry of the array `source`.
    kEpilogue,          // `body` is the one node that reads `source`, which a product with the same `pending` makes.
  };

  Kind kind = kOp;
  std::shared_ptr<const Op> op;  // For the first two kinds, and kHoisted.
  const OpDesc* desc = nullptr;  // Valid only while the program is.
  std::vector<ValueId> inputs;   // One for each operand. Only an updated output's previous value can be kNoValue.
  std::vector<ValueId> outputs;
  std::vector<Node> body;
  std::vector<Carried> carried;
  std::vector<ValueId> constants;  // Of an image network: the inputs that seldom change from run to run.
  bool replays = false;            // A loop that may skip its shape functions while shapes repeat.
  ValueId pending = kNoValue;      // Where a product's factors or results wait.
  ValueId total = kNoValue;        // Of a deferred product, as the loop leaves it.
  ValueId source = kNoValue, part = kNoValue;
};

enum Uses : bool { kElementsOnly, kShapesToo };

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> feeds;  // In the order of the request; kNoValue for one that nothing needs.
  std::vector<ValueId> fetches;
  std::vector<ValueId> from_scope;
  std::vector<ValueId> to_scope;
  bool fetches_may_be_empty = false;

  // How often each value is used, by nodes or as a result.
  std::vector<int> CountUses(Uses kind = kElementsOnly) const;
};

// Verifies the block and those under it, binds their ops, and numbers their values.
Graph NumberValues(const ProgramDesc& program, const Request& request);

// Calls visit(value) for each value that the node, or a node inside it, reads.
template <typename Visit>
void ForEachUse(const Node& node, const Visit& visit, Uses uses = kShapesToo) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue && (uses == kShapesToo || !node.op->inputs()[i].shape_only)) visit(node.inputs[i]);
  }
  for (const Node& inner : node.body) ForEachUse(inner, visit, uses);
  for (const Carried& carried : node.carried) {
    if (carried.initial != kNoValue) visit(carried.initial);
    visit(carried.next);
  }
}

// Calls visit(value) for each value that the node makes in the list that holds it.
template <typename Visit>
void ForEachResult(const Node& node, const Visit& visit) {
  for (const ValueId value : node.outputs) visit(value);
  for (const Carried& carried : node.carried) visit(carried.final);
  if (node.kind == Node::kControlFlow) return;
  for (const Node& part : node.body) ForEachResult(part, visit);
}

}  // namespace oarlock
