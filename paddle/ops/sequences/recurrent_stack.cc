// Layers of recurrent cells, in one or both directions, over a [steps, batch, width] input. Each direction of each
// layer has the input's matrix [gates size, width], the state's [gates size, size], and a bias for each. All the
// matrices come before all the biases: in one vector for cudnn_lstm, as cuDNN lays them out, and in a list for rnn.
#include "paddle/device/recurrence.h"
#include "paddle/ops/ops.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

// A matrix that starts `offset` elements into a tensor.
Tensor Part(const Tensor& whole, int64_t offset, int64_t rows, int64_t columns) {
  return Reshaped(Reshaped(whole, {whole.numel()}).Slice(offset, offset + rows * columns), {rows, columns});
}

Matrix MatrixOf(const Tensor& matrix) { return {matrix.raw(), matrix.dims()[1]}; }

// The rows that the cells work on: those of the input, or if there are lengths, each sequence's without its padding.
class Batch {
 public:
  Batch(const Context& c, const DDim& dims, Input lengths) : c_(c), steps_(dims[0]), count_(dims[1]) {
    if (!lengths) return;
    offsets_.push_back(0);
    for (const int64_t length : c.Integers(lengths)) {
      OARLOCK_CHECK(length >= 0 && length <= steps_, "a sequence's length must be 0 to ", steps_, ", not ", length);
      offsets_.push_back(offsets_.back() + length);
    }
  }

  bool packed() const { return !offsets_.empty(); }
  Segments sequences() const { return packed() ? Segments::Of(offsets_) : Segments::Even(count_, steps_); }
  int64_t rows() const { return sequences().Rows(); }

  // The matrix that stands for a padded tensor: a view of it, unless the rows are packed.
  class Rows : public Tensor {
   public:
    Rows(const Batch& batch, const Tensor& padded) : batch_(batch), padded_(padded) {
      const DDim dims{batch.rows(), padded.dims()[2]};
      if (batch.packed()) own_.emplace(batch.c_, padded.type(), dims);
      ShareDataWith(own_ ? *own_ : padded).Resize(dims);
    }

    void Read() { Copy(false); }
    void Write() {
      if (own_) batch_.c_.device().Fill(padded_, 0);
      Copy(true);
    }

   private:
    void Copy(bool back) {
      if (!own_) return;
      const int64_t bytes = RowBytes(*this);
      const Segments sequences = batch_.sequences();
      Copier copier(batch_.c_.device());
      for (int64_t i = 0; i < sequences.count; ++i) {
        char* spread = BytesOf(padded_) + i * bytes;
        char* dense = BytesOf(*this) + sequences.Begin(i) * bytes;
        copier.Add(back ? RowCopy{dense, spread, bytes, sequences.Length(i), bytes, sequences.count * bytes}
                        : RowCopy{spread, dense, bytes, sequences.Length(i), sequences.count * bytes, bytes});
      }
      copier.Flush();
    }

    const Batch& batch_;
    Tensor padded_;
    std::optional<Temporary> own_;
  };

 private:
  const Context& c_;
  int64_t steps_, count_;
  std::vector<size_t> offsets_;
};

class Stack : public Op {
 public:
  Stack(Binder& binder, bool listed)
      : Op(binder),
        listed_(listed),
        initial_(StateSlots<Input>("PreState", "InitH", "InitC")),
        weights_(listed ? In("WeightList", kReals, kMany) : In("W", kReals)),
        lengths_(listed ? In("SequenceLength", kIndices, kOptional) : Input()) {
    OARLOCK_CHECK(size_ > 0 && layers_ > 0, "hidden_size and num_layers must be positive");
    OARLOCK_CHECK(rate_ >= 0 && rate_ <= 1, "dropout_prob must be 0 to 1, not ", rate_);
    const int mode = listed ? Choice("mode", "LSTM", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"}) : 0;
    settings_.cell = mode == 0 ? Recurrence::kCudnnLstm : mode == 1 ? Recurrence::kCudnnGru : Recurrence::kCudnnPlain;
    if (mode == 3) settings_.candidate_activation = Recurrence::kRelu;
  }

 protected:
  // One direction's weights, or their gradients.
  struct Weights {
    Tensor input, state, input_bias, state_bias;
  };

  // What one direction of one layer leaves in the reserve, which is [layers, directions * Planes(), rows, size].
  struct Record {
    Tensor gates, cells, hidden;
  };

  // The hidden state and, for an LSTM, the cell: in one slot of rnn, or in two of cudnn_lstm.
  template <typename Side>
  Side StateSlots(const char* list, const char* hidden, const char* cell) {
    const auto declare = [&](const char* slot, Arity arity) {
      if constexpr (std::is_same_v<Side, Input>) {
        return In(slot, kReals, arity);
      } else {
        return Out(slot, arity);
      }
    };
    if (listed_) return declare(list, kMany);
    Side both = declare(hidden, kOne);
    both.count += declare(cell, kOne).count;
    return both;
  }

  int StateCount() const { return settings_.cell == Recurrence::kCudnnLstm ? 2 : 1; }
  int64_t GateWidth() const { return settings_.GateCount() * size_; }

  void CheckStates(const Context& c, Input states) const {
    OARLOCK_CHECK(states.count == StateCount(), "the cell has ", StateCount(), " states, not ", states.count);
    for (int i = 0; i < states.count; ++i) {
      c.CheckShape(states[i], StateDims(c));
      c.CheckSameType(input_, states[i]);
    }
  }

  void ShapeStates(const Context& c, Output states) const {
    OARLOCK_CHECK(states.count == StateCount(), "the cell gives ", StateCount(), " states, not ", states.count);
    for (int i = 0; i < states.count; ++i) c.Shape(states[i], c[input_].type(), StateDims(c));
  }

  void CheckFit(const Context& c) const {
    c.CheckRank(input_, 3);
    const DDim& dims = c[input_].dims();
    CheckStates(c, initial_);
    c.CheckShape(lengths_, {dims[1]});
    for (int i = 0; i < weights_.count; ++i) c.CheckSameType(input_, weights_[i]);
    const int64_t all = layers_ * directions_;
    if (listed_) {
      OARLOCK_CHECK(weights_.count == 4 * all, "WeightList must have ", 4 * all, " tensors, not ", weights_.count);
      for (int i = 0; i < 2 * all; ++i) {
        c.CheckShape(weights_[i], {GateWidth(), i % 2 == 0 ? InputWidth(c, i / 2 / directions_) : size_});
        c.CheckShape(weights_[weights_.count / 2 + i], {GateWidth()});
      }
    } else if (dims[2] >= 0) {
      CheckedBytes({layers_, size_, size_ + dims[2]}, DType::UINT8);  // So that the offsets cannot overflow.
      const int64_t count = MatricesBefore(c, all) + all * 2 * GateWidth();
      OARLOCK_CHECK(Agree(Extent(c[weights_].dims()), count), "W must have ", count, " elements");
    }
  }

  DDim StateDims(const Context& c) const { return {layers_ * directions_, c[input_].dims()[1], size_}; }
  DDim OutputDims(const Context& c) const { return {c[input_].dims()[0], c[input_].dims()[1], directions_ * size_}; }
  DDim ReserveDims(const Context& c, int64_t layers) const {
    // Each direction has its record, and its share of the layer's output and of the mask.
    return {layers, directions_ * (RecordPlanes() + 2), Extent(c[input_].dims(), 0, 2), size_};
  }
  int64_t InputWidth(const Context& c, int64_t layer) const {
    return layer == 0 ? c[input_].dims()[2] : directions_ * size_;
  }

  // `index` counts the directions of all the layers.
  template <typename Side>
  Weights WeightsOf(const Context& c, Side slot, int64_t index) const {
    if (listed_) {
      const int matrices = static_cast<int>(2 * index);
      const int biases = slot.count / 2 + matrices;
      return {c[slot[matrices]], c[slot[matrices + 1]], c[slot[biases]], c[slot[biases + 1]]};
    }
    const Tensor& all = c[slot];
    const int64_t offset = MatricesBefore(c, index);
    const int64_t width = InputWidth(c, index / directions_);
    const int64_t biases = MatricesBefore(c, layers_ * directions_) + index * 2 * GateWidth();
    return {Part(all, offset, GateWidth(), width), Part(all, offset + GateWidth() * width, GateWidth(), size_),
            Part(all, biases, 1, GateWidth()), Part(all, biases + GateWidth(), 1, GateWidth())};
  }

  // One direction's rows of the states.
  struct States {
    Recurrence::States View() const { return {&parts[0], count > 1 ? &parts[1] : nullptr}; }
    int count;
    std::array<Tensor, 2> parts;
  };
  template <typename Side>
  States StatesOf(const Context& c, Side slot, int64_t index) const {
    const int64_t count = c[input_].dims()[1];
    States states{slot.count, {}};
    for (int i = 0; i < slot.count; ++i) states.parts[i] = Part(c[slot[i]], index * count * size_, count, size_);
    return states;
  }

  Record RecordOf(const Batch& batch, const Tensor& reserve, int64_t layer, int64_t direction) const {
    const int64_t first = RecordPlanes() * direction;
    const int64_t gates = settings_.GateCount();
    return {Planes(batch, reserve, layer, first, gates), Planes(batch, reserve, layer, first + gates, 1),
            Planes(batch, reserve, layer, first + gates + 1, 1)};
  }
  Tensor OutputOf(const Batch& batch, const Tensor& reserve, int64_t layer) const {
    return Planes(batch, reserve, layer, RecordPlanes() * directions_, directions_);
  }
  Tensor MaskOf(const Batch& batch, const Tensor& reserve, int64_t layer) const {
    return Planes(batch, reserve, layer, (RecordPlanes() + 1) * directions_, directions_);
  }

  Recurrence Describe(const Context& c, const Batch& batch, int64_t direction, const Weights& weights,
                      const Record& record) const {
    Recurrence r = settings_;
    r.reverse = direction == 1;
    r.interleaved = !batch.packed();
    r.sequences = batch.sequences();
    r.size = size_;
    r.input = r.gates = &record.gates;
    r.weight = &weights.state;
    r.bias = &weights.state_bias;
    r.steps = {&record.hidden, &record.cells};
    r.memos = c.memos();
    return r;
  }

  // Copies a direction's rows to its columns of the layer's output, or back.
  void CopyColumns(const Context& c, const Tensor& own, const Tensor& joined, int64_t direction, bool back) const {
    const int64_t bytes = RowBytes(own);
    char* columns = BytesOf(joined) + direction * bytes;
    Copier copier(c.device());
    copier.Add(back ? RowCopy{columns, own.raw(), bytes, own.dims()[0], directions_ * bytes, bytes}
                    : RowCopy{own.raw(), columns, bytes, own.dims()[0], bytes, directions_ * bytes});
    copier.Flush();
  }

  const bool listed_;
  Input input_ = In("Input", kReals);
  Input initial_, weights_, lengths_;
  int64_t size_ = Attr("hidden_size", 100);
  int64_t layers_ = Attr("num_layers", 1);
  int64_t directions_ = Attr("is_bidirec", false) ? 2 : 1;
  double rate_ = RealAttr(*this, "dropout_prob", 0);
  bool drops_ = !Attr("is_test", false) && rate_ > 0;  // Between layers.
  Expression dropout_ = Select(Term::Input(1), Term::Input(0) * (rate_ == 1 ? 0 : 1 / (1 - rate_)), 0);

 private:
  int64_t RecordPlanes() const { return settings_.GateCount() + 2; }

  // A reserve of one layer serves them all in turn.
  Tensor Planes(const Batch& batch, const Tensor& reserve, int64_t layer, int64_t first, int64_t count) const {
    const DDim& dims = reserve.dims();
    return Part(reserve, (layer % dims[0] * dims[1] + first) * dims[2] * size_, batch.rows(), count * size_);
  }

  int64_t MatricesBefore(const Context& c, int64_t index) const {
    const int64_t first = std::min(index, directions_);
    return GateWidth() * (first * InputWidth(c, 0) + (index - first) * InputWidth(c, 1) + index * size_);
  }

  Recurrence settings_{.gate_activation = Recurrence::kSigmoid,
                       .candidate_activation = Recurrence::kTanh,
                       .cell_activation = Recurrence::kTanh};
};

class StackForward final : public Stack {
 public:
  StackForward(Binder& binder, bool listed) : Stack(binder, listed) {
    listed ? IgnoreOutputs({"DropoutState"}) : IgnoreInputs({"Cache"});
    // These sized cuDNN's descriptors; the input's shape says the same.
    if (!listed) Attr("max_len", 20);
    Attr("input_size", 10);
  }

  void Infer(Context& c) const override {
    CheckFit(c);
    c.Shape(out_, c[input_].type(), OutputDims(c));
    ShapeStates(c, last_);
    c.Shape(reserve_, c[input_].type(), ReserveDims(c, layers_));
  }

  void Compute(Context& c) const override {
    const Tensor* kept = c.IfWanted(reserve_);
    const Temporary passing(c, c[input_].type(), ReserveDims(c, kept != nullptr ? 0 : 1));
    const Tensor& reserve = kept != nullptr ? *kept : passing;
    const Batch batch(c, c[input_].dims(), lengths_);
    Batch::Rows first(batch, c[input_]);
    Batch::Rows result(batch, c[out_]);
    first.Read();
    Tensor rows = first;
    for (int64_t layer = 0; layer < layers_; ++layer) {
      for (int64_t direction = 0; direction < directions_; ++direction) {
        RunDirection(c, batch, layer * directions_ + direction, rows, RecordOf(batch, reserve, layer, direction));
      }
      const bool last = layer + 1 == layers_;
      rows = last ? Tensor(result) : OutputOf(batch, reserve, layer);
      for (int64_t direction = 0; direction < directions_; ++direction) {
        CopyColumns(c, RecordOf(batch, reserve, layer, direction).hidden, rows, direction, false);
      }
      if (last || !drops_) continue;
      Tensor mask = MaskOf(batch, reserve, layer);
      c.device().Run(RandomFill{Distribution::kBernoulli, 1 - rate_, 0, keys_.Next(seed_), &mask});
      c.Apply(dropout_, {{&rows}, {&mask}}, {&rows});
    }
    result.Write();
  }

 private:
  void RunDirection(const Context& c, const Batch& batch, int64_t index, const Tensor& input,
                    const Record& record) const {
    const Weights weights = WeightsOf(c, weights_, index);
    Memo packed;  // The weight's storage keeps what it refers to.
    c.device().Run(Gemm{.type = input.type(),
                        .m = batch.rows(),
                        .k = input.dims()[1],
                        .n = GateWidth(),
                        .a = MatrixOf(input),
                        .b = MatrixOf(weights.input).Transposed(),
                        .c = record.gates.raw(),
                        .c_stride = GateWidth(),
                        .addend = weights.input_bias.raw(),
                        .b_storage = weights.input.storage(),
                        .memo = &packed});
    const States initial = StatesOf(c, initial_, index);
    const States last = StatesOf(c, last_, index);
    Recurrence r = Describe(c, batch, index % directions_, weights, record);
    r.initial = initial.View();
    r.last = last.View();
    c.device().Run(r);
  }

  Output out_ = Out("Out");
  Output last_ = StateSlots<Output>("State", "last_h", "last_c");
  Output reserve_ = Out("Reserve", kOptional);
  int64_t seed_ = listed_ ? Attr("seed", 0) : int64_t{Attr("seed", -1)} + 1;  // The default is any.
  RandomKeys keys_{*this};
};

class StackGradient final : public Stack {
 public:
  using Stack::Stack;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.CheckShape(reserve_, ReserveDims(c, layers_));
    c.CheckShape(upstream_, OutputDims(c));
    CheckStates(c, last_upstream_);
    for (const Input other : {reserve_, upstream_}) c.CheckSameType(input_, other);
    c.ShapeLike(input_gradient_, c[input_]);
    ShapeStates(c, initial_gradient_);
    OARLOCK_CHECK(weights_gradient_.count == weights_.count, "each weight must have one gradient");
    for (int i = 0; i < weights_.count; ++i) c.ShapeLike(weights_gradient_[i], c[weights_[i]]);
  }

  void Compute(Context& c) const override {
    const Batch batch(c, c[input_].dims(), lengths_);
    Batch::Rows first(batch, c[input_]);
    Batch::Rows upstream(batch, c[upstream_]);
    std::optional<Batch::Rows> result;
    if (const Tensor* wanted = c.IfWanted(input_gradient_)) result.emplace(batch, *wanted);
    first.Read();
    upstream.Read();
    // The gradients of the layers' outputs take turns in these.
    Temporary even(c, first.type(), upstream.dims());
    Temporary odd(c, first.type(), upstream.dims());
    const Tensor* above = &upstream;
    for (int64_t layer = layers_ - 1; layer >= 0; --layer) {
      Tensor* below = layer % 2 == 0 ? &even : &odd;
      if (layer == 0) below = result ? &*result : nullptr;
      const Tensor input = layer == 0 ? Tensor(first) : OutputOf(batch, c[reserve_], layer - 1);
      for (int64_t direction = 0; direction < directions_; ++direction) {
        RunDirection(c, batch, layer * directions_ + direction, input, *above, below);
      }
      if (layer > 0 && drops_) {
        const Tensor mask = MaskOf(batch, c[reserve_], layer - 1);
        c.Apply(dropout_, {{below}, {&mask}}, {below});
      }
      above = below;
    }
    if (result) result->Write();
  }

 private:
  void RunDirection(const Context& c, const Batch& batch, int64_t index, const Tensor& input, const Tensor& above,
                    const Tensor* below) const {
    const int64_t direction = index % directions_;
    const DType type = above.type();
    const Weights weights = WeightsOf(c, weights_, index);
    Weights gradients = WeightsOf(c, weights_gradient_, index);
    const Record record = RecordOf(batch, c[reserve_], index / directions_, direction);
    const Temporary upstream(c, type, record.hidden.dims());
    const Temporary slopes(c, type, record.gates.dims());
    CopyColumns(c, upstream, above, direction, true);
    const States initial = StatesOf(c, initial_, index);
    const States last_upstream = StatesOf(c, last_upstream_, index);
    const States initial_gradient = StatesOf(c, initial_gradient_, index);
    RecurrenceGradient g{.forward = Describe(c, batch, direction, weights, record),
                         .steps = {&upstream, nullptr},
                         .last = last_upstream.View(),
                         .input = &slopes,
                         .weight = &gradients.state,
                         .bias = &gradients.state_bias,
                         .initial = initial_gradient.View()};
    g.forward.initial = initial.View();
    c.device().Run(g);

    const int64_t rows = batch.rows();
    const int64_t width = input.dims()[1];
    c.device().Run(Reduction{Reduction::kSum, &slopes, Segments::Even(1, rows), GateWidth(), &gradients.input_bias});
    c.device().Run(Gemm{type, GateWidth(), rows, width, MatrixOf(slopes).Transposed(), MatrixOf(input),
                        gradients.input.raw(), width});
    if (below == nullptr) return;
    c.device().Run(Gemm{type, rows, GateWidth(), width, MatrixOf(slopes), MatrixOf(weights.input), below->raw(), width,
                        1, direction == 0 ? nullptr : below->raw(), width});
  }

  Input reserve_ = In("Reserve", kReals);
  Input upstream_ = In("Out@GRAD", kReals);
  Input last_upstream_ = StateSlots<Input>("State@GRAD", "last_h@GRAD", "last_c@GRAD");
  Output input_gradient_ = Out("Input@GRAD", kOptional);
  Output initial_gradient_ = StateSlots<Output>("PreState@GRAD", "InitH@GRAD", "InitC@GRAD");
  Output weights_gradient_ = listed_ ? Out("WeightList@GRAD", kMany) : Out("W@GRAD");
};

void Define(const std::string& type, const char* summary, bool listed) {
  Register<StackForward>(type.c_str(), summary, listed);
  Register<StackGradient>((type + "_grad").c_str(), "The gradients of the input, the weights and the initial states.",
                          listed);
}

}  // namespace

OARLOCK_REGISTER_OPS {
  Define("cudnn_lstm", "Layers of LSTMs over a time-major batch, with their weights in cuDNN's layout.", false);
  Define("rnn", "Layers of LSTMs, GRUs or plain cells over a time-major batch; zeros past each length.", true);
}

}  // namespace oarlock
