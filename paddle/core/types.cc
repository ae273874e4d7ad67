#include "paddle/core/types.h"

#include <atomic>

#include "paddle/core/error.h"

namespace oarlock {

std::string TypeName(DType type) {
  switch (type) {
    case DType::BOOL: return "bool";
    case DType::INT8: return "int8";
    case DType::UINT8: return "uint8";
    case DType::INT16: return "int16";
    case DType::INT32: return "int32";
    case DType::INT64: return "int64";
    case DType::FP16: return "float16";
    case DType::BF16: return "bfloat16";
    case DType::FP32: return "float32";
    case DType::FP64: return "float64";
    case DType::LOD_TENSOR: return "a tensor";
    case DType::LOD_TENSOR_ARRAY: return "a tensor array";
    case DType::LOD_RANK_TABLE: return "a rank table";
    case DType::SELECTED_ROWS: return "selected rows";
    case DType::RAW: return "nothing";
    default: return "type " + std::to_string(type);
  }
}

std::string TypeNames(TypeSet set) {
  std::string names;
  if ((set & kTensors) == kTensors) set = (set & ~kTensors) | Only(DType::LOD_TENSOR);
  for (; set != 0; set &= set - 1) {
    if (!names.empty()) names += (set & (set - 1)) != 0 ? ", " : " or ";
    names += TypeName(static_cast<DType>(__builtin_ctz(set)));
  }
  return names;
}

uint64_t NextUniqueId() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

}  // namespace oarlock

void paddle::framework::ThrowNotAnElementType(proto::VarType::Type type) {
  oarlock::Fail({type, " is not a supported element type"}, platform::ErrorCode::kUnimplemented);
}
