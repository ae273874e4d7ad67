#include "paddle/program/recurrent_op.h"

#include "paddle/program/cursor.h"

namespace oarlock {
namespace {

using Names = Cursor::Names;

// The body names each step of an input or output as the outer block names the whole.
void Rewrite(BlockDesc& block, size_t position) {
  const std::shared_ptr<OpDesc> op = block.SharedOp(position);
  BlockDesc& body = *block.Program()->MutableBlock(op->GetBlockAttrId("sub_block"));
  const Names sequences = op->Input("inputs");
  const Names initials = op->Input("initial_states");
  const auto befores = op->GetAttr("ex_states").As<Names>();
  const auto afters = op->GetAttr("states").As<Names>();
  OARLOCK_CHECK(body.Parent() == block.ID() && !sequences.empty() && befores.size() == initials.size() &&
                    afters.size() == initials.size(),
                "recurrent: it needs a sub_block of its own, an input, and an initial value for each state");
  OARLOCK_CHECK(!op->HasAttr("reverse") || !op->GetAttr("reverse").As<bool>(), "recurrent: reverse is not supported");
  block.RemoveOp(position, position + 1);

  Cursor outside(block, position);
  Cursor start(body, 0);
  const std::string step = outside.Zero(DType::INT64);
  Names reads = op->Input("parameters");
  Names writes{step};
  std::string length;
  const Cursor::Attrs first{{"axes", std::vector{0}}, {"starts", std::vector{0}}, {"ends", std::vector{1}}};
  for (const std::string& name : sequences) {
    const std::string count = outside.Call("slice", {{"Input", {outside.Call("shape", {{"Input", {name}}})}}}, first);
    const std::string offsets = outside.Call("concat", {{"X", {outside.Zero(DType::INT32), count}}});
    const std::string whole = outside.Call("lod_reset", {{"X", {name}}, {"Y", {offsets}}});
    const std::string table = outside.Call("lod_rank_table", {{"X", {whole}}}, {}, DType::LOD_RANK_TABLE);
    if (length.empty()) length = outside.Call("max_sequence_len", {{"RankTable", {table}}});
    reads.push_back(
        outside.Call("lod_tensor_to_array", {{"X", {whole}}, {"RankTable", {table}}}, {}, DType::LOD_TENSOR_ARRAY));
    const std::string entry = start.Call("read_from_array", {{"X", {reads.back()}}, {"I", {step}}});
    start.Add("squeeze", {{"X", {entry}}}, {{"Out", {body.Var(name)->Name()}}}, {{"axes", std::vector{0}}});
  }
  Names states;
  for (size_t i = 0; i < initials.size(); ++i) {
    states.push_back(outside.Call("assign", {{"X", {initials[i]}}}));
    start.Add("assign", {{"X", {states[i]}}}, {{"Out", {befores[i]}}});
  }
  const std::string more = outside.Call("less_than", {{"X", {step}}, {"Y", {length}}});

  Cursor end(body, body.OpSize());
  std::map<std::string, std::string> arrays;
  for (const std::string& name : op->Output("outputs")) {
    writes.push_back(arrays[name] = outside.NewVariable(DType::LOD_TENSOR_ARRAY));
    end.Add("write_to_array", {{"X", {name}}, {"I", {step}}}, {{"Out", {arrays[name]}}});
  }
  for (size_t i = 0; i < states.size(); ++i) end.Add("assign", {{"X", {afters[i]}}}, {{"Out", {states[i]}}});
  end.Add("increment", {{"X", {step}}}, {{"Out", {step}}});
  end.Add("less_than", {{"X", {step}}, {"Y", {length}}}, {{"Out", {more}}});

  writes.insert(writes.end(), states.begin(), states.end());
  writes.push_back(more);
  reads.insert(reads.end(), states.begin(), states.end());
  reads.insert(reads.end(), {step, length});
  outside
      .Add("while", {{"X", reads}, {"Condition", {more}}}, {{"Out", writes}, {"StepScopes", op->Output("step_scopes")}})
      .SetBlockAttr("sub_block", &body);
  for (const auto& [name, array] : arrays) {
    outside.Add("tensor_array_to_tensor", {{"X", {array}}}, {{"Out", {name}}, {"OutIndex", {outside.NewVariable()}}},
                {{"use_stack", true}});
  }
}

}  // namespace

void RewriteRecurrentOps(ProgramDesc& program) {
  for (size_t id = 0; id < program.Size(); ++id) {
    BlockDesc& block = *program.MutableBlock(id);
    for (size_t position = block.OpSize(); position-- > 0;) {
      if (block.Op(position)->Type() == "rnn_memory_helper") block.Op(position)->SetType("assign");
      if (block.Op(position)->Type() == "recurrent") Rewrite(block, position);
    }
  }
}

}  // namespace oarlock
