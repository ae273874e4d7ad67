// Whole layers that Paddle's optimiser leaves in the models that it saves. As there, they have no gradients.
#include <numeric>

#include "paddle/device/formula.h"
#include "paddle/ops/common/ragged.h"

namespace oarlock {
namespace {

Term Activated(Op& op, const char* attr, const char* fallback, const Term& x) {
  switch (op.Choice(attr, fallback, {"sigmoid", "tanh", "relu", "identity", ""})) {
    case 0: return Sigmoid(x);
    case 1: return Tanh(x);
    case 2: return Max(x, 0);
    default: return x;
  }
}

class FullyConnected final : public Op {
 public:
  explicit FullyConnected(Binder& binder) : Op(binder) { Add(kHeavy); }

  void Infer(Context& c) const override {
    const DDim& x = c[x_].dims();
    OARLOCK_CHECK(split_ > 0 && split_ < x.size(), "Input must have more axes than in_num_col_dims, which is ", split_);
    const int64_t depth = Extent(x, split_);
    c.CheckShape(weight_, {depth < 0 ? kUnknown : depth + padding_, kUnknown});
    const int64_t width = c[weight_].dims()[1] - padding_;
    OARLOCK_CHECK(!bias_ || Agree(Extent(c[bias_].dims()), width), "Bias must have ", width, " elements");
    for (const Input other : {weight_, bias_}) c.CheckSameType(x_, other);
    c.ShapeLike(out_, c[x_]).Resize(slice_ddim(x, 0, split_)).mutable_dims().push_back(width);
  }

  Work Estimate(Context& c) const override {
    return {c[x_].numel() * c[weight_].dims()[1] / 32, c[weight_].dims()[1] / 64};
  }

  void Compute(Context& c) const override {
    Tensor& out = c[out_];
    if (out.numel() == 0) return;
    const int64_t depth = Extent(c[x_].dims(), split_);
    const int64_t width = out.dims().back();
    c.device().Run(Gemm{.type = out.type(),
                        .m = out.numel() / width,
                        .k = depth,
                        .n = width,
                        .a = {c[x_].raw(), depth},
                        .b = {c[weight_].raw(), width + padding_},
                        .c = out.raw(),
                        .c_stride = width,
                        .addend = bias_ ? c[bias_].raw() : nullptr,
                        .b_storage = c[weight_].storage(),
                        .memo = c.memos()});
    if (activation_.formulas()[0].code() != Code::kInput) c.Apply(activation_, {{&out}}, {&out});
  }

 private:
  Input x_ = In("Input", kReals);
  Input weight_ = In("W", kReals);
  Input bias_ = In("Bias", kReals, kOptional);
  Output out_ = Out("Out");
  int split_ = Attr("in_num_col_dims", 1);
  int64_t padding_ = Attr("padding_weights", false) ? 4 : 0;  // Unused rows and columns of W.
  Expression activation_ = Activated(*this, "activation_type", "", Term::Input(0));
};

// The input of each step is a mean of the whole sequence, weighted by scores that depend on the previous cell.
class AttentionLstm final : public Op {
 public:
  explicit AttentionLstm(Binder& binder) : Op(binder) {
    IgnoreOutputs({"AttentionedX", "AttentionFCOut", "LSTMX", "LSTMOUT"});
    // Inputs 0 to 3 are the sums for the forget, input and output gates and the candidate; 4 is the previous cell.
    const Term squashed = Activated(*this, "gate_activation", "sigmoid", Term::Input(0));
    const auto open = [&](int index) { return ReplaceInputs(squashed, [&](int) { return Term::Input(index); }); };
    const Term cell =
        open(0) * Term::Input(4) + open(1) * Activated(*this, "candidate_activation", "tanh", Term::Input(3));
    step_ = Expression({cell, open(2) * Activated(*this, "cell_activation", "tanh", cell)});

    // Inputs: the row's share, the cell's share, the bias, the scalar and its bias.
    const Term score = Max(Term::Input(0) + Term::Input(1) + (score_bias_ ? Term::Input(2) : 0), 0);
    score_ = scalar_ ? Max(score * Term::Input(3) + (scalar_bias_ ? Term::Input(4) : 0), 0) : score;
  }

  void Infer(Context& c) const override {
    c.CheckRank(x_, 2);
    c.CheckShape(initial_cell_, {CountSequences(c, x_), kUnknown});
    const int64_t size = c[initial_cell_].dims()[1];
    const int64_t joined = size < 0 || c[x_].dims()[1] < 0 ? kUnknown : size + c[x_].dims()[1];
    OARLOCK_CHECK(size != 0 && c[x_].dims()[1] != 0, "X and the state must have at least one column");
    c.CheckShape(initial_, c[initial_cell_].dims());
    c.CheckShape(score_weight_, {joined, 1});
    c.CheckShape(weight_, {joined, size < 0 ? kUnknown : kGates * size});
    c.CheckShape(bias_, {1, c[weight_].dims()[1]});
    for (const Input single : {score_bias_, scalar_, scalar_bias_}) c.CheckShape(single, {1, 1});
    for (const Input other : {initial_cell_, initial_, score_weight_, weight_, bias_}) c.CheckSameType(x_, other);
    for (const Output state : {hidden_, cell_}) c.ShapeLike(state, c[x_]).mutable_dims()[1] = size;
  }

  void Compute(Context& c) const override {
    const DType type = c[x_].type();
    const int64_t rows = c[x_].dims()[0];
    const int64_t width = c[x_].dims()[1];
    const int64_t size = c[cell_].dims()[1];
    if (rows == 0) return;
    const std::vector<Span> spans = Spans(c, x_);
    const Order order(spans);
    const int64_t count = std::ssize(order.sequences);

    Temporary x(c, type, c[x_].dims());
    Temporary cells(c, type, {count, size});
    Temporary hiddens(c, type, {count, size});
    const Temporary sources(c, order.rows);
    const Temporary sequences(c, order.sequences);
    c.device().Run(Gather{&c[x_], &sources, &x});
    c.device().Run(Gather{&c[initial_cell_], &sequences, &cells});
    initial_ ? c.device().Run(Gather{&c[initial_], &sequences, &hiddens}) : c.device().Fill(hiddens, 0);
    Temporary own_scores(c, type, {rows, 1});
    Multiply(c, x, c[score_weight_].Slice(0, width), own_scores);

    const Temporary owners(c, order.owners);
    for (int64_t step = 0, running = count;; ++step) {
      while (running > 0 && spans[order.sequences[running - 1]].length <= step) --running;
      if (running == 0) return;
      const Segments segments{running, 0, order.offsets.data()};
      Tensor cell = cells.Slice(0, running);
      Tensor hidden = hiddens.Slice(0, running);
      Temporary context(c, type, {running, width});
      Attend(c, x, own_scores, owners, segments, cell, context);
      Advance(c, context, cell, hidden);
      Copier copier(c.device());
      const int64_t bytes = RowBytes(cell);
      for (int64_t i = 0; i < running; ++i) {
        const int64_t row = spans[order.sequences[i]].first + step;
        copier.Add({BytesOf(cell) + i * bytes, BytesOf(c[cell_]) + row * bytes, bytes});
        copier.Add({BytesOf(hidden) + i * bytes, BytesOf(c[hidden_]) + row * bytes, bytes});
      }
      copier.Flush();
    }
  }

 private:
  static constexpr int64_t kGates = 4;

  // The longest sequence comes first, so that those still running at any step are the first few.
  struct Order {
    explicit Order(const std::vector<Span>& spans) : sequences(spans.size()) {
      std::iota(sequences.begin(), sequences.end(), 0);
      std::ranges::stable_sort(sequences, std::greater(), [&](int64_t i) { return spans[i].length; });
      for (const int64_t sequence : sequences) {
        for (int64_t step = 0; step < spans[sequence].length; ++step) rows.push_back(spans[sequence].first + step);
        owners.resize(rows.size(), std::ssize(offsets) - 1);
        offsets.push_back(rows.size());
      }
    }

    std::vector<int64_t> sequences, rows, owners;
    std::vector<size_t> offsets{0};
  };

  static void Multiply(const Context& c, const Tensor& a, const Tensor& column, Tensor& out) {
    c.device().Run(
        Gemm{out.type(), a.dims()[0], a.dims()[1], 1, {a.raw(), a.dims()[1]}, {column.raw(), 1}, out.raw(), 1});
  }

  void Attend(const Context& c, const Tensor& x, const Tensor& own_scores, const Tensor& owners,
              const Segments& segments, const Tensor& cell, Tensor& context) const {
    const int64_t rows = segments.Rows();
    const int64_t width = x.dims()[1];
    Temporary shared(c, x.type(), {segments.count, 1});
    Multiply(c, cell, c[score_weight_].Slice(width, width + cell.dims()[1]), shared);
    Temporary scores(c, x.type(), {rows, 1});
    const Tensor running_owners = owners.Slice(0, rows);
    c.device().Run(Gather{&shared, &running_owners, &scores});
    const Tensor own = own_scores.Slice(0, rows);
    const auto given = [&](Input input) { return Map::Input{input ? &c[input] : &own}; };
    c.Apply(score_, {{&own}, {&scores}, given(score_bias_), given(scalar_), given(scalar_bias_)}, {&scores});
    Temporary shares(c, x.type(), {rows, 1});
    c.device().Run(Softmax{&scores, segments, 1, &shares});
    Temporary terms(c, x.type(), {rows, width});
    const Tensor running_x = x.Slice(0, rows);
    c.Apply(product_, {{&running_x}, {&shares}}, {&terms});
    c.device().Run(Reduction{Reduction::kSum, &terms, segments, width, &context});
  }

  // The weight's first rows are for the hidden state, and the rest for the context.
  void Advance(const Context& c, const Tensor& context, Tensor& cell, Tensor& hidden) const {
    const int64_t count = cell.dims()[0];
    const int64_t size = cell.dims()[1];
    const int64_t width = context.dims()[1];
    const int64_t bytes = RowBytes(cell);
    const Temporary sums(c, cell.type(), {kGates * count, size});
    std::array<Tensor, kGates> gates;
    for (int64_t i = 0; i < kGates; ++i) {
      void* sum = (gates[i] = sums.Slice(i * count, (i + 1) * count)).raw();
      const char* weight = BytesOf(c[weight_]) + i * bytes;
      c.device().Run(Gemm{cell.type(),
                          count,
                          size,
                          size,
                          {hidden.raw(), size},
                          {weight, kGates * size},
                          sum,
                          size,
                          1,
                          BytesOf(c[bias_]) + i * bytes});
      c.device().Run(Gemm{cell.type(),
                          count,
                          width,
                          size,
                          {context.raw(), width},
                          {weight + size * kGates * bytes, kGates * size},
                          sum,
                          size,
                          1,
                          sum,
                          size});
    }
    c.Apply(step_, {{gates.data()}, {&gates[1]}, {&gates[2]}, {&gates[3]}, {&cell}}, {&cell, &hidden});
  }

  Input x_ = In("X", kReals);
  Input initial_cell_ = In("C0", kReals);
  Input initial_ = In("H0", kReals, kOptional);
  Input score_weight_ = In("AttentionWeight", kReals);
  Input score_bias_ = In("AttentionBias", kReals, kOptional);
  Input scalar_ = In("AttentionScalar", kReals, kOptional);
  Input scalar_bias_ = In("AttentionScalarBias", kReals, kOptional);
  Input weight_ = In("LSTMWeight", kReals);
  Input bias_ = In("LSTMBias", kReals);
  Output hidden_ = Out("Hidden");
  Output cell_ = Out("Cell");
  Expression score_, step_;
  Expression product_ = Term::Input(0) * Term::Input(1);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<FullyConnected>("fc", "Input, flattened to a matrix, times W, plus Bias, through an activation.");
  Register<AttentionLstm>("attention_lstm", "An LSTM whose every step attends to the whole of its sequence.");
}

}  // namespace oarlock
