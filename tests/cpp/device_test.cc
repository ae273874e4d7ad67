// The CPU primitives on every instruction set that this machine has, against scalar references.
#include "paddle/device/device.h"

#include <hwy/targets.h>

#include <bit>

#include "paddle/device/recurrence.h"
#include "paddle/device/threads.h"
#include "tests/cpp/support.h"

namespace oarlock::test {
namespace {

class EachTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
  Device& device = Device::For({});
};

INSTANTIATE_TEST_SUITE_P(Cpu, EachTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

// Floats spread over all bit patterns, and the special ones.
std::vector<float> AllKindsOfFloat() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values{0, -0.F, 1, -1, Limits::infinity(), -Limits::infinity(), Limits::max(), 88.7F, -86.F};
  for (uint64_t bits = 0; bits < uint64_t{1} << 32; bits += 40009)
    values.push_back(std::bit_cast<float>(uint32_t(bits)));
  return values;
}

TEST_P(EachTarget, FunctionsAreAccurateForAnyFloat) {
  const std::vector<float> values = AllKindsOfFloat();
  const Tensor x = TensorOf(values, {std::ssize(values)});
  Tensor y = TensorOf(values, x.dims());
  for (const Code code : {Code::kNegate, Code::kAbs, Code::kFloor, Code::kCeil, Code::kSqrt, Code::kExp, Code::kExpm1,
                          Code::kLog, Code::kLog1p, Code::kTanh, Code::kSigmoid, Code::kErf}) {
    const Expression expression(Term(code, {Term::Input(0)}));
    device.Run(Map{&expression, DType::FP32, {{{&x}}}, {{&y}}});
    const std::vector<float> results = ValuesOf(y);
    for (size_t i = 0; i < values.size(); ++i) {
      const auto exact = Evaluate<double>(code, values[i]);
      const auto rounded = static_cast<float>(exact);
      const bool same = results[i] == rounded || (std::isnan(exact) && std::isnan(results[i]));
      ASSERT_TRUE(same || std::abs(results[i] - exact) <= 4 * 0x1p-23 * std::abs(exact) + 1e-37)
          << "step " << static_cast<int>(code) << " of " << values[i] << " is " << results[i] << ", not " << exact;
    }
  }
}

template <typename T>
void CheckProduct(Device& device, int64_t m, int64_t k, int64_t n, int variant) {
  const Tensor a = RandomTensor<T>({m, k});
  const Tensor b = RandomTensor<T>({k, n});
  const Tensor addend = RandomTensor<T>({m, n});
  const Tensor c = RandomTensor<T>({m, n});
  Memo memo;
  const Gemm gemm{.type = kDTypeOf<T>,
                  .m = m,
                  .k = k,
                  .n = n,
                  .a = (variant & 1) != 0 ? Matrix{a.raw(), 1, m} : Matrix{a.raw(), k},
                  .b = (variant & 2) != 0 ? Matrix{b.raw(), 1, k} : Matrix{b.raw(), n},
                  .c = c.raw(),
                  .c_stride = n,
                  .alpha = 0.5,
                  .addend = addend.raw(),
                  .addend_stride = variant % 3 == 0 ? 0 : n,
                  .b_storage = (variant & 4) != 0 ? b.storage() : nullptr,
                  .memo = &memo};
  const auto at = [](const Matrix& matrix, int64_t row, int64_t column) -> double {
    return static_cast<const T*>(matrix.data)[row * matrix.row_stride + column * matrix.column_stride];
  };
  // A weight may be packed on a later use than its first.
  for (int run = 0; run < 3; ++run) device.Run(gemm);
  for (int64_t i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int64_t j = 0; j < k; ++j) sum += at(gemm.a, i / n, j) * at(gemm.b, j, i % n);
    ASSERT_NEAR(at({c.raw(), n}, i / n, i % n), sum / 2 + at({addend.raw(), gemm.addend_stride}, i / n, i % n),
                std::numeric_limits<T>::epsilon() * (k + 4))
        << m << " x " << k << " x " << n << ", variant " << variant;
  }
}

TEST_P(EachTarget, ProductsOfEveryShapeAndLayout) {
  int variant = 0;
  for (const int64_t m : {1, 2, 5, 7, 30, 101}) {
    for (const int64_t k : {0, 1, 3, 17, 530}) {
      for (const int64_t n : {1, 3, 16, 33, 64, 135, 200}) {
        CheckProduct<float>(device, m, k, n, variant++ % 8);
        CheckProduct<double>(device, m, k, n, (variant + 3) % 8);
      }
    }
  }
}

TEST_P(EachTarget, SoftmaxAndSumsOfAnyLength) {
  for (const int64_t length : {1, 3, 16, 37, 1000}) {
    const Tensor x = RandomTensor({2, length});
    Tensor y = RandomTensor({2, length});
    Tensor totals = RandomTensor({2});
    device.Run(Softmax{&x, Segments::Even(2, length), 1, &y});
    device.Run(Reduction{Reduction::kSum, &y, Segments::Even(2, length), 1, &totals});
    for (const float total : ValuesOf(totals)) EXPECT_NEAR(total, 1, 1e-6);
    EXPECT_NEAR(ValuesOf(y)[0] / ValuesOf(y)[length - 1], std::exp(ValuesOf(x)[0] - ValuesOf(x)[length - 1]), 1e-5);
  }
}

// Large enough to be shared between threads: the smaller size by sequences, the larger by the weight's columns.
TEST_P(EachTarget, CellsAndTheirGradientsAgreeWithTheBestTargetOnOneThread) {
  std::vector<size_t> offsets{0};
  for (size_t i = 0; i < 20; ++i) offsets.push_back(offsets.back() + i * 7 % 13);
  const auto rows = static_cast<int64_t>(offsets.back());
  for (const auto& [cell, gates, size] : {std::tuple{Recurrence::kGru, 3, 85},
                                          {Recurrence::kLstm, 4, 85},
                                          {Recurrence::kGru, 3, 261},
                                          {Recurrence::kLstm, 4, 261}}) {
    const Tensor input = RandomTensor({rows, gates * size});
    const Tensor upstream = RandomTensor({rows, size});
    Tensor weight = RandomTensor({size, gates * size});
    device.Run(RandomFill{Distribution::kNormal, 0, 0.05, 1, &weight});
    const auto run = [&, cell = cell] {
      const std::array results{RandomTensor(upstream.dims()), RandomTensor(upstream.dims()),
                               RandomTensor(input.dims()),    RandomTensor(input.dims()),
                               RandomTensor(weight.dims()),   RandomTensor({input.dims()[1]})};
      std::array<Memo, 2> memos;
      const Recurrence forward{.cell = cell,
                               .gate_activation = Recurrence::kSigmoid,
                               .candidate_activation = Recurrence::kTanh,
                               .cell_activation = Recurrence::kTanh,
                               .sequences = Segments::Of(offsets),
                               .size = weight.dims()[0],
                               .input = &input,
                               .weight = &weight,
                               .steps = {&results[0], &results[1]},
                               .gates = &results[2],
                               .memos = memos.data()};
      device.Run(forward);
      device.Run(RecurrenceGradient{
          .forward = forward, .steps = {&upstream}, .input = &results[3], .weight = &results[4], .bias = &results[5]});
      std::vector<float> values;
      for (const int index : {0, 3, 4, 5}) std::ranges::copy(ValuesOf(results[index]), std::back_inserter(values));
      return values;
    };
    hwy::SetSupportedTargetsForTest(GetParam());
    const std::vector<float> own = run();
    hwy::SetSupportedTargetsForTest(0);
    const ThreadLimit alone(1);
    const std::vector<float> best = run();
    for (size_t i = 0; i < own.size(); ++i) ASSERT_NEAR(own[i], best[i], 1e-4);
  }
}

}  // namespace
}  // namespace oarlock::test
