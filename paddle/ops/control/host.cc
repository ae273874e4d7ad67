// Ops that reach out of the program: printing, assertions, and the host's own functions.
#include <cstdio>
#include <mutex>
#include <random>

#include "paddle/core/convert.h"
#include "paddle/core/gpu.h"
#include "paddle/core/lod.h"
#include "paddle/ops/control/host_function.h"
#include "paddle/ops/ops.h"

namespace oarlock {
namespace {

struct Functions {
  static Functions& Get() {
    static auto* const functions = new Functions;  // Never destroyed: they may belong to an interpreter that has ended.
    return *functions;
  }
  std::mutex mutex;
  std::map<std::string, HostFunction> by_token;
};

std::string Elements(const Context& c, const Tensor& tensor, int most) {
  const Tensor& host = c.device().OnHost(tensor);
  std::string text;
  for (int64_t i = 0; i < (most < 0 ? host.numel() : std::min<int64_t>(most, host.numel())); ++i) {
    std::array<char, 32> digits{};
    if (Contains(kFloats, host.type())) std::snprintf(digits.data(), digits.size(), "%g", ElementAs<double>(host, i));
    text += Join({i > 0 ? " " : "", digits[0] != 0 ? Text(digits.data()) : Text(ElementAs<int64_t>(host, i))});
  }
  return "[" + text + "]";
}

class Print final : public Op {
 public:
  explicit Print(Binder& binder) : Op(binder) {
    Add(kView);
    if (Prints(forward_)) Add(kStateful);
  }

  void Infer(Context& c) const override {
    const Tensor& x = c[out_] = c[x_];
    if (c.building() || !Prints(forward_) || (first_ > 0 && (*count_)++ >= static_cast<uint64_t>(first_))) return;
    std::string text = message_.empty() ? "" : message_ + "\n";
    if (name_) text += Join({"  name: ", gradient_of_.empty() ? inputs()[0].variable : gradient_of_ + "@GRAD", "\n"});
    if (type_) text += Join({"  dtype: ", x.type(), "\n"});
    if (shape_) text += Join({"  shape: ", x.dims(), "\n"});
    if (lod_ && x.NumLevels() > 0) text += Join({"  lod: ", x.lod(), "\n"});
    text += Join({"  data: ", Elements(c, x, most_), "\n"});
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["is_forward"] = false;
    attrs["gradient_of"] = inputs()[0].variable;
    b.Set(x_, Prints(false) ? b.Call("print", {{"In", b.Grad(out_)}}, attrs) : b.Grad(out_));
  }

 private:
  bool Prints(bool forward) const { return phase_ != (forward ? 1 : 0); }

  Input x_ = In("In");
  Output out_ = Out("Out", kOptional);
  int first_ = Attr("first_n", -1);
  std::string message_ = Attr<std::string>("message", "");
  int most_ = Attr("summarize", 20);
  bool name_ = Attr("print_tensor_name", true);
  bool type_ = Attr("print_tensor_type", true);
  bool shape_ = Attr("print_tensor_shape", true);
  bool lod_ = Attr("print_tensor_lod", true);
  int phase_ = Choice("print_phase", "BOTH", {"FORWARD", "BACKWARD", "BOTH"});
  bool forward_ = Attr("is_forward", true);
  std::string gradient_of_ = Optional<std::string>("gradient_of");
  std::shared_ptr<std::atomic<uint64_t>> count_ = Draws();
};

class Assert final : public Op {
 public:
  explicit Assert(Binder& binder) : Op(binder) { Add(kStateful); }

  void Infer(Context& c) const override { c.CheckOneElement(condition_); }

  void Compute(Context& c) const override {
    if (c.Integer(condition_) != 0) return;
    std::string shown;
    for (int i = 0; i < data_.count; ++i) {
      shown +=
          Join({"; ", inputs()[data_.first + i].variable, " is ", Elements(c, c[data_[i]], static_cast<int>(most_))});
    }
    Fail({"the condition is false", shown});
  }

 private:
  Input condition_ = In("Cond", kBools);
  Input data_ = In("Data", kTensors, kAnyNumber);
  int64_t most_ = Attr("summarize", int64_t{-1});
};

class CallHost final : public Op {
 public:
  explicit CallHost(Binder& binder) : Op(binder) {
    Add(kView);
    if (!for_gradient_) Add(kStateful);
  }

  // The outputs stay as the user declared them.
  void Infer(Context& c) const override {
    if (c.building()) return;
    std::vector<Tensor> arguments(x_.count);
    for (int i = 0; i < x_.count; ++i) {
      TensorCopySync(c[x_[i]], Place(), &arguments[i]);
      arguments[i].ShareLoDWith(c[x_[i]]);
    }
    const std::vector<Tensor> results = Function()(arguments);
    OARLOCK_CHECK(std::ssize(results) == out_.count, "the function gave ", results.size(), " results, not ",
                  out_.count);
    for (int i = 0; i < out_.count; ++i) {
      if (!results[i].IsInitialized()) continue;
      const std::string fault = LoDFault(results[i].lod(), results[i].dims().size() > 0 ? results[i].dims()[0] : 0);
      OARLOCK_CHECK(fault.empty(), "result ", i, " has a bad LoD: ", fault);
      c[out_[i]] = AtPlace(results[i], c.device().allocator().place());
    }
  }

  void Gradient(Backward& b) const override {
    if (backward_.empty()) return;
    Refs arguments;
    const auto pass = [&](const Operand& operand, auto slot) {
      if (std::ranges::count(skipped_, operand.variable) == 0) arguments.push_back(b[slot]);
    };
    for (int i = 0; i < x_.count; ++i) pass(inputs()[i], x_[i]);
    for (int i = 0; i < out_.count; ++i) pass(outputs()[i], out_[i]);
    for (int i = 0; i < out_.count; ++i) arguments.push_back(b.Grad(out_[i]));
    const Refs results =
        b.Emit("py_func", {{"X", arguments}}, {{"function", backward_}, {"for_gradient", true}}, {{"Out", x_.count}});
    for (int i = 0; i < x_.count; ++i) {
      if (b.Wants(x_[i])) b.Set(x_[i], b.Call("densify", {{"X", results[i]}, {"Like", b[x_[i]]}}));
    }
  }

 private:
  HostFunction Function() const {
    Functions& functions = Functions::Get();
    const std::lock_guard lock(functions.mutex);
    const auto found = functions.by_token.find(forward_);
    OARLOCK_CHECK(found != functions.by_token.end(), "its function belongs to the process that built the program");
    return found->second;
  }

  Input x_ = In("X", kTensors, kAnyNumber);
  Output out_ = Out("Out", kAnyNumber);
  std::string forward_ = Attr<std::string>("function", "");
  std::string backward_ = Attr<std::string>("backward_function", "");
  std::vector<std::string> skipped_ = Attr<std::vector<std::string>>("backward_skip_vars", {});
  bool for_gradient_ = Optional<bool>("for_gradient");
};

}  // namespace

std::string RegisterHostFunction(HostFunction function) {
  std::random_device entropy;
  std::string token = Join({entropy(), "-", entropy(), "-", entropy(), "-", entropy()});
  Functions& functions = Functions::Get();
  const std::lock_guard lock(functions.mutex);
  functions.by_token[token] = std::move(function);
  return token;
}

OARLOCK_REGISTER_OPS {
  Register<Print>("print", "Writes a tensor, or its gradient, to the standard output.");
  Register<Assert>("assert", "Fails the run unless Cond is true.");
  Register<CallHost>("py_func", "Calls a function of the process that built the program.");
}

}  // namespace oarlock
