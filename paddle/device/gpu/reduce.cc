// The primitives that run along lines: reductions, softmax and running sums.
#include "paddle/device/along_axis.h"
#include "paddle/device/gpu/launch.h"
#include "paddle/device/labels.h"

namespace oarlock::gpu {
namespace {

// Each line is dealt, row by row, to `shares` teams. With more than one, their results are the next pass's rows.
template <typename T>
struct Reduce {
  // A position of -1 stands for no element.
  struct Extreme {
    T value;
    int64_t position;
  };

  template <typename AnyTeam>
  OARLOCK_KERNEL void operator()(const AnyTeam& team, int64_t task) const {
    const int64_t column = task % width;
    const int64_t segment = task / width / shares;
    const int64_t step = shares * team.size() * width;
    const int64_t begin = rows.Begin(segment) * width + column;
    const int64_t end = begin + rows.Length(segment) * width;
    int64_t at = begin + (task / width % shares * team.size() + team.lane()) * width;
    Extreme result{0, -1};
    if (kind == Reduction::kProduct) {
      T product = 1;
      for (; at < end; at += step) product = Evaluate(Code::kMultiply, product, input[at]);
      result.value = team.Reduce(product, [](T a, T b) { return Evaluate(Code::kMultiply, a, b); });
    } else if (kind < Reduction::kProduct) {
      T sum = 0;
      OARLOCK_UNROLL(4)
      for (; at < end; at += step) sum = Evaluate(Code::kAdd, sum, input[at]);
      result.value = team.Reduce(sum, [](T a, T b) { return Evaluate(Code::kAdd, a, b); });
    } else {
      const auto better = [this](const Extreme& a, const Extreme& b) { return Better(a, b); };
      for (; at < end; at += step) result = Better(result, {input[at], positions != nullptr ? positions[at] : at});
      result = team.Reduce(result, better);
    }
    if (team.lane() != 0) return;
    if (shares == 1) return Finish(segment, task, result);
    partial[task] = result.value;
    if (partial_positions != nullptr) partial_positions[task] = result.position;
  }

  OARLOCK_KERNEL Extreme Better(const Extreme& a, const Extreme& b) const {
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    const bool a_nan = a.value != a.value;  // NOLINT(misc-redundant-expression)
    const bool b_nan = b.value != b.value;  // NOLINT(misc-redundant-expression)
    if (a_nan != b_nan) return a_nan ? a : b;
    if (a_nan || a.value == b.value) return a.position < b.position ? a : b;
    return (a.value > b.value) == (kind == Reduction::kMax || kind == Reduction::kArgMax) ? a : b;
  }

  OARLOCK_KERNEL void Finish(int64_t segment, int64_t place, Extreme result) const {
    const int64_t length = segments.Length(segment);
    if (kind >= Reduction::kArgMax) {
      return StoreAs(type, output, place, length == 0 ? 0 : result.position / width - segments.Begin(segment));
    }
    if (length > 0 && kind == Reduction::kMean) result.value /= static_cast<T>(length);
    if (length > 0 && kind == Reduction::kSumOverRoot)
      result.value /= static_cast<T>(std::sqrt(static_cast<double>(length)));
    StoreAs(type, output, place, length == 0 ? Converted<T>(empty) : result.value);
  }

  Reduction::Kind kind;
  DType type;
  Segments segments;  // As the op has them.
  int64_t width;
  double empty;
  void* output;
  // Of this pass. Positions count the elements of the first one's input.
  Segments rows;
  const T* input;
  const int64_t* positions;
  int64_t shares;
  T* partial;
  int64_t* partial_positions;
};

template <typename T>
void ReduceIn(Gpu& gpu, const Reduction& r, const Tensor& input) {
  const int64_t lines = r.segments.count * r.width;
  const Segments segments = gpu.Staged(r.segments);
  Reduce<T> pass{r.kind, r.output->type(), segments, r.width, r.empty, nullptr, segments, gpu.In<T>(&input)};
  pass.output = gpu.Out(r.output);
  for (int64_t length = r.segments.Rows() / r.segments.count;; length = pass.shares) {
    // A share repays a further pass once each of its threads has this many rows.
    constexpr int64_t kRowsEach = 16;
    const bool teams = r.width == 1 && length >= 16;
    const int64_t threads = teams ? std::min<int64_t>(length / 4, 512) : 1;
    pass.shares = std::min(DivideUp(kThreadsToFill, lines * threads), length / (threads * kRowsEach));
    if (pass.shares < 4) pass.shares = 1;
    const int64_t tasks = lines * pass.shares;
    pass.partial = pass.shares > 1 ? gpu.Scratch<T>(tasks) : nullptr;
    pass.partial_positions = pass.shares > 1 && r.kind > Reduction::kProduct ? gpu.Scratch<int64_t>(tasks) : nullptr;
    teams ? ForTeams(gpu, tasks, threads, pass) : ForEach(gpu, tasks, EachAlone<Reduce<T>>{pass});
    if (pass.shares == 1) return;
    pass.rows = Segments::Even(r.segments.count, pass.shares);
    pass.input = pass.partial;
    pass.positions = pass.partial_positions;
  }
}

void Launch(Gpu& gpu, const Reduction& reduction) {
  if (reduction.segments.count * reduction.width == 0) return;
  const DType type = ArithmeticType(reduction.input->type());
  const Tensor input = reduction.input->type() == type ? *reduction.input : gpu.Converted(*reduction.input, type);
  if (type == DType::INT64) return ReduceIn<int64_t>(gpu, reduction, input);
  WithReal(type, [&]<typename T>(T) { ReduceIn<T>(gpu, reduction, input); });
}
OARLOCK_ON_GPU(Reduction);

template <typename T>
struct Normalize {
  // At least e^-64, as on the CPU.
  static OARLOCK_KERNEL T FlooredExp(T x) { return std::exp(x < -64 ? T{-64} : x); }

  template <typename AnyTeam>
  OARLOCK_KERNEL void operator()(const AnyTeam& team, int64_t line) const {
    const int64_t segment = line / width;
    const int64_t first = (segments.Begin(segment) + team.lane()) * width + line % width;
    const int64_t end = segments.Begin(segment + 1) * width;
    const int64_t step = team.size() * width;
    const auto greater = [](T a, T b) { return std::fmax(a, b); };
    T top = -kInfinity<T>;
    for (int64_t at = first; at < end; at += step) top = greater(top, input[at]);
    top = team.Reduce(top, greater);
    T sum = 0;
    for (int64_t at = first; at < end; at += step) sum += FlooredExp(input[at] - top);
    sum = Sum(team, sum);
    const T shift = std::log(sum);
    const T scale = 1 / sum;
    for (int64_t at = first; at < end; at += step) {
      output[at] = logarithm ? input[at] - top - shift : FlooredExp(input[at] - top) * scale;
    }
    if (peaks == nullptr || team.lane() != 0) return;
    peaks[line] = top;
    log_totals[line] = shift;
  }

  Segments segments;
  int64_t width;
  bool logarithm;
  const T* input;
  T *output, *peaks, *log_totals;
};

void Launch(Gpu& gpu, const SoftmaxWithTotals& whole) {
  const Softmax& s = whole.softmax;
  if (s.segments.count == 0) return;
  WithReal(s.input->type(), [&]<typename T>(T) {
    ForLines(gpu, s.segments.count * s.width, s.segments.Rows() / s.segments.count, s.width == 1,
             Normalize<T>{gpu.Staged(s.segments), s.width, s.logarithm, gpu.In<T>(s.input), gpu.Out<T>(s.output),
                          gpu.Out<T>(whole.peaks), gpu.Out<T>(whole.log_totals)});
  });
}
OARLOCK_ON_GPU(SoftmaxWithTotals);

void Launch(Gpu& gpu, const Softmax& softmax) { Launch(gpu, SoftmaxWithTotals{softmax, nullptr, nullptr}); }
OARLOCK_ON_GPU(Softmax);

// Each thread takes one stretch of the line, and starts from the sum of those before it.
template <typename T>
struct Accumulate {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;

  template <typename AnyTeam>
  OARLOCK_KERNEL void operator()(const AnyTeam& team, int64_t line) const {
    const int64_t first =
        (line / lines.inner * lines.length + (backwards ? lines.length - 1 : 0)) * lines.inner + line % lines.inner;
    const int64_t step = backwards ? -lines.inner : lines.inner;
    const int64_t begin = lines.length * team.lane() / team.size();
    const int64_t end = lines.length * (team.lane() + 1) / team.size();
    Total total = 0;
    if (team.size() > 1) {
      for (int64_t i = begin; i < end; ++i) total += input[first + i * step];
      Total* sums = stretches + line * kLargestTeam;
      sums[team.lane()] = total;
      team.Sync();
      total = 0;
      for (int lane = 0; lane < team.lane(); ++lane) total += sums[lane];
    }
    for (int64_t i = begin; i < end; ++i) {
      const Total next = total + input[first + i * step];
      output[first + i * step] = static_cast<T>(exclusive ? total : next);
      total = next;
    }
  }

  Lines lines;
  bool exclusive, backwards;
  const T* input;
  T* output;
  Total* stretches;
};

void Launch(Gpu& gpu, const RunningSum& sum) {
  if (sum.output->numel() == 0) return;
  const int64_t count = sum.lines.outer * sum.lines.inner;
  WithAddend(sum.input->type(), [&]<typename T>(T) {
    Accumulate<T> kernel{sum.lines, sum.exclusive, sum.backwards, gpu.In<T>(sum.input), gpu.Out<T>(sum.output)};
    if (sum.lines.length < 512 || count > 4096) return ForEach(gpu, count, EachAlone<Accumulate<T>>{kernel});
    kernel.stretches = gpu.Scratch<typename Accumulate<T>::Total>(count * kLargestTeam);
    ForTeams(gpu, count, sum.lines.length / 16, kernel);
  });
}
OARLOCK_ON_GPU(RunningSum);

}  // namespace
}  // namespace oarlock::gpu
