#include "paddle/autodiff/gradients.h"

#include <numeric>

#include "paddle/autodiff/activity.h"
#include "paddle/autodiff/writer.h"
#include "paddle/program/registry.h"

namespace oarlock {
namespace {

// The gradient of each value so far, as the terms of a sum.
class Ledger {
 public:
  Ledger(const Graph& graph, const GradientRequest& request, const Activity& activity, Writer& writer)
      : graph_(graph), request_(request), activity_(activity), writer_(writer), terms_(graph.values.size()) {}

  bool Has(ValueId value) const { return !terms_[value].empty(); }
  bool IsArray(ValueId value) const { return graph_.values[value].var->GetType() == DType::LOD_TENSOR_ARRAY; }

  void Add(ValueId value, Ref term) {
    if (term && activity_.Differentiable(value)) terms_[value].push_back(term);
  }

  // What comes out of a loop or branch may be nothing: no turn may have added to it.
  Ref MayBeNothing(Ref ref) { return uncertain_.insert(ref.id), ref; }

  Ref Total(ValueId value) {
    Refs& terms = terms_[value];
    if (terms.size() > 1) {
      if (std::ranges::all_of(terms, [&](Ref term) { return IsTensor(term); })) {
        terms = {writer_.Call("sum", {{"X", terms}})};
      } else {
        const bool uncertain = std::ranges::all_of(terms, [&](Ref term) { return uncertain_.contains(term.id); });
        Ref total = terms[0];
        for (size_t i = 1; i < terms.size(); ++i) total = writer_.Call("accumulate", {{"X", total}, {"Y", terms[i]}});
        terms = {total};
        if (uncertain) MayBeNothing(terms[0]);
      }
    }
    return terms.empty() ? Ref() : terms[0];
  }

  Ref Take(ValueId value) {
    const Ref total = Total(value);
    terms_[value].clear();
    return total;
  }

  // The whole gradient, once nothing more can be added to it.
  Ref Final(ValueId value, bool may_be_sparse) {
    Ref total = Total(value);
    if (IsArray(value) || !settled_.insert(value).second) return total;
    const auto limits = request_.clipped.find(graph_.values[value].name);
    const bool clipped = limits != request_.clipped.end();
    const bool sparse = may_be_sparse && !clipped && writer_.Declared(total).IsType<SelectedRows>();
    if (sparse ? uncertain_.contains(total.id) : !IsTensor(total)) {
      total = writer_.Call("densify", {{"X", total}, {"Like", writer_.Forward(value)}}, {{"sparse", sparse}});
    }
    if (clipped)
      total = writer_.Call("clip", {{"X", total}}, {{"min", limits->second.first}, {"max", limits->second.second}});
    return terms_[value][0] = total;
  }

 private:
  bool IsTensor(Ref ref) const { return writer_.Declared(ref).IsType<Tensor>() && !uncertain_.contains(ref.id); }

  const Graph& graph_;
  const GradientRequest& request_;
  const Activity& activity_;
  Writer& writer_;
  std::vector<Refs> terms_;
  std::set<int> uncertain_;
  std::set<ValueId> settled_;
};

// One op's view of the backward pass.
class OpBackward final : public Backward {
 public:
  OpBackward(const Graph& graph, const Node& node, const Activity& activity, Writer& writer, Ledger& ledger)
      : node_(node),
        activity_(activity),
        writer_(writer),
        ledger_(ledger),
        ids_(node.inputs.size() + node.outputs.size()) {
    for (const auto* operands : {&node.inputs, &node.outputs}) {
      for (const ValueId value : *operands) {
        const VarDesc* var = value == kNoValue ? nullptr : graph.values[value].var;
        declared_.push_back(var != nullptr ? Placeholder(*var) : Variable());
      }
    }
    std::iota(ids_.begin(), ids_.end(), 0);
    resources_.values = declared_.data();
  }

  const Op& op() const override { return *node_.op; }
  const Context& shapes() const override { return shapes_; }
  const Variable& Declared(Ref ref) const override { return writer_.Declared(ref); }

  Attrs attrs() const override {
    Attrs all;
    for (const Schema::Attr& attr : op().info().schema().attrs) {
      if (node_.desc->HasAttr(attr.name)) all[attr.name] = node_.desc->GetAttr(attr.name);
    }
    return all;
  }

  Ref operator[](Input input) override { return input ? writer_.Forward(node_.inputs[input.first]) : Ref(); }
  Ref operator[](Output output) override {
    writer_.NameOutput(node_, output.first);
    return writer_.Forward(node_.outputs[output.first]);
  }

  bool Has(Output output) const override { return ledger_.Has(node_.outputs[output.first]); }
  Ref Grad(Output output) override {
    return Has(output) ? ledger_.Final(node_.outputs[output.first], false) : Zeros((*this)[output]);
  }
  bool Wants(Input input) const override { return input && activity_.Differentiable(node_.inputs[input.first]); }
  Ref Take(Input input) override { return ledger_.Take(node_.inputs[input.first]); }

  void Set(Input input, Ref gradient) override {
    if (input) ledger_.Add(node_.inputs[input.first], gradient);
  }

  Refs Emit(const std::string& type, const Arguments& arguments, const Attrs& attrs, const Results& results) override {
    return writer_.Emit(type, arguments, attrs, results);
  }

 private:
  const Node& node_;
  const Activity& activity_;
  Writer& writer_;
  Ledger& ledger_;
  std::vector<Variable> declared_;
  std::vector<ValueId> ids_;
  Context::Resources resources_{};
  Context shapes_{*node_.op, resources_, ids_.data(), ids_.data() + node_.inputs.size()};
};

class Differentiation {
 public:
  Differentiation(ProgramDesc& program, const GradientRequest& request)
      : request_(request),
        root_(*program.MutableBlock(request.block)),
        graph_(NumberValues(program, {.block = request.block, .fetches = request.targets})),
        activity_(graph_, request),
        writer_(graph_, root_),
        ledger_(graph_, request, activity_, writer_) {}

  std::map<std::string, std::string> Run() {
    OARLOCK_CHECK(request_.target_gradients.size() == request_.targets.size(), "each target needs one gradient");
    for (size_t i = 0; i < request_.targets.size(); ++i) Seed(graph_.fetches[i], request_.target_gradients[i]);
    Differentiate(graph_.nodes);
    std::map<std::string, std::string> names = Publish();
    writer_.Finish();
    return names;
  }

 private:
  void Seed(ValueId target, const std::string& gradient) {
    OARLOCK_CHECK(graph_.values[target].var != nullptr, "the program has no variable ", graph_.values[target].name);
    const Ref value = writer_.Forward(target);
    ledger_.Add(target, gradient.empty()
                            ? writer_.Call("fill_any_like", {{"X", value}}, {{"value", 1.0F}})
                            : writer_.Call("reshape_like", {{"X", writer_.Named(gradient)}, {"Like", value}}));
  }

  void Differentiate(const std::vector<Node>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      bool reached = false;
      ForEachResult(*node, [&](ValueId value) { reached |= ledger_.Has(value) && activity_.Useful(value); });
      if (reached) node->kind == Node::kControlFlow ? DifferentiateLoop(*node) : DifferentiateOp(*node);
    }
  }

  void DifferentiateOp(const Node& node) {
    bool wanted = false;
    bool needed = false;
    const auto note = [&](ValueId value) {
      wanted |= activity_.Differentiable(value);
      needed |= activity_.Varied(value);
    };
    ForEachUse(node, note, kElementsOnly);
    if (!wanted || node.op->Has(kFlat)) return;
    OpBackward backward(graph_, node, activity_, writer_, ledger_);
    try {
      node.op->Gradient(backward);
    } catch (const EnforceNotMet& error) {
      // An op without a gradient does no harm where no source lies behind it.
      if (needed || error.code() != ErrorCode::kUnimplemented) node.op->Blame(error, &backward.shapes());
    }
  }

  // The backward loop carries the gradients of what the loop carried, and of what it read from outside.
  void DifferentiateLoop(const Node& loop) {
    std::vector<Carried> carried;
    std::vector<Ref> states;
    const auto carry = [&](const Carried& each, Ref gradient) {
      carried.push_back(each);
      writer_.Assign(states.emplace_back(writer_.NewState()), gradient);
    };
    for (const Carried& each : loop.carried) {
      if (activity_.Useful(each.current)) carry(each, ledger_.Total(each.final));
    }
    for (const ValueId value : ReadFromOutside(loop)) carry({value, value, value, value}, ledger_.Take(value));

    const auto read = [&](Ref state) { return ledger_.MayBeNothing(writer_.Call("assign_if_any", {{"X", state}})); };
    writer_.BeginLoop(loop);
    for (size_t i = 0; i < states.size(); ++i) ledger_.Add(carried[i].next, read(states[i]));
    Differentiate(loop.body);
    for (size_t i = 0; i < states.size(); ++i) writer_.Assign(states[i], ledger_.Take(carried[i].current));
    writer_.EndLoop(loop);
    for (size_t i = 0; i < states.size(); ++i) ledger_.Add(carried[i].initial, read(states[i]));
  }

  std::set<ValueId> ReadFromOutside(const Node& loop) const {
    std::set<ValueId> values;
    for (const Node& node : loop.body) {
      ForEachUse(
          node,
          [&](ValueId value) {
            if (activity_.Differentiable(value)) values.insert(value);
          },
          kElementsOnly);
    }
    EraseMadeIn(loop, values);
    return values;
  }

  static void EraseMadeIn(const Node& node, std::set<ValueId>& values) {
    ForEachResult(node, [&](ValueId value) { values.erase(value); });
    for (const Carried& each : node.carried) values.erase(each.current);
    for (const Node& inner : node.body) EraseMadeIn(inner, values);
  }

  std::map<std::string, std::string> Publish() {
    // A variable's first value is the one that it has in the scope or the feed, or else the first that an op writes.
    std::map<std::string, ValueId> firsts;
    for (const Node& node : graph_.nodes) {
      ForEachResult(node, [&](ValueId value) { firsts.emplace(graph_.values[value].name, value); });
    }
    std::set<ValueId> read;
    for (const Node& node : graph_.nodes) read.insert(node.inputs.begin(), node.inputs.end());
    for (const ValueId value : graph_.from_scope) {
      const Value& each = graph_.values[value];
      if (root_.FindVarRecursive(each.name) != each.var) continue;
      if (each.persistable || read.contains(value) || !firsts.contains(each.name)) firsts[each.name] = value;
    }

    std::map<std::string, std::string> names;
    const auto publish = [&](const std::string& name) {
      const auto first = firsts.find(name);
      if (first == firsts.end() || names.contains(name) || !ledger_.Has(first->second) ||
          ledger_.IsArray(first->second))
        return;
      names[name] = writer_.Publish(ledger_.Final(first->second, request_.allow_sparse), name + "@GRAD");
    };
    for (const std::string& name : request_.sources) publish(name);
    std::map<std::string, std::string> of_sources = names;
    for (const auto& [name, value] : firsts) publish(name);
    return of_sources;
  }

  const GradientRequest& request_;
  BlockDesc& root_;
  const Graph graph_;
  const Activity activity_;
  Writer writer_;
  Ledger ledger_;
};

}  // namespace

std::map<std::string, std::string> AppendGradients(ProgramDesc& program, const GradientRequest& request) {
  // A trial on a copy, so that an error leaves the program as it was.
  ProgramDesc trial(program);
  Differentiation(trial, request).Run();
  return Differentiation(program, request).Run();
}

}  // namespace oarlock
