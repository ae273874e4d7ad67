#include "paddle/plan/loops/trace.h"

namespace oarlock {

bool Trace::Suits(const Frame& frame) const {
  return std::ranges::all_of(carried_, [&](const Slot& slot) { return slot.form.Holds(frame); }) &&
         std::ranges::all_of(sources_, [&](const Form& source) { return source.Holds(frame); });
}

size_t Trace::Run(Frame& frame, int64_t& turns) {
  frame_ = &frame;
  turns_ = &turns;
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].filled) tape_.Bind(i, frame[sources_[i].value].Get<Tensor>());
  }
  for (const Slot& slot : carried_) {
    slot.Load(frame);
    frame.Release(slot.form.value);
  }
  const int step = tape_.Run([&](int label) {
    if (label == steps_) ++turns;
    frame.Poll();
  });
  for (const auto& [slot, first, last] : lives_) {
    if (first <= step && step <= last && !frame[slot.form.value].IsInitialized()) slot.Store(frame);
  }
  return step;
}

}  // namespace oarlock
