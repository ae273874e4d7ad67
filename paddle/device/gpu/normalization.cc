// A group that one team can take is finished in one kernel. Larger ones are cut into shares, whose moments a first
// kernel finds and a second one merges.
#include "paddle/device/normalization.h"

#include "paddle/device/gpu/element.h"
#include "paddle/device/gpu/launch.h"

namespace oarlock::gpu {
namespace {

struct Groups {
  explicit Groups(const Normalization& n)
      : count(n.groups),
        run(n.rows * n.width),
        width(n.width),
        channels(n.channels),
        size(n.outer * run),
        epsilon(n.epsilon) {}

  // Calls visit(element, parameter) for this thread's part of elements [begin, end) of the group. Each call stands
  // for kLanes adjacent elements, which must divide the width and both ends.
  template <int kLanes = 1, typename Visit>
  OARLOCK_KERNEL void ForEach(const Team& team, int64_t group, int64_t begin, int64_t end, const Visit& visit) const {
    const int64_t first_channel = channels > 0 ? group * (run / width) % channels : 0;
    const int64_t first = begin + team.lane() * kLanes, stride = team.size() * kLanes;
    const int64_t outer_step = stride / run, step = stride - outer_step * run;
    int64_t outer = first / run, within = first - outer * run;
    OARLOCK_UNROLL(2)
    for (int64_t i = first; i < end; i += stride) {
      const int64_t row = run == width ? 0 : within / width;
      visit((outer * count + group) * run + within, channels > 0 ? first_channel + row : within - row * width);
      within += step;
      outer += outer_step + (within >= run ? 1 : 0);
      within -= within >= run ? run : 0;
    }
  }

  // Each group has one scale and one bias, which no other has.
  constexpr bool OwnParameters() const { return run == width && channels == count; }

  int64_t count, run, width, channels, size;
  double epsilon;
};

template <typename T>
OARLOCK_KERNEL T ValueOr(const T* data, int64_t index, T otherwise) {
  return data != nullptr ? data[index] : otherwise;
}

// With d the distance from the mean and g = dy * scale: the sums of d^2, g and g d.
struct Moments {
  OARLOCK_KERNEL void Merge(const Moments& other) {
    if (other.count == 0) return;
    const double merged = mean + (other.mean - mean) * (other.count / (count + other.count));
    const double own_shift = mean - merged;
    const double other_shift = other.mean - merged;
    squares += other.squares + count * own_shift * own_shift + other.count * other_shift * other_shift;
    products += other.products + slopes * own_shift + other.slopes * other_shift;
    slopes += other.slopes;
    count += other.count;
    mean = merged;
  }

  double count, mean, squares, slopes, products;
};

template <typename T>
struct NormalizeGroups {
  static constexpr int kWidest = 16 / sizeof(T);
  struct Sums {
    T squares, slopes, products;
  };
  struct Factors {
    T centre, inverse, mean_slope, along;
  };

  OARLOCK_KERNEL void operator()(const Team& team, int64_t task) const {
    packed ? Run<kWidest>(team, task) : Run<1>(team, task);
  }

  template <int kLanes>
  OARLOCK_KERNEL void Run(const Team& team, int64_t task) const {
    const int64_t group = task / shares, share = task - group * shares;
    const int64_t begin = groups.size / kLanes * share / shares * kLanes;
    const int64_t end = groups.size / kLanes * (share + 1) / shares * kLanes;
    Moments m = merges ? Moments{} : Measure<kLanes>(team, group, begin, end);
    if (shares > 1 && !merges) {
      if (team.lane() == 0) parts[task] = m;
      return;
    }
    // One thread works in float64, which many GPUs do slowly, and the sum hands its result to the others.
    Factors f{};
    if (team.lane() == 0) {
      for (int64_t i = 0; merges && i < shares; ++i) m.Merge(parts[group * shares + i]);
      const double inverse = 1 / std::sqrt(m.squares / m.count + groups.epsilon);
      const double factor = (groups.OwnParameters() ? ValueOr(scale, group, T{1}) : 1) / m.count;
      f = {static_cast<T>(m.mean), static_cast<T>(inverse), static_cast<T>(m.slopes * factor),
           static_cast<T>(m.products * factor * inverse)};
      if (share == 0) Publish(group, m, inverse);
    }
    if (output == nullptr) return;
    f = team.Reduce(f, [](const Factors& a, const Factors& b) {
      return Factors{a.centre + b.centre, a.inverse + b.inverse, a.mean_slope + b.mean_slope, a.along + b.along};
    });
    groups.ForEach<kLanes>(team, group, begin, end, [&](int64_t i, int64_t p) {
      Pack<T, kLanes> x = Load<kLanes>(input, i);
      const Pack<T, kLanes> dy = Load<kLanes>(upstream, i);
      OARLOCK_UNROLL(4)
      for (int lane = 0; lane < kLanes; ++lane) {
        // With u the normalised input: dx = (g - mean(g) - u * mean(g * u)) / deviation.
        const T u = (x.lanes[lane] - f.centre) * f.inverse, weight = Parameter(scale, p, lane, 1);
        x.lanes[lane] = upstream == nullptr ? u * weight + Parameter(bias, p, lane, 0)
                                            : (dy.lanes[lane] * weight - f.mean_slope - u * f.along) * f.inverse;
      }
      *reinterpret_cast<Pack<T, kLanes>*>(output + i) = x;
    });
  }

  template <int kLanes>
  static OARLOCK_KERNEL Pack<T, kLanes> Load(const T* data, int64_t i) {
    Pack<T, kLanes> pack{};
    if (data != nullptr) pack = *reinterpret_cast<const Pack<T, kLanes>*>(data + i);
    return pack;
  }

  OARLOCK_KERNEL T Parameter(const T* data, int64_t first, int lane, T otherwise) const {
    return ValueOr(data, groups.channels > 0 ? first : first + lane, otherwise);
  }

  // A group's own scale is left out, so that the sums are also its parameters' gradients.
  template <int kLanes>
  OARLOCK_KERNEL Moments Measure(const Team& team, int64_t group, int64_t begin, int64_t end) const {
    T total = 0;
    groups.ForEach<kLanes>(team, group, begin, end, [&](int64_t i, int64_t) {
      const Pack<T, kLanes> x = Load<kLanes>(input, i);
      for (const T each : x.lanes) total += each;
    });
    const T centre = Sum(team, total) / static_cast<T>(end - begin);
    const T* weights = groups.OwnParameters() || upstream == nullptr ? nullptr : scale;
    Sums sums{};
    groups.ForEach<kLanes>(team, group, begin, end, [&](int64_t i, int64_t p) {
      const Pack<T, kLanes> x = Load<kLanes>(input, i), dy = Load<kLanes>(upstream, i);
      OARLOCK_UNROLL(4)
      for (int lane = 0; lane < kLanes; ++lane) {
        const T distance = x.lanes[lane] - centre, slope = dy.lanes[lane] * Parameter(weights, p, lane, 1);
        sums = {sums.squares + distance * distance, sums.slopes + slope, sums.products + slope * distance};
      }
    });
    sums = team.Reduce(sums, [](const Sums& a, const Sums& b) {
      return Sums{a.squares + b.squares, a.slopes + b.slopes, a.products + b.products};
    });
    return {static_cast<double>(end - begin), centre, sums.squares, sums.slopes, sums.products};
  }

  OARLOCK_KERNEL void Publish(int64_t group, const Moments& m, double inverse_deviation) const {
    if (mean != nullptr) mean[group] = static_cast<T>(m.mean);
    if (variance != nullptr) variance[group] = static_cast<T>(m.squares / m.count);
    if (inverse_deviations != nullptr) inverse_deviations[group] = static_cast<T>(inverse_deviation);
    if (scale_gradient != nullptr) scale_gradient[group] = static_cast<T>(m.products * inverse_deviation);
    if (bias_gradient != nullptr) bias_gradient[group] = static_cast<T>(m.slopes);
  }

  Groups groups;
  const T *input, *scale, *bias, *upstream;
  T *output, *mean, *variance;
  T *inverse_deviations, *scale_gradient, *bias_gradient;
  int64_t shares;
  Moments* parts;
  bool merges, packed;
};

// The terms of the gradients of parameters that groups share: one for each row, or for each column of a run of rows.
template <typename T>
struct ParameterTerms {
  static constexpr int64_t kRun = 16;

  template <typename AnyTeam>
  OARLOCK_KERNEL void operator()(const AnyTeam& team, int64_t task) const {
    const bool by_column = groups.channels == 0;
    const int64_t first_row = by_column ? task / groups.width * kRun : task;
    T weighted = 0, plain = 0;
    for (int64_t row = first_row; row < (by_column ? std::min(first_row + kRun, rows) : task + 1); ++row) {
      const int64_t group = row / (groups.run / groups.width) % groups.count;
      const int64_t begin = row * groups.width + (by_column ? task % groups.width : team.lane());
      for (int64_t i = begin; i < (by_column ? begin + 1 : (row + 1) * groups.width); i += team.size()) {
        weighted += upstream[i] * (input[i] - means[group]) * inverse_deviations[group];
        plain += upstream[i];
      }
    }
    weighted = Sum(team, weighted);
    plain = Sum(team, plain);
    if (team.lane() != 0) return;
    scale_terms[task] = weighted;
    bias_terms[task] = plain;
  }

  Groups groups;
  int64_t rows;
  const T *input, *upstream, *means, *inverse_deviations;
  T *scale_terms, *bias_terms;
};

template <typename T>
void SumSharedParameters(Gpu& gpu, const Normalization& n, const NormalizeGroups<T>& done) {
  const bool by_column = n.channels == 0;
  const int64_t rows = n.outer * n.groups * n.rows;
  const int64_t width = by_column ? n.width : n.channels;
  const int64_t count = by_column ? DivideUp(rows, ParameterTerms<T>::kRun) * width : rows;
  const Tensor terms[] = {gpu.Scratch(kDTypeOf<T>, DDim{count}), gpu.Scratch(kDTypeOf<T>, {count})};
  ForLines(gpu, count, by_column ? 1 : n.width, true,
           ParameterTerms<T>{done.groups, rows, done.input, done.upstream, done.mean, done.inverse_deviations,
                             gpu.Out<T>(&terms[0]), gpu.Out<T>(&terms[1])});
  for (const auto& [from, to] : {std::pair(&terms[0], n.scale_gradient), {&terms[1], n.bias_gradient}}) {
    if (to != nullptr) gpu.Run(Reduction{Reduction::kSum, from, Segments::Even(1, count / width), width, to});
  }
}

template <typename T>
void NormalizeIn(Gpu& gpu, const Normalization& n) {
  constexpr int64_t kShare = 8192;
  constexpr int64_t kMostShares = 32;
  const Groups groups(n);
  NormalizeGroups<T> kernel{groups,
                            gpu.In<T>(n.input),
                            gpu.In<T>(n.scale),
                            gpu.In<T>(n.bias),
                            gpu.In<T>(n.upstream),
                            gpu.Out<T>(n.output),
                            gpu.Out<T>(n.mean),
                            gpu.Out<T>(n.variance)};
  const bool shared = !groups.OwnParameters() && (n.scale_gradient != nullptr || n.bias_gradient != nullptr);
  if (shared) {
    if (kernel.mean == nullptr) kernel.mean = gpu.Scratch<T>(n.groups);
    kernel.inverse_deviations = gpu.Scratch<T>(n.groups);
  } else {
    kernel.scale_gradient = gpu.Out<T>(n.scale_gradient);
    kernel.bias_gradient = gpu.Out<T>(n.bias_gradient);
  }
  kernel.shares = std::clamp<int64_t>(std::min(groups.size / kShare, DivideUp(1024, n.groups)), 1, kMostShares);
  const int64_t tasks = n.groups * kernel.shares;
  kernel.packed = (Bits(kernel.input) | Bits(kernel.upstream) | Bits(kernel.output) | n.width * sizeof(T)) % 16 == 0;
  const int64_t threads = std::min<int64_t>(groups.size / kernel.shares / 16, 256);
  if (kernel.shares > 1) {
    kernel.parts = gpu.Scratch<Moments>(tasks);
    ForTeams(gpu, tasks, threads, kernel);
    kernel.merges = true;
  }
  ForTeams(gpu, tasks, threads, kernel);
  if (shared) SumSharedParameters(gpu, n, kernel);
}

void Launch(Gpu& gpu, const Normalization& n) {
  if (n.input->numel() > 0) return WithReal(n.input->type(), [&]<typename T>(T) { NormalizeIn<T>(gpu, n); });
  for (Tensor* statistic : {n.mean, n.variance}) {
    if (statistic != nullptr) gpu.Fill(*statistic, std::numeric_limits<double>::quiet_NaN());
  }
  for (Tensor* gradient : {n.scale_gradient, n.bias_gradient}) {
    if (gradient != nullptr) gpu.Fill(*gradient, 0);
  }
}
OARLOCK_ON_GPU(Normalization);

// The formulas are those of cpu/normalization_curvature.cc, in float64.
template <typename T>
struct CurveGroups {
  // The means of v and of v u, for v = g, w and h; and that of g w.
  struct Means {
    double of[7];
  };

  OARLOCK_KERNEL void operator()(const Team& team, int64_t group) const {
    const auto for_each = [&](const auto& visit) { groups.ForEach(team, group, 0, groups.size, visit); };
    const auto size = static_cast<double>(groups.size);
    double mean = 0, variance = 0;
    for_each([&](int64_t i, int64_t) { mean += input[i]; });
    mean = Sum(team, mean) / size;
    for_each([&](int64_t i, int64_t) { variance += (input[i] - mean) * (input[i] - mean); });
    const double inverse = 1 / std::sqrt(Sum(team, variance) / size + groups.epsilon);
    const auto terms = [&](int64_t i, int64_t p) {
      const double dy = upstream[i];
      return std::array<double, 3>{dy * ValueOr(scale, p, T{1}), ValueOr(along_input, i, T{0}),
                                   dy * ValueOr(along_scale, p, T{0})};
    };
    Means m{};
    for_each([&](int64_t i, int64_t p) {
      const std::array<double, 3> v = terms(i, p);
      for (int k = 0; k < 3; ++k) {
        m.of[k] += v[k] / size;
        m.of[3 + k] += v[k] * (input[i] - mean) * inverse / size;
      }
      m.of[6] += v[0] * v[1] / size;
    });
    for (double& each : m.of) each = Sum(team, each);
    const double cross = m.of[6] - m.of[0] * m.of[1] - m.of[3] * m.of[4];
    for_each([&](int64_t i, int64_t p) {
      const double u = (input[i] - mean) * inverse;
      std::array<double, 3> v = terms(i, p);
      for (int k = 0; k < 3; ++k) v[k] -= m.of[k] + u * m.of[3 + k];
      const double bend = u * cross + v[1] * m.of[3] + v[0] * m.of[4];
      const double projected = v[1] * inverse;
      if (scale_gradient != nullptr) AtomicAdd(scale_gradient + p, static_cast<T>(projected * upstream[i]));
      if (output != nullptr) output[i] = static_cast<T>((v[2] - bend * inverse) * inverse);
      if (upstream_gradient == nullptr) return;
      upstream_gradient[i] = static_cast<T>(projected * ValueOr(scale, p, T{1}) + u * ValueOr(along_scale, p, T{0}) +
                                            ValueOr(along_bias, p, T{0}));
    });
  }

  Groups groups;
  const T *input, *scale, *upstream, *along_input, *along_scale, *along_bias;
  T *output, *upstream_gradient, *scale_gradient;
};

void Launch(Gpu& gpu, const NormalizationCurvature& c) {
  const Normalization& n = c.normalization;
  if (n.scale_gradient != nullptr) gpu.Fill(*n.scale_gradient, 0);
  if (n.input->numel() == 0) return;
  WithReal(n.input->type(), [&]<typename T>(T) {
    ForTeams(gpu, n.groups, Groups(n).size / 4,
             CurveGroups<T>{Groups(n), gpu.In<T>(n.input), gpu.In<T>(n.scale), gpu.In<T>(n.upstream),
                            gpu.In<T>(c.along_input), gpu.In<T>(c.along_scale), gpu.In<T>(c.along_bias),
                            gpu.Out<T>(n.output), gpu.Out<T>(c.upstream_gradient), gpu.Out<T>(n.scale_gradient)});
  });
}
OARLOCK_ON_GPU(NormalizationCurvature);

}  // namespace
}  // namespace oarlock::gpu
