// Paddle 2 lets a variable stand for an attribute. The loader wraps such an op in this one: see generation.cc.
#include "paddle/ops/common/host_elements.h"
#include "paddle/program/binder.h"
#include "paddle/program/generation.h"
#include "paddle/program/verifier.h"

namespace oarlock {
namespace {

// Ones, as many as the slot's variables declare, since an op may check the length of a list.
std::vector<double> StandIn(const OpDesc& op, const std::string& slot) {
  std::vector<double> ones;
  for (const std::string& name : op.Input(slot)) {
    const int64_t count = Extent(paddle::framework::make_ddim(DeclarationFor(op, name).GetShape()));
    ones.resize(ones.size() + std::clamp<int64_t>(count, 1, DDim::kMaxRank), 1);
  }
  return ones;
}

class WithTensorAttributes final : public Op {
 public:
  // Its first operands are those of the op inside, in order, so that both can use one Context.
  explicit WithTensorAttributes(Binder& binder) : Op(binder) {
    if (binder.desc() == nullptr) return;
    OARLOCK_CHECK(type_ != type(), "it cannot wrap itself");
    desc_->CopyFrom(*binder.desc());
    desc_->SetType(type_);
    for (const std::string& name : names_) desc_->SetInput(slots_.emplace_back(name + kAttributeSlot), {});
    const std::unique_ptr<Op> inner = Bound([&](size_t i) { return StandIn(*binder.desc(), slots_[i]); });
    const auto each_slot = [](const std::vector<Operand>& operands, const auto& declare) {
      for (size_t i = 0; i < operands.size(); ++i) {
        if (i == 0 || std::string_view(operands[i].slot) != operands[i - 1].slot) declare(operands[i]);
      }
    };
    each_slot(inner->inputs(), [&](const Operand& operand) { In(operand.slot, operand.types, kMany); });
    each_slot(inner->outputs(),
              [&](const Operand& operand) { Out(operand.slot, operand.optional ? kOptional : kMany); });
    IgnoreOutputs({"XShape"});
    for (const std::string& slot : slots_) values_.push_back(In(slot.c_str(), kTensors, kMany));
    for (const Trait trait : {kView, kRandom, kStateful, kFlat}) {
      if (inner->Has(trait)) Add(trait);
    }
    for (int i = 0; i < std::ssize(outputs()); ++i) declared_.push_back(Declared(Output{i, 1}));
  }

  void Infer(Context& c) const override {
    if (!c.building()) return Bound(c)->Infer(c);
    for (int i = 0; i < std::ssize(declared_); ++i) c.Var(Output{i, 1}) = declared_[i];
  }

  void Compute(Context& c) const override { Bound(c)->Compute(c); }

 private:
  std::unique_ptr<Op> Bound(const std::function<std::vector<double>(size_t)>& value) const {
    ProgramDesc program;
    OpDesc& desc = *program.MutableBlock(0)->AppendOp();
    desc.CopyFrom(*desc_);
    for (size_t i = 0; i < names_.size(); ++i) desc.SetAttr(names_[i], value(i));
    return MakeOp(desc);
  }

  std::unique_ptr<Op> Bound(const Context& c) const {
    return Bound([&](size_t i) {
      std::vector<double> numbers;
      for (int part = 0; part < values_[i].count; ++part) {
        std::ranges::copy(HostElements<double>(c, c[values_[i][part]]), std::back_inserter(numbers));
      }
      return numbers;
    });
  }

  std::string type_ = Required<std::string>("wrapped_type");
  std::vector<std::string> names_ = Required<std::vector<std::string>>("tensor_attrs");
  std::vector<std::string> slots_;
  std::vector<Input> values_;
  std::vector<Variable> declared_;
  ProgramDesc program_;
  OpDesc* desc_ = program_.MutableBlock(0)->AppendOp();
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<WithTensorAttributes>(kWithTensorAttributes, "Another op, some of whose attributes come from tensors.");
}

}  // namespace oarlock
