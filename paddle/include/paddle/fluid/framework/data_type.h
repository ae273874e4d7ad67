#pragma once

#include <cstddef>
#include <cstdint>

namespace paddle {
namespace framework {
namespace proto {

// Element types and kinds of variable, numbered as in saved programs.
struct VarType {
  enum Type : int {
    BOOL = 0,
    INT16 = 1,
    INT32 = 2,
    INT64 = 3,
    FP16 = 4,
    FP32 = 5,
    FP64 = 6,
    LOD_TENSOR = 7,
    SELECTED_ROWS = 8,
    FEED_MINIBATCH = 9,
    FETCH_LIST = 10,
    STEP_SCOPES = 11,
    LOD_RANK_TABLE = 12,
    LOD_TENSOR_ARRAY = 13,
    PLACE_LIST = 14,
    READER = 15,
    RAW = 17,
    TUPLE = 18,
    UINT8 = 20,
    INT8 = 21,
    BF16 = 22,
  };
};

}  // namespace proto

[[noreturn]] void ThrowNotAnElementType(proto::VarType::Type type);

inline size_t SizeOfType(proto::VarType::Type type) {
  switch (type) {
    case proto::VarType::FP32:
    case proto::VarType::INT32: return 4;
    case proto::VarType::FP64:
    case proto::VarType::INT64: return 8;
    case proto::VarType::FP16:
    case proto::VarType::BF16:
    case proto::VarType::INT16: return 2;
    case proto::VarType::BOOL:
    case proto::VarType::UINT8:
    case proto::VarType::INT8: return 1;
    default: ThrowNotAnElementType(type);
  }
}

// DataTypeOf(static_cast<T*>(nullptr)) is the element type that stands for T.
constexpr proto::VarType::Type DataTypeOf(const bool*) { return proto::VarType::BOOL; }
constexpr proto::VarType::Type DataTypeOf(const int8_t*) { return proto::VarType::INT8; }
constexpr proto::VarType::Type DataTypeOf(const uint8_t*) { return proto::VarType::UINT8; }
constexpr proto::VarType::Type DataTypeOf(const int16_t*) { return proto::VarType::INT16; }
constexpr proto::VarType::Type DataTypeOf(const int32_t*) { return proto::VarType::INT32; }
constexpr proto::VarType::Type DataTypeOf(const int64_t*) { return proto::VarType::INT64; }
constexpr proto::VarType::Type DataTypeOf(const float*) { return proto::VarType::FP32; }
constexpr proto::VarType::Type DataTypeOf(const double*) { return proto::VarType::FP64; }

}  // namespace framework
}  // namespace paddle
