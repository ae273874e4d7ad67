#include <unordered_set>

#include "paddle/plan/passes/passes.h"
#include "paddle/plan/passes/rewriting.h"
#include "paddle/program/image_op.h"
#include "paddle/program/op_kinds.h"

namespace oarlock {
namespace {

using Form = ImageOp::Form;

// A network runs where its last member stood. It stays open until some other node needs one of its results.
// Declarations only suggest what can join: the step checks the real shapes.
class Networks {
 public:
  explicit Networks(Graph& graph) : graph_(graph), weights_(FixedWeights(graph)) {
    nodes_.reserve(graph.nodes.size());
    for (Node& node : graph.nodes) Visit(node);
    Close();
    graph.nodes = std::move(nodes_);
  }

 private:
  // Empty unless it is a float32 tensor.
  std::vector<int64_t> Declared(ValueId value) const {
    const VarDesc* var = graph_.values[value].var;
    const bool floats = var != nullptr && var->GetType() == DType::LOD_TENSOR && var->GetDataType() == DType::FP32;
    return floats ? var->GetShape() : std::vector<int64_t>();
  }

  bool IsImage(ValueId value) const { return Declared(value).size() == 4; }
  bool IsConstant(ValueId value) const { return weights_.contains(value) || literals_.contains(value); }

  bool ConvolutionJoins(const Node& node, const Form& form) const {
    const std::vector<int64_t> filter = Declared(node.inputs[1]);
    if (!weights_.contains(node.inputs[1]) || filter.size() != 4 || !IsConstant(node.inputs.back())) return false;
    if (form.groups == 1) return true;
    const bool depthwise = filter[1] == 1 && filter[0] == form.groups;
    return form.kind == Form::kConvolution && (depthwise || filter[0] / form.groups % 8 == 0);
  }

  bool ElementwiseJoins(const Node& node, const Expression& expression) const {
    const int64_t channels = Declared(node.outputs[0])[1];
    if (expression.formulas()[0].code() == Code::kInput) return false;
    // Most lanes would be padding.
    const auto costly = [](const Expression::Step& step) { return step.code >= Code::kFirstCostly; };
    if (channels >= 0 && channels < 4 && std::ranges::any_of(expression.steps(), costly)) return false;
    return std::ranges::all_of(node.inputs, [&](ValueId value) {
      const std::vector<int64_t> dims = Declared(value);
      if (!IsConstant(value)) return dims.size() == 4 && Agree(dims[1], channels);
      const int64_t count = Extent(paddle::framework::make_ddim(dims));
      return count == 1 || (count == channels && std::ranges::count(dims, count) == 1);
    });
  }

  bool Joins(const Node& node) const {
    if (node.kind != Node::kOp || node.op->Has(kView) || node.outputs.size() != 1 || !IsImage(node.outputs[0])) {
      return false;
    }
    const auto inside = [&](ValueId value) { return made_.contains(value); };
    if (const auto* elementwise = dynamic_cast<const Elementwise*>(node.op.get())) {
      return std::ranges::any_of(node.inputs, inside) && ElementwiseJoins(node, elementwise->expression());
    }
    const auto* op = dynamic_cast<const ImageOp*>(node.op.get());
    const Form form = op != nullptr ? op->ImageForm() : Form();
    if (form.kind == Form::kNone) return false;
    if (form.kind == Form::kJoin) return std::ranges::any_of(node.inputs, inside);
    const std::span others(node.inputs.begin() + 1, node.inputs.end());
    if (std::ranges::any_of(others, inside)) return false;
    // Only a convolution repays a change of layout.
    if (form.kind == Form::kConvolution) return ConvolutionJoins(node, form);
    if (!inside(node.inputs[0])) return false;
    if (form.kind == Form::kTransposed) return ConvolutionJoins(node, form);
    return form.kind != Form::kFormula || std::ranges::all_of(others, [&](ValueId value) { return IsConstant(value); });
  }

  void Visit(Node& node) {
    if (Joins(node)) {
      made_.insert(node.outputs[0]);
      open_.push_back(std::move(node));
      return;
    }
    const bool plain = node.kind == Node::kOp && !node.op->Has(kStateful);
    bool closes = !plain;
    ForEachUse(node, [&](ValueId value) { closes |= made_.contains(value); });
    if (closes) Close();
    if (plain && node.outputs.size() == 1) {
      if (node.inputs.empty() && !node.op->Has(kRandom)) literals_.insert(node.outputs[0]);
      for (auto* set : {&weights_, &literals_}) {
        const auto known = [&](ValueId value) { return set->contains(value); };
        if (node.op->Has(kView) && node.inputs.size() == 1 && known(node.inputs[0])) set->insert(node.outputs[0]);
      }
    }
    nodes_.push_back(std::move(node));
  }

  void Close() {
    if (open_.empty()) return;
    Node& network = nodes_.emplace_back(Node{.kind = Node::kImageNetwork});
    network.body.swap(open_);
    for (const Node& member : network.body) {
      std::ranges::copy_if(member.inputs, std::back_inserter(network.constants),
                           [&](ValueId value) { return IsConstant(value); });
    }
    made_.clear();
  }

  const Graph& graph_;
  std::unordered_set<ValueId> weights_;   // Variables of the scope that the program never writes, and views of them.
  std::unordered_set<ValueId> literals_;  // Made from attributes alone.
  std::vector<Node> nodes_, open_;
  std::unordered_set<ValueId> made_;  // By the open network.
};

}  // namespace

void FormImageNetworks(Graph& graph) { const Networks done(graph); }

}  // namespace oarlock
