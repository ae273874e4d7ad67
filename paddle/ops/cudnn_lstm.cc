// Layers of LSTMs, in one or both directions, over a [steps, batch, width] input, with the weights in one vector as
// cuDNN lays them out. For each layer and direction in turn it has the input's matrix [4 size, width] and the state's
// [4 size, size]; then, for each in turn, two biases of 4 size, which are added.
#include "paddle/device/recurrence.h"
#include "paddle/ops/ops.h"
#include "paddle/ops/random.h"

namespace oarlock {
namespace {

// A matrix that starts `offset` elements into a tensor.
Tensor Part(const Tensor& whole, int64_t offset, int64_t rows, int64_t columns) {
  return Reshaped(Reshaped(whole, {whole.numel()}).Slice(offset, offset + rows * columns), {rows, columns});
}

Matrix MatrixOf(const Tensor& matrix) { return {matrix.raw(), matrix.dims()[1]}; }

class LstmStack : public Op {
 public:
  explicit LstmStack(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(size_ > 0 && layers_ > 0, "hidden_size and num_layers must be positive");
    OARLOCK_CHECK(rate_ >= 0 && rate_ <= 1, "dropout_prob must be 0 to 1, not ", rate_);
  }

 protected:
  // One direction's parts of W, or of its gradient.
  struct Weights {
    Tensor input, state, biases;
  };

  // What one direction of one layer leaves in the reserve, which is [layers, directions * kPlanes, rows, size].
  struct Record {
    Tensor gates, cells, hidden;
  };
  static constexpr int64_t kPlanes = 8;  // Those six, and its share of the layer's output and of the mask.

  void CheckFit(const Context& c) const {
    c.CheckRank(input_, 3);
    const DDim& dims = c[input_].dims();
    for (const Input state : {initial_hidden_, initial_cell_}) c.CheckShape(state, StateDims(c));
    for (const Input other : {initial_hidden_, initial_cell_, weights_}) c.CheckSameType(input_, other);
    if (dims[2] < 0) return;
    CheckedBytes({layers_, size_, size_ + dims[2]}, DType::UINT8);  // So that the offsets cannot overflow.
    const int64_t count = MatricesBefore(c, layers_ * directions_) + layers_ * directions_ * 8 * size_;
    OARLOCK_CHECK(Agree(Extent(c[weights_].dims()), count), "W must have ", count, " elements");
  }

  DDim StateDims(const Context& c) const { return {layers_ * directions_, c[input_].dims()[1], size_}; }
  DDim OutputDims(const Context& c) const { return {c[input_].dims()[0], c[input_].dims()[1], directions_ * size_}; }
  DDim ReserveDims(const Context& c, int64_t layers) const { return {layers, directions_ * kPlanes, Rows(c), size_}; }
  int64_t Rows(const Context& c) const { return Extent(c[input_].dims(), 0, 2); }
  int64_t InputWidth(const Context& c, int64_t layer) const {
    return layer == 0 ? c[input_].dims()[2] : directions_ * size_;
  }

  // `index` counts the directions of all the layers.
  Weights WeightsOf(const Context& c, const Tensor& all, int64_t index) const {
    const int64_t offset = MatricesBefore(c, index);
    const int64_t width = InputWidth(c, index / directions_);
    return {Part(all, offset, 4 * size_, width), Part(all, offset + 4 * size_ * width, 4 * size_, size_),
            Part(all, MatricesBefore(c, layers_ * directions_) + index * 8 * size_, 2, 4 * size_)};
  }

  Tensor StateOf(const Tensor& all, int64_t index) const {
    return Part(all, index * all.dims()[1] * size_, all.dims()[1], size_);
  }

  // A reserve of one layer serves them all in turn.
  Tensor Planes(const Tensor& reserve, int64_t layer, int64_t first, int64_t count) const {
    const DDim& dims = reserve.dims();
    return Part(reserve, (layer % dims[0] * dims[1] + first) * dims[2] * size_, dims[2], count * size_);
  }
  Record RecordOf(const Tensor& reserve, int64_t layer, int64_t direction) const {
    const int64_t first = 6 * direction;
    return {Planes(reserve, layer, first, 4), Planes(reserve, layer, first + 4, 1),
            Planes(reserve, layer, first + 5, 1)};
  }
  Tensor OutputOf(const Tensor& reserve, int64_t layer) const {
    return Planes(reserve, layer, 6 * directions_, directions_);
  }
  Tensor MaskOf(const Tensor& reserve, int64_t layer) const {
    return Planes(reserve, layer, 7 * directions_, directions_);
  }

  Tensor InputOf(const Context& c, const Tensor& reserve, int64_t layer) const {
    return layer == 0 ? Part(c[input_], 0, Rows(c), InputWidth(c, 0)) : OutputOf(reserve, layer - 1);
  }

  Recurrence Describe(const Context& c, int64_t direction, const Weights& weights, const Record& record) const {
    return {.cell = Recurrence::kCudnnLstm,
            .gate_activation = Recurrence::kSigmoid,
            .candidate_activation = Recurrence::kTanh,
            .cell_activation = Recurrence::kTanh,
            .reverse = direction == 1,
            .interleaved = true,
            .sequences = Segments::Even(c[input_].dims()[1], c[input_].dims()[0]),
            .size = size_,
            .input = &record.gates,
            .weight = &weights.state,
            .steps = {&record.hidden, &record.cells},
            .gates = &record.gates,
            .memos = c.memos()};
  }

  // Copies a direction's rows to its columns of the layer's output, or back.
  void CopyColumns(const Context& c, const Tensor& own, const Tensor& joined, int64_t direction, bool back) const {
    const int64_t bytes = RowBytes(own);
    char* columns = BytesOf(joined) + direction * bytes;
    Copier copier(c.device());
    copier.Add(back ? RowCopy{columns, own.raw(), bytes, Rows(c), directions_ * bytes, bytes}
                    : RowCopy{own.raw(), columns, bytes, Rows(c), bytes, directions_ * bytes});
    copier.Flush();
  }

  Input input_ = In("Input", kReals);
  Input initial_hidden_ = In("InitH", kReals);
  Input initial_cell_ = In("InitC", kReals);
  Input weights_ = In("W", kReals);
  int64_t size_ = Attr("hidden_size", 100);
  int64_t layers_ = Attr("num_layers", 1);
  int64_t directions_ = Attr("is_bidirec", false) ? 2 : 1;
  double rate_ = RealAttr(*this, "dropout_prob", 0);
  bool drops_ = !Attr("is_test", false) && rate_ > 0;  // Between layers.
  Expression dropout_ = Select(Term::Input(1), Term::Input(0) * (rate_ == 1 ? 0 : 1 / (1 - rate_)), 0);

 private:
  int64_t MatricesBefore(const Context& c, int64_t index) const {
    const int64_t first = std::min(index, directions_);
    return 4 * size_ * (first * InputWidth(c, 0) + (index - first) * InputWidth(c, 1) + index * size_);
  }
};

class CudnnLstm final : public LstmStack {
 public:
  explicit CudnnLstm(Binder& binder) : LstmStack(binder) {
    IgnoreInputs({"Cache"});
    // These sized cuDNN's descriptors; the input's shape says the same.
    Attr("max_len", 20);
    Attr("input_size", 10);
  }

  void Infer(Context& c) const override {
    CheckFit(c);
    const DType type = c[input_].type();
    c.Shape(out_, type, OutputDims(c));
    for (const Output state : {last_hidden_, last_cell_}) c.Shape(state, type, StateDims(c));
    c.Shape(reserve_, type, ReserveDims(c, layers_));
  }

  void Compute(Context& c) const override {
    const Tensor* kept = c.IfWanted(reserve_);
    const Temporary passing(c, c[input_].type(), ReserveDims(c, kept != nullptr ? 0 : 1));
    const Tensor& reserve = kept != nullptr ? *kept : passing;
    for (int64_t layer = 0; layer < layers_; ++layer) {
      for (int64_t direction = 0; direction < directions_; ++direction) RunDirection(c, reserve, layer, direction);
      const bool last = layer + 1 == layers_;
      Tensor output = last ? c[out_] : OutputOf(reserve, layer);
      for (int64_t direction = 0; direction < directions_; ++direction) {
        CopyColumns(c, RecordOf(reserve, layer, direction).hidden, output, direction, false);
      }
      if (last || !drops_) continue;
      Tensor mask = MaskOf(reserve, layer);
      c.device().Run(RandomFill{Distribution::kBernoulli, 1 - rate_, 0, keys_.Next(int64_t{seed_} + 1), &mask});
      c.Apply(dropout_, {{&output}, {&mask}}, {&output});
    }
  }

 private:
  void RunDirection(const Context& c, const Tensor& reserve, int64_t layer, int64_t direction) const {
    const int64_t index = layer * directions_ + direction;
    const Weights weights = WeightsOf(c, c[weights_], index);
    const Record record = RecordOf(reserve, layer, direction);
    const Tensor input = InputOf(c, reserve, layer);
    Memo packed;  // The weight's storage keeps what it refers to.
    c.device().Run(Gemm{.type = input.type(),
                        .m = Rows(c),
                        .k = input.dims()[1],
                        .n = 4 * size_,
                        .a = MatrixOf(input),
                        .b = MatrixOf(weights.input).Transposed(),
                        .c = record.gates.raw(),
                        .c_stride = 4 * size_,
                        .addend = weights.biases.raw(),
                        .b_storage = weights.input.storage(),
                        .memo = &packed});
    const Tensor bias = weights.biases.Slice(1, 2);
    const std::array states{StateOf(c[initial_hidden_], index), StateOf(c[initial_cell_], index),
                            StateOf(c[last_hidden_], index), StateOf(c[last_cell_], index)};
    Recurrence r = Describe(c, direction, weights, record);
    r.bias = &bias;
    r.initial = {&states[0], &states[1]};
    r.last = {&states[2], &states[3]};
    c.device().Run(r);
  }

  Output out_ = Out("Out");
  Output last_hidden_ = Out("last_h");
  Output last_cell_ = Out("last_c");
  Output reserve_ = Out("Reserve", kOptional);
  int seed_ = Attr("seed", -1);  // -1 is any.
  RandomKeys keys_{*this};
};

class CudnnLstmGradient final : public LstmStack {
 public:
  using LstmStack::LstmStack;

  void Infer(Context& c) const override {
    CheckFit(c);
    c.CheckShape(reserve_, ReserveDims(c, layers_));
    c.CheckShape(upstream_, OutputDims(c));
    for (const Input state : {hidden_upstream_, cell_upstream_}) c.CheckShape(state, StateDims(c));
    for (const Input other : {reserve_, upstream_, hidden_upstream_, cell_upstream_}) c.CheckSameType(input_, other);
    c.ShapeLike(input_gradient_, c[input_]);
    c.ShapeLike(hidden_gradient_, c[initial_hidden_]);
    c.ShapeLike(cell_gradient_, c[initial_cell_]);
    c.ShapeLike(weights_gradient_, c[weights_]);
  }

  void Compute(Context& c) const override {
    // The gradients of the layers' outputs take turns in these.
    const DDim dims{Rows(c), directions_ * size_};
    Temporary even(c, c[input_].type(), dims);
    Temporary odd(c, c[input_].type(), dims);
    const Tensor* above = &c[upstream_];
    for (int64_t layer = layers_ - 1; layer >= 0; --layer) {
      Tensor* below = layer == 0 ? c.IfWanted(input_gradient_) : layer % 2 == 0 ? &even : &odd;
      for (int64_t direction = 0; direction < directions_; ++direction)
        RunDirection(c, layer, direction, *above, below);
      if (layer > 0 && drops_) {
        const Tensor mask = MaskOf(c[reserve_], layer - 1);
        c.Apply(dropout_, {{below}, {&mask}}, {below});
      }
      above = below;
    }
  }

 private:
  void RunDirection(const Context& c, int64_t layer, int64_t direction, const Tensor& above,
                    const Tensor* below) const {
    const int64_t index = layer * directions_ + direction;
    const DType type = above.type();
    const Weights weights = WeightsOf(c, c[weights_], index);
    const Weights gradients = WeightsOf(c, c[weights_gradient_], index);
    const Record record = RecordOf(c[reserve_], layer, direction);
    const Temporary upstream(c, type, record.hidden.dims());
    const Temporary slopes(c, type, record.gates.dims());
    CopyColumns(c, upstream, above, direction, true);
    const Tensor bias = gradients.biases.Slice(0, 1);
    const std::array states{StateOf(c[initial_hidden_], index),  StateOf(c[initial_cell_], index),
                            StateOf(c[hidden_upstream_], index), StateOf(c[cell_upstream_], index),
                            StateOf(c[hidden_gradient_], index), StateOf(c[cell_gradient_], index)};
    RecurrenceGradient g{.forward = Describe(c, direction, weights, record),
                         .steps = {&upstream, nullptr},
                         .last = {&states[2], &states[3]},
                         .input = &slopes,
                         .weight = &gradients.state,
                         .bias = &bias,
                         .initial = {&states[4], &states[5]}};
    g.forward.initial = {&states[0], &states[1]};
    c.device().Run(g);
    Copier copier(c.device());
    copier.Add({bias.raw(), BytesOf(bias) + RowBytes(bias), RowBytes(bias)});
    copier.Flush();

    const Tensor input = InputOf(c, c[reserve_], layer);
    const int64_t width = input.dims()[1];
    c.device().Run(Gemm{type, 4 * size_, Rows(c), width, MatrixOf(slopes).Transposed(), MatrixOf(input),
                        gradients.input.raw(), width});
    if (below == nullptr) return;
    c.device().Run(Gemm{type, Rows(c), 4 * size_, width, MatrixOf(slopes), MatrixOf(weights.input), below->raw(), width,
                        1, direction == 0 ? nullptr : below->raw(), width});
  }

  Input reserve_ = In("Reserve", kReals);
  Input upstream_ = In("Out@GRAD", kReals);
  Input hidden_upstream_ = In("last_h@GRAD", kReals);
  Input cell_upstream_ = In("last_c@GRAD", kReals);
  Output input_gradient_ = Out("Input@GRAD", kOptional);
  Output hidden_gradient_ = Out("InitH@GRAD");
  Output cell_gradient_ = Out("InitC@GRAD");
  Output weights_gradient_ = Out("W@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<CudnnLstm>("cudnn_lstm", "Layers of LSTMs over a time-major batch, with their weights in cuDNN's layout.");
  Register<CudnnLstmGradient>("cudnn_lstm_grad", "The gradients of the input, the weights and the initial states.");
}

}  // namespace oarlock
