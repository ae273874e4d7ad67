#include "paddle/device/cpu/generated_map.h"

#if defined(__x86_64__)

#include <xbyak/xbyak.h>

#include <algorithm>
#include <bit>
#include <string>
#include <unordered_map>

namespace oarlock::cpu {
namespace {

using Steps = std::span<const Expression::Step>;

bool IsComputed(Role role) { return role <= Role::kTested; }
bool IsUniform(Role role) { return role >= Role::kUniform; }

// One vector to each turn of the loop; the processor overlaps the turns by itself.
class Loop final : public Xbyak::CodeGenerator {
 public:
  // With `pins`, uniform operands are read once, and each keeps a register.
  Loop(Steps steps, std::span<const Role> roles, int vector_bytes, bool pins)
      : CodeGenerator(512 + 144 * steps.size(), Xbyak::DontSetProtectRWE),
        steps_(steps),
        roles_(roles),
        wide_(vector_bytes == 64),
        free_(wide_ ? ~uint32_t{3} : 0xfffc),
        registers_(steps.size(), kNone),
        pointers_(steps.size(), rax),
        last_uses_(steps.size()) {
    for (size_t s = 0; s < steps.size(); ++s) {
      if (!IsComputed(roles[s])) continue;
      for (const int operand : steps[s].operands) last_uses_[operand] = s;
    }
    Xbyak::Label turn;
    for (const auto& [label, value] : {std::pair(&ones_, 1.F), {&signs_, -0.F}}) {
      L(*label);
      for (int lane = 0; lane < 16; ++lane) dd(std::bit_cast<uint32_t>(value));
    }
    const auto entry = getCurr<GeneratedMap>();
    xor_(edx, edx);
    vxorps(Zero(), Zero(), Zero());
    ReadBeforehand(pins);
    L(turn);
    for (size_t s = 0; s < steps.size(); ++s) {
      if (IsComputed(roles[s])) Compute(s);
    }
    add(rdx, vector_bytes / sizeof(float));
    cmp(rdx, rsi);
    jb(turn, T_NEAR);
    vzeroupper();
    ret();
    // A system may forbid it.
    if (fits_ && setProtectModeRE(false)) entry_ = entry;
  }

  GeneratedMap entry() const { return entry_; }

 private:
  static constexpr int kNone = -1;
  enum Comparison : uint8_t { kEqual = 0, kLess = 1, kLessEqual = 2, kUnordered = 3, kUnequal = 4 };

  Xbyak::Ymm Vector(int index) const { return wide_ ? Xbyak::Ymm(Xbyak::Zmm(index)) : Xbyak::Ymm(index); }
  Xbyak::Ymm Zero() const { return Vector(0); }
  Xbyak::Ymm Mask() const { return Vector(1); }

  Xbyak::Ymm Claim(size_t s) {
    fits_ &= free_ != 0;
    registers_[s] = fits_ ? std::countr_zero(free_) : 1;
    free_ &= free_ - 1;
    return Vector(registers_[s]);
  }

  void ReleaseIfSpent(size_t s, size_t now) {
    if (last_uses_[s] <= now) free_ |= uint32_t{1} << registers_[s];
  }

  void ReadBeforehand(bool pins) {
    std::vector spare{rcx, r8, r9, r10, r11};
    for (size_t s = 0; s < steps_.size(); ++s) {
      if (IsUniform(roles_[s])) {
        if (!pins || last_uses_[s] == 0) continue;
        Value(s);
        last_uses_[s] = steps_.size();
      } else if ((!IsComputed(roles_[s]) || steps_[s].result >= 0) && !spare.empty()) {
        mov(pointers_[s] = spare.back(), ptr[rdi + s * sizeof(void*)]);
        spare.pop_back();
      }
    }
  }

  Xbyak::Address Memory(size_t s) {
    if (pointers_[s] == rax) mov(rax, ptr[rdi + s * sizeof(void*)]);
    const bool truths = roles_[s] == Role::kTruths || roles_[s] == Role::kTested;
    return IsUniform(roles_[s]) ? ptr[rax] : ptr[pointers_[s] + rdx * (truths ? 1 : 4)];
  }

  Xbyak::Ymm Value(size_t s) {
    if (registers_[s] != kNone) return Vector(registers_[s]);
    const Xbyak::Ymm value = Claim(s);
    if (roles_[s] != Role::kTruths) return vmovups(value, Memory(s)), value;
    vpmovzxbd(value, Memory(s));
    vcvtdq2ps(value, value);
    vminps(value, value, ptr[rip + ones_]);
    return value;
  }

  void StoreTruths(size_t s, const Xbyak::Ymm& value) {
    constexpr uint8_t kEvenQuarters = 0b1000;
    const Xbyak::Xmm bytes(Mask().getIdx());
    if (wide_) {
      vcmpps(k1, value, Zero(), kUnequal);
      vpmovm2b(bytes, k1);
    } else {
      vcmpps(Mask(), value, Zero(), kUnequal);
      vpackssdw(Mask(), Mask(), Mask());
      vpermq(Mask(), Mask(), kEvenQuarters);
      vpacksswb(bytes, bytes, bytes);
    }
    vpabsb(bytes, bytes);
    wide_ ? vmovups(Memory(s), bytes) : vmovq(Memory(s), bytes);
  }

  // to = x compares so with y ? yes : no.
  void Choose(const Xbyak::Ymm& to, const Xbyak::Ymm& x, Comparison comparison, const Xbyak::Ymm& y,
              const Xbyak::Operand& yes, const Xbyak::Ymm& no) {
    wide_ ? vcmpps(k1, x, y, comparison) : vcmpps(Mask(), x, y, comparison);
    wide_ ? vblendmps(to | k1, no, yes) : vblendvps(to, no, yes, Mask());
  }

  void Compute(size_t s) {
    constexpr uint8_t kDown = 9, kUp = 10;
    const Expression::Step& step = steps_[s];
    const Xbyak::Ymm a = Value(step.operands[0]), b = Value(step.operands[1]), c = Value(step.operands[2]);
    const Xbyak::Ymm to = Claim(s);
    const auto round = [&](uint8_t mode) { wide_ ? vrndscaleps(to, a, mode) : vroundps(to, a, mode); };
    switch (step.code) {
      case Code::kInput: vmovaps(to, a); break;
      case Code::kAdd: vaddps(to, a, b); break;
      case Code::kSubtract: vsubps(to, a, b); break;
      case Code::kMultiply: vmulps(to, a, b); break;
      case Code::kDivide: vdivps(to, a, b); break;
      case Code::kMax:
      case Code::kMin:
        step.code == Code::kMax ? vmaxps(to, b, a) : vminps(to, b, a);  // These give `a` if either is NaN.
        if (roles_[step.operands[1]] != Role::kNumber) Choose(to, b, kUnordered, b, b, to);
        break;
      case Code::kLess: Choose(to, a, kLess, b, ptr[rip + ones_], Zero()); break;
      case Code::kLessEqual: Choose(to, a, kLessEqual, b, ptr[rip + ones_], Zero()); break;
      case Code::kEqual: Choose(to, a, kEqual, b, ptr[rip + ones_], Zero()); break;
      case Code::kSelect: Choose(to, a, kEqual, Zero(), c, b); break;
      case Code::kNegate: vxorps(to, a, ptr[rip + signs_]); break;
      case Code::kAbs:
        vmovups(to, ptr[rip + signs_]);
        vandnps(to, to, a);
        break;
      case Code::kFloor: round(kDown); break;
      case Code::kCeil: round(kUp); break;
      case Code::kSqrt: vsqrtps(to, a); break;
      default: fits_ = false;
    }
    if (step.result >= 0) roles_[s] == Role::kTested ? StoreTruths(s, to) : vmovups(Memory(s), to);
    for (const int operand : step.operands) ReleaseIfSpent(operand, s);
    ReleaseIfSpent(s, s);
  }

  const Steps steps_;
  const std::span<const Role> roles_;
  const bool wide_;
  uint32_t free_;  // A bit for each vector register.
  std::vector<int> registers_;
  std::vector<Xbyak::Reg64> pointers_;  // rax for those that are read anew each time.
  std::vector<size_t> last_uses_;
  Xbyak::Label ones_, signs_;
  bool fits_ = true;  // It knows every step, and has enough registers.
  GeneratedMap entry_ = nullptr;
};

}  // namespace

GeneratedMap GeneratedFor(const Expression& expression, std::span<const Role> roles, int vector_bytes) {
  constexpr size_t kMostSteps = 255;
  constexpr size_t kMostKept = 1024;
  const Steps steps = expression.steps();
  if (steps.size() > kMostSteps) return nullptr;
  thread_local std::unordered_map<std::string, std::unique_ptr<Loop>> loops;
  thread_local std::string key;
  constexpr size_t kStepBytes = 5;
  key.resize(kStepBytes * steps.size());
  for (size_t s = 0; s < steps.size(); ++s) {
    const Expression::Step& step = steps[s];
    if (IsComputed(roles[s]) && step.code > Code::kSqrt) return nullptr;
    char* own = &key[kStepBytes * s];
    std::copy_n(step.operands, 3, own);
    own[3] = static_cast<char>(step.code);
    own[4] = static_cast<char>(static_cast<int>(roles[s]) << 1 | (step.result >= 0));
  }
  if (const auto known = loops.find(key); known != loops.end()) return known->second->entry();
  if (loops.size() == kMostKept) loops.clear();
  auto loop = std::make_unique<Loop>(steps, roles, vector_bytes, true);
  if (loop->entry() == nullptr) loop = std::make_unique<Loop>(steps, roles, vector_bytes, false);
  return loops.emplace(key, std::move(loop)).first->second->entry();
}

}  // namespace oarlock::cpu

#endif
