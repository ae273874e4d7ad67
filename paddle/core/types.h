// The public types under the names that the library's own code uses.
#pragma once

#include <cstdint>
#include <string>

#include "paddle/fluid/framework/variable.h"

namespace oarlock {

using paddle::framework::DDim;
using paddle::framework::LoD;
using paddle::framework::SelectedRows;
using paddle::framework::SizeOfType;
using paddle::framework::Tensor;
using paddle::framework::Variable;
using paddle::platform::EnforceNotMet;
using paddle::platform::ErrorCode;
using paddle::platform::Place;
using DType = paddle::framework::proto::VarType::Type;
using RankTable = paddle::framework::LoDRankTable;
using TensorArray = paddle::framework::LoDTensorArray;

template <typename T>
constexpr DType kDTypeOf = paddle::framework::DataTypeOf(static_cast<T*>(nullptr));

// A set of element types and kinds of variable.
using TypeSet = uint32_t;

constexpr TypeSet Only(DType type) { return TypeSet{1} << type; }

constexpr TypeSet kReals = Only(DType::FP32) | Only(DType::FP64);
constexpr TypeSet kFloats = kReals | Only(DType::FP16) | Only(DType::BF16);
constexpr TypeSet kIndices = Only(DType::INT32) | Only(DType::INT64);
constexpr TypeSet kIntegers = kIndices | Only(DType::INT16) | Only(DType::INT8) | Only(DType::UINT8);
constexpr TypeSet kNumbers = kFloats | kIntegers;
constexpr TypeSet kBools = Only(DType::BOOL);
constexpr TypeSet kTensors = kNumbers | kBools;
constexpr TypeSet kArrays = Only(DType::LOD_TENSOR_ARRAY);
constexpr TypeSet kRankTables = Only(DType::LOD_RANK_TABLE);
constexpr TypeSet kSparse = Only(DType::SELECTED_ROWS);
constexpr TypeSet kNothing = Only(DType::RAW);  // A variable without a value.
constexpr TypeSet kValues = kTensors | kArrays | kRankTables | kSparse;

constexpr bool Contains(TypeSet set, DType type) { return type >= 0 && type < 32 && (set & Only(type)) != 0; }

std::string TypeName(DType type);    // "float32", "a tensor array"
std::string TypeNames(TypeSet set);  // "float32 or float64"

// Never 0, and never the same twice in a process.
uint64_t NextUniqueId();

}  // namespace oarlock
