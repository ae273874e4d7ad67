#include "paddle/program/foreign_ops.h"

#include <numeric>

#include "paddle/core/shape.h"
#include "paddle/program/cursor.h"
#include "paddle/program/verifier.h"

namespace oarlock {
namespace {

// Writes what stands in for one op, in its place.
class Rewriter : public Cursor {
 public:
  Rewriter(BlockDesc& block, size_t position, const OpDesc& op) : Cursor(block, position), op_(op) {}

  Names All(const char* slot) const { return op_.Input(slot); }
  Names Results(const char* slot) const { return op_.Output(slot); }

  std::string One(const char* slot) const {
    OARLOCK_CHECK(All(slot).size() == 1, "the slot ", slot, " takes one variable, not ", All(slot));
    return All(slot)[0];
  }

  std::vector<int64_t> DeclaredShape(const std::string& name) const { return DeclarationFor(op_, name).GetShape(); }

  template <typename T>
  T Attr(const char* name, const T& fallback) const {
    return op_.HasAttr(name) ? op_.GetAttr(name).As<T>() : fallback;
  }

  // The op's own attributes, under `changes`.
  Attrs With(Attrs changes = {}) const {
    for (const std::string& name : op_.AttrNames()) changes.emplace(name, op_.GetAttr(name));
    return changes;
  }

  std::string Unary(const std::string& type, const std::string& x, const Attrs& attrs = {}) {
    return Call(type, {{"X", {x}}}, attrs);
  }
  std::string Binary(const std::string& type, const std::string& x, const std::string& y, const Attrs& attrs = {}) {
    return Call(type, {{"X", {x}}, {"Y", {y}}}, attrs);
  }
  void Give(const std::string& value, const char* slot = "Out") {
    if (!Results(slot).empty()) Add("assign", {{"X", {value}}}, {{"Out", Results(slot)}});
  }
  // The same op under another name.
  void Rename(const char* type) { Add(type, op_.Inputs(), op_.Outputs(), With()); }

 private:
  const OpDesc& op_;
};

using Names = Cursor::Names;

void Remove(Rewriter& /*r*/) {}
void PassOn(Rewriter& r) { r.Give(r.One("X")); }

void ChainOfProducts(Rewriter& r) {
  const Names factors = r.All("X");
  OARLOCK_CHECK(!factors.empty(), "the slot X is empty");
  std::string product = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) product = r.Binary("matmul_v2", product, factors[i]);
  r.Give(product);
}

void Diagonal(Rewriter& r) {
  const Cursor::Attrs offset{{"offset", r.Attr("offset", 0)}};
  const std::string x = r.One("X");
  if (r.DeclaredShape(x).size() == 2) return r.Give(r.Call("diagonal", {{"Input", {x}}}, offset));
  const auto embedded = [&](const std::string& vector) {
    return r.Call("diag_embed", {{"Input", {r.Unary("reshape2", vector, {{"shape", std::vector{-1}}})}}}, offset);
  };
  const float padding = r.Attr("padding_value", 0.0F);
  if (padding == 0) return r.Give(embedded(x));
  const std::string matrix = embedded(x);
  const std::string mask =
      r.Unary("cast", embedded(r.Unary("fill_any_like", x, {{"value", 1.0F}})), {{"out_dtype", int{DType::BOOL}}});
  r.Give(r.Call(
      "where",
      {{"Condition", {mask}}, {"X", {matrix}}, {"Y", {r.Unary("fill_any_like", matrix, {{"value", padding}})}}}));
}

void KthValue(Rewriter& r) {
  const int k = r.Attr("k", 1);
  const int axis = r.Attr("axis", -1);
  const std::string least = r.NewVariable();
  const std::string positions = r.NewVariable();
  r.Add("top_k_v2", {{"X", {r.One("X")}}}, {{"Out", {least}}, {"Indices", {positions}}},
        {{"k", k}, {"axis", axis}, {"largest", false}});
  for (const auto& [list, slot] : {std::pair(least, "Out"), std::pair(positions, "Indices")}) {
    const std::string last =
        r.Call("slice", {{"Input", {list}}},
               {{"axes", std::vector{axis}}, {"starts", std::vector{k - 1}}, {"ends", std::vector{k}}});
    r.Give(r.Attr("keepdim", false) ? last : r.Unary("squeeze2", last, {{"axes", std::vector{axis}}}), slot);
  }
}

void IndexAdd(Rewriter& r) {
  const int rank = static_cast<int>(r.DeclaredShape(r.One("X")).size());
  std::vector<int> swap(rank);
  std::iota(swap.begin(), swap.end(), 0);
  const int axis = CheckedAxis(r.Attr("axis", 0), rank);
  std::swap(swap[0], swap[axis]);
  const auto swapped = [&](const std::string& x) { return r.Unary("transpose2", x, {{"axis", swap}}); };
  const std::string index = r.Unary("reshape2", r.One("Index"), {{"shape", std::vector{-1, 1}}});
  r.Give(
      swapped(r.Call("scatter_nd_add",
                     {{"X", {swapped(r.One("X"))}}, {"Index", {index}}, {"Updates", {swapped(r.One("AddValue"))}}})));
}

void FusedRecurrence(Rewriter& r, bool is_lstm) {
  Cursor::Slots outputs{{"Hidden", r.Results("Hidden")}};
  if (is_lstm) outputs["Cell"] = r.Results("Cell");
  const std::string input = r.Binary("mul", r.One("X"), r.One("WeightX"));
  r.Add(is_lstm ? "lstm" : "gru",
        {{"Input", {input}},
         {"Weight", r.All("WeightH")},
         {"Bias", r.All("Bias")},
         {"H0", r.All("H0")},
         {"C0", r.All("C0")}},
        outputs, r.With());
}

void FusedSequenceConv(Rewriter& r) {
  const std::string product = r.Call("sequence_conv", {{"X", r.All("X")}, {"Filter", r.All("Filter")}}, r.With());
  r.Give(r.Unary("relu", r.Binary("elementwise_add", product, r.One("Bias"))));
}

void FusedPools(Rewriter& r) {
  Names pooled;
  for (const std::string& x : r.All("X"))
    pooled.push_back(r.Unary("sequence_pool", x, {{"pooltype", r.Attr<std::string>("pooltype", "SUM")}}));
  r.Give(r.Call("concat", {{"X", pooled}}, {{"axis", r.Attr("axis", 1)}}));
}

void FusedLayers(Rewriter& r) {
  const Names weights = r.All("W");
  const Names biases = r.All("Bias");
  OARLOCK_CHECK(weights.size() == biases.size(), "there must be a Bias for each W");
  std::string x = r.One("X");
  for (size_t i = 0; i < weights.size(); ++i)
    x = r.Unary("relu", r.Binary("elementwise_add", r.Binary("mul", x, weights[i]), biases[i]));
  r.Give(x);
}

void FusedEmbeddingSum(Rewriter& r) {
  OARLOCK_CHECK(r.Attr<std::string>("combiner", "sum") == "sum", "combiner must be 'sum'");
  const std::string rows = r.Call("lookup_table", {{"W", r.All("W")}, {"Ids", r.All("Ids")}}, r.With());
  r.Give(r.Unary("flatten2", r.Unary("sequence_pool", rows, {{"pooltype", std::string("SUM")}}), {{"axis", 1}}));
}

// Binary(X, Unary(Y)) or Unary(Binary(X, Y)), the outer function named first.
void FusedFunctions(Rewriter& r) {
  const auto functions = r.Attr<Names>("functor_list", {});
  OARLOCK_CHECK(functions.size() == 2, "functor_list must name two functions");
  const bool binary_outside = functions[0].starts_with("elementwise_");
  const auto unary = [&](const std::string& x) {
    return r.Unary(functions[binary_outside ? 1 : 0], x, {{"scale", r.Attr("scale", 0.0F)}});
  };
  const auto binary = [&](const std::string& y) {
    return r.Binary(functions[binary_outside ? 0 : 1], r.One("X"), y, {{"axis", r.Attr("axis", -1)}});
  };
  const std::string inner = binary_outside ? unary(r.One("Y")) : binary(r.One("Y"));
  r.Give(inner, "IntermediateOut");
  r.Give(binary_outside ? binary(inner) : unary(inner));
}

void ActivatedBatchNorm(Rewriter& r) {
  Cursor::Slots inputs;
  for (const char* slot : {"X", "Scale", "Bias", "Mean", "Variance", "MomentumTensor"}) inputs[slot] = r.All(slot);
  const std::string normalized = r.NewVariable();
  Cursor::Slots outputs{{"Y", {normalized}}};
  for (const char* slot : {"MeanOut", "VarianceOut", "SavedMean", "SavedVariance"}) outputs[slot] = r.Results(slot);
  r.Add("batch_norm", inputs, outputs, r.With());
  const auto activation = r.Attr<std::string>("activation", "");
  const bool identity = activation.empty() || activation == "identity";
  r.Give(identity ? normalized : r.Unary(activation, normalized, {{"alpha", r.Attr("alpha", 0.1F)}}), "Y");
}

const std::map<std::string_view, void (*)(Rewriter&)>& Rules() {
  static const std::map<std::string_view, void (*)(Rewriter&)> rules{
      // What a reader gave is fed by name.
      {"read", Remove},
      {"create_py_reader", Remove},
      {"create_double_buffer_reader", Remove},

      {"conditional_block_infer", [](Rewriter& r) { r.Rename("conditional_block"); }},
      {"merge_lod_tensor_infer", [](Rewriter& r) { r.Rename("merge_lod_tensor"); }},
      {"empty", [](Rewriter& r) { r.Rename("fill_constant"); }},
      {"depend", PassOn},
      {"memcpy", PassOn},
      {"memcpy_d2h", PassOn},
      {"memcpy_h2d", PassOn},

      {"diag_v2", Diagonal},
      {"index_add", IndexAdd},
      {"kthvalue", KthValue},
      {"multi_dot", ChainOfProducts},
      {"mv", [](Rewriter& r) { r.Give(r.Binary("matmul_v2", r.One("X"), r.One("Vec"))); }},

      {"fused_elemwise_activation", FusedFunctions},
      {"fused_elemwise_add_activation", FusedFunctions},
      {"fused_embedding_seq_pool", FusedEmbeddingSum},
      {"fusion_gru", [](Rewriter& r) { FusedRecurrence(r, false); }},
      {"fusion_lstm", [](Rewriter& r) { FusedRecurrence(r, true); }},
      {"fusion_repeated_fc_relu", FusedLayers},
      {"fusion_seqconv_eltadd_relu", FusedSequenceConv},
      {"fusion_seqpool_concat", FusedPools},
      {"inplace_abn", ActivatedBatchNorm},
  };
  return rules;
}

}  // namespace

void RewriteForeignOps(ProgramDesc& program) {
  for (size_t id = 0; id < program.Size(); ++id) {
    BlockDesc& block = *program.MutableBlock(id);
    for (size_t position = block.OpSize(); position-- > 0;) {
      const auto rule = Rules().find(block.Op(position)->Type());
      if (rule == Rules().end()) continue;
      const std::shared_ptr<OpDesc> op = block.SharedOp(position);
      block.RemoveOp(position, position + 1);
      Rewriter rewriter(block, position, *op);
      try {
        rule->second(rewriter);
      } catch (const EnforceNotMet& error) {
        Fail({op->Type(), ": ", error.what()}, error.code());
      }
    }
  }
}

}  // namespace oarlock
