#pragma once

#include <cstring>

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/plan/loops/form.h"

namespace oarlock {

class LoopStep;

// A loop's turns, with the branches and loops inside them, as a tape for one set of shapes. Values lie in the tape's
// memory, and pass through the frame only for the steps that the tape calls as they are, such as an array's. Where a
// shape changes or a kernel fails, the tape stops before that step, and leaves the frame as the steps would have.
class Trace {
 public:
  // Runs one turn step by step, and traces it. Null if the turn changes its own shapes, or little would be gained.
  static std::unique_ptr<Trace> OfTurn(const LoopStep& loop, Frame& frame);

  bool Suits(const Frame& frame) const;
  // Runs from the start of a turn, and counts those that it begins after that one. Returns the step of the body from
  // which the last must go on; the number of steps if it is complete.
  size_t Run(Frame& frame, int64_t& turns);

 private:
  class Tracer;

  // A value's place in the tape's memory.
  struct Slot {
    bool Load(const Frame& frame) const {
      if (!form.Holds(frame)) return false;
      if (bytes > 0) std::memcpy(data, frame[form.value].Get<Tensor>().raw(), bytes);
      return true;
    }

    bool IsDefined() const { return defined == nullptr || *defined != 0; }

    void CopyTo(Tensor& tensor, Arena& arena) const {
      form.Make(tensor, arena);
      if (bytes > 0) std::memcpy(tensor.raw(), data, bytes);
    }

    void Store(const Frame& frame) const {
      if (IsDefined()) CopyTo(*frame[form.value].GetMutable<Tensor>(), *frame.resources.arena);
    }

    Form form;
    void* data;
    size_t bytes;
    const uint8_t* defined;  // For a value that a branch may leave as nothing.
  };

  // The steps before which a value must be in the frame if the tape stops.
  struct Life {
    Slot slot;
    int first, last;
  };

  cpu::Tape tape_;
  std::vector<Form> sources_;  // What is made outside the loop.
  std::vector<Slot> carried_;
  std::vector<Life> lives_;
  int steps_ = 0;
  // Of the present run.
  Frame* frame_ = nullptr;
  const int64_t* turns_ = nullptr;
};

}  // namespace oarlock
