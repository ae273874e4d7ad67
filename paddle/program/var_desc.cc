#include <utility>

#include "paddle/program/messages.h"

namespace paddle::framework {
namespace {

using Stored = oarlock::proto::VarType;

constexpr int kMaxLoDLevels = 64;

const Stored::LoDTensorDesc& Element(const Stored& type) {
  return type.type() == Stored::LOD_TENSOR_ARRAY ? type.tensor_array() : type.lod_tensor();
}

const Stored::TensorDesc& Dense(const Stored& type) {
  return type.type() == Stored::SELECTED_ROWS ? type.selected_rows() : Element(type).tensor();
}

Stored::LoDTensorDesc& MutableElement(oarlock::proto::VarDesc& var) {
  Stored& type = *var.mutable_type();
  OARLOCK_CHECK(type.type() == Stored::LOD_TENSOR || type.type() == Stored::LOD_TENSOR_ARRAY, "the variable ",
                var.name(), " is a ", Stored::Type_Name(type.type()),
                ", which has no shape, element type or LoD level");
  auto& element = type.type() == Stored::LOD_TENSOR ? *type.mutable_lod_tensor() : *type.mutable_tensor_array();
  // The format requires an element type.
  if (!element.tensor().has_data_type()) element.mutable_tensor()->set_data_type(Stored::FP32);
  return element;
}

Stored::TensorDesc& MutableDense(oarlock::proto::VarDesc& var) {
  if (var.type().type() != Stored::SELECTED_ROWS) return *MutableElement(var).mutable_tensor();
  Stored::TensorDesc& rows = *var.mutable_type()->mutable_selected_rows();
  if (!rows.has_data_type()) rows.set_data_type(Stored::FP32);
  return rows;
}

Stored::Type ToStored(proto::VarType::Type type) {
  OARLOCK_CHECK(Stored::Type_IsValid(type), "there is no variable type ", int{type});
  return static_cast<Stored::Type>(type);
}

}  // namespace

VarDesc::VarDesc(BlockDesc* block, const std::string& name)
    : block_(block), proto_(std::make_unique<oarlock::proto::VarDesc>()) {
  proto_->set_name(name);
  proto_->mutable_type()->set_type(Stored::LOD_TENSOR);
}

VarDesc::~VarDesc() = default;

oarlock::proto::VarDesc& VarDesc::MutableProto() {
  block_->Program()->Touch();
  return *proto_;
}

const std::string& VarDesc::Name() const { return proto_->name(); }
bool VarDesc::Persistable() const { return proto_->persistable(); }
void VarDesc::SetPersistable(bool persistable) { MutableProto().set_persistable(persistable); }
bool VarDesc::NeedCheckFeed() const { return proto_->need_check_feed(); }
void VarDesc::SetNeedCheckFeed(bool check) { MutableProto().set_need_check_feed(check); }
std::string VarDesc::Serialize() const { return oarlock::MessageBytes(*proto_); }
std::string VarDesc::ToText() const { return oarlock::MessageText(*proto_); }

proto::VarType::Type VarDesc::GetType() const { return static_cast<proto::VarType::Type>(proto_->type().type()); }

void VarDesc::SetType(proto::VarType::Type type) {
  if (type == GetType()) return;
  Stored fresh;
  fresh.set_type(ToStored(type));
  *MutableProto().mutable_type() = fresh;
}

std::vector<int64_t> VarDesc::GetShape() const {
  const auto& dims = Dense(proto_->type()).dims();
  return {dims.begin(), dims.end()};
}

void VarDesc::SetShape(const std::vector<int64_t>& shape) {
  const DDim dims = make_ddim(shape);  // Refuses too many axes.
  MutableDense(MutableProto()).mutable_dims()->Assign(dims.begin(), dims.end());
}

proto::VarType::Type VarDesc::GetDataType() const {
  const Stored::TensorDesc& dense = Dense(proto_->type());
  return dense.has_data_type() ? static_cast<proto::VarType::Type>(dense.data_type()) : proto::VarType::FP32;
}

void VarDesc::SetDataType(proto::VarType::Type type) { MutableDense(MutableProto()).set_data_type(ToStored(type)); }

int VarDesc::GetLoDLevel() const { return std::clamp(Element(proto_->type()).lod_level(), 0, kMaxLoDLevels); }

void VarDesc::SetLoDLevel(int level) {
  OARLOCK_CHECK(level >= 0 && level <= kMaxLoDLevels, "the LoD level of ", Name(), " must be 0 to ", kMaxLoDLevels,
                ", not ", level);
  MutableElement(MutableProto()).set_lod_level(level);
}

}  // namespace paddle::framework

oarlock::Variable oarlock::Placeholder(const VarDesc& var) {
  Tensor tensor;
  tensor.Resize(paddle::framework::make_ddim(var.GetShape())).set_type(var.GetDataType());
  tensor.set_lod(LoD(var.GetLoDLevel()));
  Variable variable;
  switch (var.GetType()) {
    case DType::LOD_RANK_TABLE: variable.GetMutable<RankTable>(); break;
    case DType::RAW: break;
    case DType::SELECTED_ROWS: {
      // The declared shape is that of the whole table.
      SelectedRows& rows = *variable.GetMutable<SelectedRows>();
      if (tensor.dims().size() > 0) rows.set_height(std::exchange(tensor.mutable_dims()[0], -1));
      *rows.mutable_value() = tensor;
      break;
    }
    case DType::FEED_MINIBATCH:
    case DType::FETCH_LIST:
    case DType::LOD_TENSOR_ARRAY: variable.GetMutable<TensorArray>()->push_back(tensor); break;
    default: *variable.GetMutable<Tensor>() = tensor;
  }
  return variable;
}
