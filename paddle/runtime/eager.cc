#include "paddle/runtime/eager.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <deque>

#include "paddle/autodiff/gradients.h"
#include "paddle/core/flags.h"
#include "paddle/core/gpu.h"
#include "paddle/core/small_list.h"
#include "paddle/device/cpu/idle_memory.h"
#include "paddle/device/precision.h"
#include "paddle/plan/passes/passes.h"
#include "paddle/program/binder.h"
#include "paddle/runtime/tape.h"

namespace oarlock {
namespace {

using Names = std::vector<std::string>;

Arena& ThreadArena() {
  thread_local Arena arena(Allocator::For({}));
  return arena;
}

Place eager_place;

Place PlaceFor(std::span<const Eager> inputs) {
  for (const Eager& input : inputs) {
    const Place place = input->value.IsType<Tensor>() ? input->value.Get<Tensor>().place() : Place();
    if (is_gpu_place(place)) return place;
  }
  return eager_place;
}

bool HoldsFloats(const EagerValue& value) { return Contains(kFloats, TypeOf(value.value)); }
bool NeedsGradient(const Eager& value) { return !value->stop_gradient && HoldsFloats(*value); }

// All that a gradient maker may know of an input: usually not its sizes, so that changing ones share a derivation.
uint64_t Signature(const Eager& value, bool with_sizes) {
  uint32_t bits = TypeOf(value->value) * 2 + (NeedsGradient(value) ? 1 : 0);
  if (!value->value.IsType<Tensor>()) return bits;
  const auto& tensor = value->value.Get<Tensor>();
  bits = (bits << 7 | tensor.NumLevels()) << 1 | 1;
  uint64_t hash = Scramble(bits);
  for (const int64_t size : tensor.dims()) hash = RandomBits(hash, with_sizes || size == 1 ? size : 0);
  return hash;
}

void Declare(const Tensor& tensor, bool with_sizes, VarDesc& var) {
  std::vector<int64_t> shape = paddle::framework::vectorize(tensor.dims());
  for (int64_t& size : shape) size = with_sizes || size == 1 ? size : kUnknown;
  var.SetShape(shape);
  var.SetDataType(tensor.type());
  var.SetLoDLevel(static_cast<int>(tensor.NumLevels()));
}

Eager Detached(const Variable& value, bool with_elements = true) {
  auto copy = MakeRecycled<EagerValue>();
  copy->value = value;
  if (!with_elements && value.IsType<Tensor>()) copy->value.GetMutable<Tensor>()->Release();
  return copy;
}

// Calls in a row often save the same weight, or only the same shape. They share one record of it.
Eager DetachedAgain(const Variable& value, bool with_elements, std::weak_ptr<EagerValue>& last) {
  if (!value.IsType<Tensor>() || value.Get<Tensor>().NumLevels() > 0) return Detached(value, with_elements);
  const auto& tensor = value.Get<Tensor>();
  if (Eager known = last.lock()) {
    const auto& other = known->value.Get<Tensor>();
    if (other.raw() == (with_elements ? tensor.raw() : nullptr) && other.type() == tensor.type() &&
        other.dims() == tensor.dims())
      return known;
  }
  Eager made = Detached(value, with_elements);
  last = made;
  return made;
}

int PositionIn(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

}  // namespace

EagerValue::~EagerValue() { ThreadArena().Reclaim(value); }

void FreeIdleEagerMemory() {
  ThreadArena() = Arena(Allocator::For({}));
  cpu::FreeIdleScratch();
  malloc_trim(0);
}

Place EagerPlace() { return eager_place; }

void SetEagerPlace(const Place& place) {
  // A forked process, such as a loader's worker, cannot use its parent's GPU.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { eager_place = {}; });
  Device::For(place);
  eager_place = place;
}

// A plan for each place, with a session for each call in progress. The program must outlive it.
class EagerFunction::Runner {
 public:
  Runner(const ProgramDesc& program, Names feeds, Names fetches, Execute execute)
      : program_(program),
        request_{.feeds = std::move(feeds), .fetches = std::move(fetches), .fetches_may_be_empty = true},
        execute_(execute) {}

  Eagers Run(std::span<const Eager> inputs) {
    const Place place = AnyGpuIsOpen() ? PlaceFor(inputs) : Place();
    if (is_cpu_place(place)) return RunAt(place, on_cpu_, ThreadArena(), inputs);
    // A GPU's pool is about as quick as an arena, and can hand its memory back.
    Arena arena(Allocator::For(place));
    return RunAt(place, on_gpus_[place.device()], arena, inputs);
  }

 private:
  struct Prepared {
    std::shared_ptr<const Plan> plan;
    std::vector<std::unique_ptr<Session>> idle;
  };

  Eagers RunAt(const Place& place, Prepared& prepared, Arena& arena, std::span<const Eager> inputs) {
    auto& [plan, idle] = prepared;
    if (!plan) plan = std::make_shared<Plan>(program_, request_, place, OptimizePlans());
    std::unique_ptr<Session> session = idle.empty() ? std::make_unique<Session>(plan) : std::move(idle.back());
    if (!idle.empty()) idle.pop_back();
    Eagers results(plan->graph().fetches.size());
    {
      const RunGuard guard(*session, arena);
      for (size_t i = 0; i < inputs.size(); ++i) {
        Variable* slot = session->FeedSlot(i);
        if (slot == nullptr) continue;
        const Variable& given = inputs[i]->value;
        given.IsType<Tensor>() ? void(*slot->GetMutable<Tensor>() = given.Get<Tensor>()) : void(*slot = given);
        if (is_gpu_place(place) || !given.IsType<Tensor>()) session->Localize(*slot, true);
      }
      execute_ != nullptr ? execute_(*session) : session->Execute();
      for (size_t i = 0; i < results.size(); ++i)
        session->MoveResult(i, (results[i] = MakeRecycled<EagerValue>())->value);
    }
    idle.push_back(std::move(session));
    return results;
  }

  const ProgramDesc& program_;
  const Request request_;
  Execute execute_;
  Prepared on_cpu_;
  std::map<int, Prepared> on_gpus_;
};

// The function's forward and backward programs, for one choice of the inputs that need gradients.
struct EagerFunction::Derivation {
  // A value that the backward program reads: an input, an output, or one of the extra results that follow those.
  struct Saved {
    std::string name;
    int input;
    int result;
    bool elements;
    std::weak_ptr<EagerValue> last;
  };
  struct Pullback {
    std::vector<bool> seeded;  // Which outputs' gradients it takes, after the saved values.
    std::vector<int> saved;
    std::vector<int> inputs;  // Whose gradients it gives.
    std::unique_ptr<EagerFunction> function;
    // For higher derivatives: the same from the inputs, which are then the first saved values, and the gradients.
    std::unique_ptr<EagerFunction> from_inputs;
  };

  Derivation(const EagerFunction& function, std::span<const Eager> given)
      : program(*function.program_),
        inputs(function.inputs_),
        outputs(function.outputs_),
        kind(function.kind_),
        execute(function.execute_) {
    BlockDesc& block = *program.MutableBlock(0);
    request.stopped = function.stopped_;
    request.allow_sparse = kind == kOneOp;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (kind == kOneOp) Declare(given[i]->value.Get<Tensor>(), function.needs_sizes_, *block.Var(inputs[i]));
      // A traced function may overwrite a constant input with something that has a gradient.
      auto& constants = kind == kDeclared ? request.stopped_at_first : request.stopped;
      NeedsGradient(given[i]) ? request.sources.push_back(inputs[i]) : void(constants.insert(inputs[i]));
    }
    for (int i = 0; kind == kPullback && i < std::ssize(inputs); ++i) saved.push_back({inputs[i], i, -1, true});
    Names fetches = outputs;
    // An op without a gradient is no error until a gradient reaches it.
    try {
      if (kind == kOneOp) block.Op(0)->InferShape();
      std::vector<bool> seeded;
      for (const std::string& name : outputs)
        seeded.push_back(Contains(kFloats, block.Var(name)->GetDataType()) && !request.stopped.contains(name));
      pullbacks.push_back(Derive(seeded, &forward_program));
    } catch (const EnforceNotMet& error) {
      failure = error;
      saved.clear();
      forward_program = nullptr;
    }
    for (Saved& each : saved) {
      if (each.input < 0 && PositionIn(fetches, each.name) < 0) fetches.push_back(each.name);
      each.result = each.input < 0 ? PositionIn(fetches, each.name) : -1;
    }
    forward = std::make_unique<Runner>(forward_program ? *forward_program : program, inputs, fetches, execute);
  }

  // With `forward_program`, it also decides what is saved. Without, it has no function if it would need more.
  Pullback Derive(const std::vector<bool>& seeded, std::unique_ptr<ProgramDesc>* forward_program = nullptr) {
    auto whole = std::make_unique<ProgramDesc>(program);
    BlockDesc& block = *whole->MutableBlock(0);
    GradientRequest own = request;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!seeded[i]) continue;
      own.targets.push_back(outputs[i]);
      const std::string& seed = own.target_gradients.emplace_back(Join({"seed_", i, "@", NextUniqueId()}));
      block.Var(seed)->SetDataType(block.Var(outputs[i])->GetDataType());
      block.Var(seed)->SetShape(block.Var(outputs[i])->GetShape());
    }
    Pullback pullback{seeded};
    if (own.targets.empty()) return pullback;
    Names results;
    for (const auto& [source, gradient] : AppendGradients(*whole, own)) {
      pullback.inputs.push_back(PositionIn(inputs, source));
      results.push_back(gradient);
    }
    if (results.empty()) return pullback;

    if (kind == kPullback) {
      Names all = inputs;
      all.insert(all.end(), own.target_gradients.begin(), own.target_gradients.end());
      pullback.from_inputs =
          std::make_unique<EagerFunction>(std::make_unique<ProgramDesc>(*whole), all, results, kPullback, execute);
    }
    size_t boundary = 0;
    while (PositionIn(block.Op(boundary)->InputArgumentNames(), own.target_gradients[0]) < 0) ++boundary;
    if (forward_program != nullptr) {
      *forward_program = std::make_unique<ProgramDesc>(*whole);
      (*forward_program)->MutableBlock(0)->RemoveOp(boundary, block.OpSize());
    }
    block.RemoveOp(0, boundary);

    // An array that is not fed would start empty, and the stacks of loops and branches are arrays.
    Names arrays;
    for (const VarDesc* var : block.AllVars()) {
      if (var->GetType() == DType::LOD_TENSOR_ARRAY) arrays.push_back(var->Name());
    }
    Graph graph = NumberValues(*whole, {.feeds = arrays, .fetches = results});
    RemoveDeadCode(graph);
    std::vector<ValueId> read = graph.from_scope;
    std::ranges::remove_copy(graph.feeds, std::back_inserter(read), kNoValue);
    const std::vector<int> uses = graph.CountUses();
    Names feeds;
    for (const ValueId value : read) {
      const std::string& name = graph.values[value].name;
      if (PositionIn(own.target_gradients, name) >= 0 || graph.values[value].var->Block() != &block) continue;
      if (forward_program != nullptr)
        saved.push_back({name, IsWritten(name) ? -1 : PositionIn(inputs, name), -1, uses[value] > 0});
      const auto found = std::ranges::find(saved, name, &Saved::name);
      if (found == saved.end() || (uses[value] > 0 && !found->elements)) return pullback;
      pullback.saved.push_back(static_cast<int>(found - saved.begin()));
      feeds.push_back(name);
    }
    feeds.insert(feeds.end(), own.target_gradients.begin(), own.target_gradients.end());
    pullback.function = std::make_unique<EagerFunction>(std::move(whole), feeds, results, kPullback, execute);
    return pullback;
  }

  bool IsWritten(const std::string& name) const {
    return std::ranges::any_of(program.Block(0).AllOps(),
                               [&](const OpDesc* op) { return PositionIn(op->OutputArgumentNames(), name) >= 0; });
  }

  // One op gets a pullback for just the outputs that have gradients. Otherwise the others' are zeros.
  const Pullback& PullbackFor(const Eagers& gradients) {
    if (failure) throw EnforceNotMet(*failure);
    if (kind != kOneOp || outputs.size() == 1) return pullbacks[0];
    std::vector<bool> seeded(outputs.size());
    for (size_t i = 0; i < gradients.size(); ++i) seeded[i] = gradients[i] != nullptr;
    auto found = std::ranges::find(pullbacks, seeded, &Pullback::seeded);
    if (found == pullbacks.end() && pullbacks.size() < kMostPullbacks) found = pullbacks.insert(found, Derive(seeded));
    return found != pullbacks.end() && (found->function || found->inputs.empty()) ? *found : pullbacks[0];
  }

  static constexpr size_t kMostPullbacks = 8;
  ProgramDesc program;
  const Names inputs, outputs;
  const Kind kind;
  const Execute execute;
  GradientRequest request;
  std::optional<EnforceNotMet> failure;
  std::vector<Saved> saved;
  std::deque<Pullback> pullbacks;
  std::unique_ptr<ProgramDesc> forward_program;  // Null if it is `program`.
  std::unique_ptr<Runner> forward;
};

EagerFunction::EagerFunction(std::unique_ptr<ProgramDesc> program, Names inputs, Names outputs, Kind kind,
                             Execute execute)
    : program_(std::move(program)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      kind_(kind),
      execute_(execute) {}

EagerFunction::~EagerFunction() = default;

const std::shared_ptr<EagerFunction::Derivation>& EagerFunction::DerivationFor(std::span<const Eager> inputs) {
  constexpr size_t kMostDerivations = 64;
  const SmallList<uint64_t, 8> signature(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    signature[i] = kind_ == kOneOp ? Signature(inputs[i], needs_sizes_) : NeedsGradient(inputs[i]);
  }
  for (const auto& [known, derivation] : derivations_) {
    if (std::ranges::equal(known, signature)) return derivation;
  }
  auto fresh = std::make_shared<Derivation>(*this, inputs);
  if (kind_ == kOneOp && !needs_sizes_ && fresh->failure && fresh->failure->code() != ErrorCode::kUnimplemented) {
    needs_sizes_ = true;
    derivations_.clear();
    return DerivationFor(inputs);
  }
  if (derivations_.size() == kMostDerivations) derivations_.erase(derivations_.begin());
  return derivations_.emplace_back(std::vector(signature.begin(), signature.end()), std::move(fresh)).second;
}

Eagers EagerFunction::Call(std::span<const Eager> inputs) {
  OARLOCK_CHECK(inputs.size() == inputs_.size(), "the function takes ", inputs_.size(), " tensors, not ",
                inputs.size());
  if (!GradientsEnabled() || std::ranges::none_of(inputs, NeedsGradient)) {
    if (!plain_) plain_ = std::make_unique<Runner>(*program_, inputs_, outputs_, execute_);
    return plain_->Run(inputs);
  }
  const std::shared_ptr<Derivation> derivation = DerivationFor(inputs);
  Eagers results = derivation->forward->Run(inputs);
  if (!derivation->failure && !derivation->pullbacks[0].function) {
    results.resize(outputs_.size());
    return results;
  }

  RecycledVector<Edge> edges(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (NeedsGradient(inputs[i])) edges[i] = EdgeOf(inputs[i]);
  }
  const auto node = MakeRecycled<TapeNode>();
  node->derivation = derivation;
  node->factor_type = FactorType();
  node->inputs = std::move(edges);
  // The outputs' shapes follow the saved values, for the gradients that turn out to be zeros.
  const bool several = outputs_.size() > 1;
  node->saved.reserve(derivation->saved.size() + (several ? outputs_.size() : 0));
  for (Derivation::Saved& each : derivation->saved) {
    const Eager& value = each.input >= 0 ? inputs[each.input] : results[each.result];
    node->saved.push_back(DetachedAgain(value->value, each.elements, each.last));
  }
  results.resize(outputs_.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (several) node->saved.push_back(Detached(results[i]->value, false));
    if (!HoldsFloats(*results[i]) || !(derivation->failure || derivation->pullbacks[0].seeded[i])) continue;
    results[i]->origin = {node, static_cast<int>(i)};
    results[i]->stop_gradient = false;
  }
  return results;
}

Eagers TapeNode::Backward(const std::shared_ptr<TapeNode>& self, const Eagers& gradients, bool record) const {
  if (custom) return custom(gradients);
  const FactorTypeGuard as_before(factor_type);
  const auto& pullback = derivation->PullbackFor(gradients);
  Eagers results(inputs.size());
  if (!pullback.function) return results;
  Eagers arguments;
  arguments.reserve(pullback.saved.size() + pullback.seeded.size());
  const bool anew = record && pullback.from_inputs;
  for (size_t i = 0; i < (anew ? inputs.size() : pullback.saved.size()); ++i) {
    const size_t index = anew ? i : pullback.saved[i];
    arguments.push_back(saved[index]);
    const auto& each = derivation->saved[index];
    if (!record || !each.elements || !HoldsFloats(*saved[index])) continue;
    if (each.result >= std::ssize(derivation->outputs)) {
      Fail({"gradients of gradients do not pass through ", derivation->kind == EagerFunction::kOneOp
                                                               ? derivation->program.Block(0).Op(0)->Type()
                                                               : "a traced function"},
           ErrorCode::kUnimplemented);
    }
    EagerValue& linked = *(arguments.back() = Detached(saved[index]->value));
    linked.origin = each.input >= 0 ? inputs[each.input] : Edge{self, each.result};
    linked.stop_gradient = !linked.origin.node;
  }
  for (size_t i = 0; i < pullback.seeded.size(); ++i) {
    if (!pullback.seeded[i]) continue;
    const bool given = i < gradients.size() && gradients[i];
    arguments.push_back(given ? gradients[i] : ZerosLike(saved[derivation->saved.size() + i]));
  }
  Eagers found = (anew ? pullback.from_inputs : pullback.function)->Call(arguments);
  for (size_t i = 0; i < found.size(); ++i) {
    OARLOCK_CHECK(!record || !IsSparse(found[i]), "create_graph needs an embedding that is not sparse");
    results[pullback.inputs[i]] = std::move(found[i]);
  }
  return results;
}

std::shared_ptr<EagerFunction> FunctionOfOp(const std::string& type, const SlotCounts& inputs,
                                            const SlotCounts& outputs, const std::map<std::string, Attribute>& attrs) {
  auto program = std::make_unique<ProgramDesc>();
  BlockDesc& block = *program->MutableBlock(0);
  OpDesc& op = *block.AppendOp();
  op.SetType(type);
  const auto fill = [&](const SlotCounts& slots, const char* stem, auto set) {
    Names all;
    for (const auto& [slot, count] : slots) {
      Names names(count);
      for (std::string& name : names) name = all.emplace_back(block.Var(Join({stem, all.size()}))->Name());
      (op.*set)(slot, names);
    }
    return all;
  };
  Names input_names = fill(inputs, "operand_", &OpDesc::SetInput);
  Names output_names = fill(outputs, "result_", &OpDesc::SetOutput);
  for (const auto& [name, value] : attrs) SetAttrAsDeclared(op, name, value);
  return std::make_shared<EagerFunction>(std::move(program), std::move(input_names), std::move(output_names),
                                         EagerFunction::kOneOp);
}

Eager ZerosLike(const Eager& value) {
  static auto* const zeros = new std::shared_ptr(FunctionOfOp("fill_zeros_like", {{"X", 1}}, {{"Out", 1}}, {}));
  const Eager shape = Detached(value->value, false);
  return (*zeros)->Call({&shape, 1})[0];
}

}  // namespace oarlock
