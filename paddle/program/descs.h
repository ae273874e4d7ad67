// The program classes under the names that the library's own code uses.
#pragma once

#include "paddle/core/error.h"
#include "paddle/fluid/framework/program_desc.h"

namespace oarlock {

using paddle::framework::Attribute;
using paddle::framework::BlockDesc;
using paddle::framework::OpDesc;
using paddle::framework::ProgramDesc;
using paddle::framework::VarDesc;
using AttrType = paddle::framework::proto::AttrType;

// Stands in a slot for a variable that is not there.
constexpr std::string_view kEmptyName = "@EMPTY@";

// The bits of an op's attribute op_role.
enum OpRole : int { kForward = 0, kBackward = 1, kOptimize = 2, kLearningRate = 16, kLoss = 256 };
inline int RoleOf(const OpDesc& op) { return op.HasAttr("op_role") ? op.GetAttr("op_role").As<int>() : kForward; }

// A tensor without storage that has the declared type, shape and number of LoD levels, or an array of one such.
Variable Placeholder(const VarDesc& var);

// Whether it is a weight or other state that a model's files hold.
inline bool IsStored(const VarDesc& var) { return var.Persistable() && var.GetType() == DType::LOD_TENSOR; }

}  // namespace oarlock
