#pragma once

#include "paddle/fluid/framework/lod_rank_table.h"
#include "paddle/fluid/framework/lod_tensor_array.h"
#include "paddle/fluid/framework/selected_rows.h"

namespace paddle {
namespace framework {

// Holds nothing, a LoDTensor, a LoDTensorArray, a LoDRankTable or SelectedRows. Pointers to its contents stay valid
// while it lives.
class Variable {
 public:
  template <typename T>
  bool IsType() const {
    return kind_ == KindOf(static_cast<T*>(nullptr));
  }

  template <typename T>
  const T& Get() const {
    if (!IsType<T>()) ThrowWrongKind(KindOf(static_cast<T*>(nullptr)));
    return const_cast<Variable*>(this)->Member(static_cast<T*>(nullptr));
  }

  // An empty variable becomes a T.
  template <typename T>
  T* GetMutable() {
    if (!IsInitialized()) kind_ = KindOf(static_cast<T*>(nullptr));
    return const_cast<T*>(&Get<T>());
  }

  bool IsInitialized() const { return kind_ != proto::VarType::RAW; }
  proto::VarType::Type Type() const { return kind_; }

  void Clear() {
    if (kind_ == proto::VarType::LOD_TENSOR) {
      tensor_.Release();
      tensor_.DropLoD();
    } else if (kind_ == proto::VarType::SELECTED_ROWS) {
      rows_ = SelectedRows();
    } else {
      array_.clear();
    }
    kind_ = proto::VarType::RAW;
  }

  // Takes what `other` holds and empties it. This variable must be empty.
  void MoveFrom(Variable& other) {
    if (other.kind_ == proto::VarType::LOD_TENSOR) tensor_ = std::move(other.tensor_);
    if (other.kind_ == proto::VarType::LOD_TENSOR_ARRAY) array_.swap(other.array_);
    if (other.kind_ == proto::VarType::LOD_RANK_TABLE) table_ = std::move(other.table_);
    if (other.kind_ == proto::VarType::SELECTED_ROWS) rows_ = std::move(other.rows_);
    kind_ = other.kind_;
    other.Clear();
  }

 private:
  static constexpr proto::VarType::Type KindOf(LoDTensor*) { return proto::VarType::LOD_TENSOR; }
  static constexpr proto::VarType::Type KindOf(LoDTensorArray*) { return proto::VarType::LOD_TENSOR_ARRAY; }
  static constexpr proto::VarType::Type KindOf(LoDRankTable*) { return proto::VarType::LOD_RANK_TABLE; }
  static constexpr proto::VarType::Type KindOf(SelectedRows*) { return proto::VarType::SELECTED_ROWS; }
  SelectedRows& Member(SelectedRows*) { return rows_; }
  LoDTensor& Member(LoDTensor*) { return tensor_; }
  LoDTensorArray& Member(LoDTensorArray*) { return array_; }
  LoDRankTable& Member(LoDRankTable*) { return table_; }
  [[noreturn]] void ThrowWrongKind(proto::VarType::Type wanted) const;

  proto::VarType::Type kind_ = proto::VarType::RAW;
  LoDTensor tensor_;
  LoDTensorArray array_;
  LoDRankTable table_;
  SelectedRows rows_;
};

}  // namespace framework
}  // namespace paddle
