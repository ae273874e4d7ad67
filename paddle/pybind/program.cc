// The descriptions of programs, and the registry's of ops.
#include <set>

#include "paddle/autodiff/gradients.h"
#include "paddle/program/binder.h"
#include "paddle/program/prune.h"
#include "paddle/program/verifier.h"
#include "paddle/pybind/bindings.h"

namespace oarlock::python {
namespace {

using paddle::framework::VariableNameMap;
constexpr auto kPart = py::return_value_policy::reference_internal;

template <typename Class>
void DefineForms(Class& bound) {
  using Desc = typename Class::type;
  bound.def("serialize_to_string", [](const Desc& desc) { return py::bytes(desc.Serialize()); });
  bound.def("to_text", &Desc::ToText);
}

std::vector<std::string> Slots(const VariableNameMap& names) {
  std::vector<std::string> slots;
  slots.reserve(names.size());
  for (const auto& [slot, variables] : names) slots.push_back(slot);
  return slots;
}

void BindVar(py::module_& module) {
  py::class_<VarDesc, std::shared_ptr<VarDesc>> var(module, "VarDesc",
                                                    "A variable's name, type and shape, as a program stores them.");
  py::enum_<DType> type(var, "VarType");
#define OARLOCK_TYPE(name) std::pair(#name, DType::name)
  for (const auto& [name, value] : {OARLOCK_TYPE(BOOL),
                                    OARLOCK_TYPE(INT8),
                                    OARLOCK_TYPE(UINT8),
                                    OARLOCK_TYPE(INT16),
                                    OARLOCK_TYPE(INT32),
                                    OARLOCK_TYPE(INT64),
                                    OARLOCK_TYPE(FP16),
                                    OARLOCK_TYPE(BF16),
                                    OARLOCK_TYPE(FP32),
                                    OARLOCK_TYPE(FP64),
                                    OARLOCK_TYPE(LOD_TENSOR),
                                    OARLOCK_TYPE(SELECTED_ROWS),
                                    OARLOCK_TYPE(FEED_MINIBATCH),
                                    OARLOCK_TYPE(FETCH_LIST),
                                    OARLOCK_TYPE(STEP_SCOPES),
                                    OARLOCK_TYPE(LOD_RANK_TABLE),
                                    OARLOCK_TYPE(LOD_TENSOR_ARRAY),
                                    OARLOCK_TYPE(PLACE_LIST),
                                    OARLOCK_TYPE(READER),
                                    OARLOCK_TYPE(RAW)}) {
    type.value(name, value);
  }
#undef OARLOCK_TYPE
  var.def("name", &VarDesc::Name)
      .def("type", &VarDesc::GetType)
      .def("set_type", &VarDesc::SetType)
      .def("shape", &VarDesc::GetShape)
      .def("set_shape", &VarDesc::SetShape)
      .def("dtype", &VarDesc::GetDataType)
      .def("set_dtype", &VarDesc::SetDataType)
      .def("lod_level", &VarDesc::GetLoDLevel)
      .def("set_lod_level", &VarDesc::SetLoDLevel)
      .def("persistable", &VarDesc::Persistable)
      .def("set_persistable", &VarDesc::SetPersistable)
      .def("need_check_feed", &VarDesc::NeedCheckFeed)
      .def("set_need_check_feed", &VarDesc::SetNeedCheckFeed);
  DefineForms(var);
}

void BindOp(py::module_& module) {
  py::enum_<AttrType> type(module, "AttrType");
  int number = 0;
  for (const char* name : {"INT", "FLOAT", "STRING", "INTS", "FLOATS", "STRINGS", "BOOL", "BOOLS", "BLOCK", "LONG",
                           "BLOCKS", "LONGS", "FLOAT64S", "VAR", "VARS", "FLOAT64", "SCALAR", "SCALARS"}) {
    type.value(name, static_cast<AttrType>(number++));
  }

  py::class_<OpDesc, std::shared_ptr<OpDesc>> op(module, "OpDesc",
                                                 "An op's type, slots and attributes, as a program stores them.");
  op.def("type", &OpDesc::Type)
      .def("set_type", &OpDesc::SetType)
      .def("inputs", &OpDesc::Inputs)
      .def("outputs", &OpDesc::Outputs)
      .def("input", &OpDesc::Input)
      .def("output", &OpDesc::Output)
      .def("input_names", [](const OpDesc& desc) { return Slots(desc.Inputs()); })
      .def("output_names", [](const OpDesc& desc) { return Slots(desc.Outputs()); })
      .def("input_arg_names", &OpDesc::InputArgumentNames)
      .def("output_arg_names", &OpDesc::OutputArgumentNames)
      .def("set_input", &OpDesc::SetInput)
      .def("set_output", &OpDesc::SetOutput)
      .def("_rename_input", &OpDesc::RenameInput)
      .def("_rename_output", &OpDesc::RenameOutput)
      .def("has_attr", &OpDesc::HasAttr)
      .def("attr_names", &OpDesc::AttrNames)
      .def("attr_type", &OpDesc::GetAttrType)
      .def("attr", [](const OpDesc& desc, const std::string& name) { return FromAttribute(desc.GetAttr(name)); })
      .def("_set_attr", [](OpDesc& desc, const std::string& name,
                           const py::object& value) { SetAttrAsDeclared(desc, name, ToAttribute(value)); })
      .def("remove_attr", &OpDesc::RemoveAttr)
      .def("set_block_attr", &OpDesc::SetBlockAttr, py::arg(), py::arg().none(false))
      .def("_block_attr_id", &OpDesc::GetBlockAttrId)
      .def("set_is_target", &OpDesc::SetIsTarget)
      .def("set_origin", &OpDesc::SetOrigin)
      .def("copy_from", &OpDesc::CopyFrom)
      .def("infer", &OpDesc::InferShape);
  DefineForms(op);
}

void BindBlock(py::class_<BlockDesc>& block) {
  const py::keep_alive<0, 1> keeps_block;
  const auto insert = [](BlockDesc& block, size_t index) { return block.InsertOp(index), block.SharedOp(index); };
  block.def_property_readonly("id", &BlockDesc::ID)
      .def_property_readonly("parent", &BlockDesc::Parent)
      .def("get_forward_block_idx", &BlockDesc::ForwardBlockID)
      .def("var", &BlockDesc::SharedVar, keeps_block)
      .def("has_var", &BlockDesc::HasVar)
      .def("has_var_recursive", &BlockDesc::HasVarRecursive)
      .def("var_names",
           [](const BlockDesc& self) {
             std::vector<std::string> names;
             for (const VarDesc* var : self.AllVars()) names.push_back(var->Name());
             return names;
           })
      .def("_remove_var", &BlockDesc::RemoveVar)
      .def("_rename_var", &BlockDesc::RenameVar)
      .def("op_size", &BlockDesc::OpSize)
      .def("op", &BlockDesc::SharedOp, keeps_block)
      .def("_insert_op", insert, keeps_block)
      .def(
          "append_op", [=](BlockDesc& self) { return insert(self, self.OpSize()); }, keeps_block)
      .def("_remove_op", &BlockDesc::RemoveOp);
  DefineForms(block);
}

py::dict Describe(const OpInfo& info) {
  using namespace py::literals;
  const auto slots = [](const std::vector<Schema::Slot>& list) {
    py::list described;
    for (const Schema::Slot& slot : list) {
      if (slot.types == 0) continue;
      described.append(
          py::dict("name"_a = slot.name, "optional"_a = slot.arity == kOptional || slot.arity == kAnyNumber,
                   "many"_a = slot.arity == kMany || slot.arity == kAnyNumber, "types"_a = TypeNames(slot.types)));
    }
    return described;
  };
  py::dict attrs;
  for (const Schema::Attr& attr : info.schema().attrs) {
    attrs[attr.name.c_str()] = attr.presence == kRequired ? py::none() : FromAttribute(attr.fallback);
  }
  return py::dict("summary"_a = info.summary, "inputs"_a = slots(info.schema().inputs),
                  "outputs"_a = slots(info.schema().outputs), "attrs"_a = attrs);
}

}  // namespace

void BindProgram(py::module_& module) {
  BindVar(module);
  // Ops and blocks name each other in their signatures.
  py::class_<BlockDesc> block(module, "BlockDesc", "The variables and ops of one block.");
  BindOp(module);
  BindBlock(block);

  py::class_<ProgramDesc> program(module, "ProgramDesc", "A program in the form that is saved and run.");
  program.def(py::init())
      .def(py::init<const ProgramDesc&>())
      .def(py::init([](const py::bytes& serialized) { return std::make_unique<ProgramDesc>(serialized); }))
      .def_static("from_text", &ProgramDesc::FromText)
      .def("num_blocks", &ProgramDesc::Size)
      .def("block", &ProgramDesc::MutableBlock, kPart)
      .def("append_block", &ProgramDesc::AppendBlock, kPart)
      .def("get_feed_target_names", &ProgramDesc::GetFeedTargetNames)
      .def("get_fetch_target_names", &ProgramDesc::GetFetchTargetNames)
      .def("_version", &ProgramDesc::Version)
      .def("_revision", &ProgramDesc::Revision)
      .def("verify", [](const ProgramDesc& self) { Verify(self.Block(0)); })
      .def("pruned", &Prune)
      .def("forward_only", &ForwardOnly);
  DefineForms(program);

  py::class_<GradientRequest>(module, "GradientRequest")
      .def(py::init())
      .def_readwrite("block", &GradientRequest::block)
      .def_readwrite("targets", &GradientRequest::targets)
      .def_readwrite("target_gradients", &GradientRequest::target_gradients)
      .def_readwrite("sources", &GradientRequest::sources)
      .def_readwrite("stopped", &GradientRequest::stopped)
      .def_readwrite("stopped_at_first", &GradientRequest::stopped_at_first)
      .def_readwrite("clipped", &GradientRequest::clipped)
      .def_readwrite("allow_sparse", &GradientRequest::allow_sparse);
  module.def("append_gradients", &AppendGradients);
  module.def("describe_ops", [] {
    py::dict ops;
    for (const OpInfo* info : AllOps()) ops[info->type.c_str()] = Describe(*info);
    return ops;
  });
}

}  // namespace oarlock::python
