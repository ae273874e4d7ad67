// Straight-line work with jumps, as a list of kernels whose operands are fixed addresses.
#pragma once

#include <memory>
#include <vector>

#include "paddle/core/storage.h"

namespace oarlock::cpu {

// Thrown while a tape is made, at work that it cannot hold.
struct Unrecordable {};

inline void Need(bool condition) {
  if (!condition) throw Unrecordable();
}

// A kernel ends by calling the next one, or returns its own instruction to stop the tape.
struct Instruction {
  using Kernel = const Instruction* (*)(const Instruction*);

  const Instruction* Next() const { return this[1].run(this + 1); }

  Kernel run;
  void* out = nullptr;
  const void *a = nullptr, *b = nullptr, *c = nullptr;
  int64_t count = 0;  // Of elements; for a jump, of instructions.
  // Element i of `a` is a[i & a_mask].
  int8_t a_mask = -1, b_mask = -1, c_mask = -1;
  bool repeats = false;
  int label = 0;
};

// Its operands lie in its own memory, which it never reuses, or in sources: tensors that may move between runs.
class Tape final : public Allocator {
 public:
  // Beside a larger result the bookkeeping is nothing, and its buffer is better shared with other values.
  static constexpr size_t kLargestBuffer = size_t{16} * 1024;

  struct Mark {
    size_t instructions, preparations, sources;
  };

  Tape();

  // The memory is zeroed. Whole vectors may be written up to a buffer's end, and read past it.
  void* Allocate(size_t bytes) override;
  void Free(void* /*data*/) override {}
  Place place() const override { return {}; }
  bool Owns(const void* address) const { return PlaceOf(address) >= 0; }
  // Of an address in the order in which the memory went out; -1 if it is not the tape's.
  int64_t PlaceOf(const void* address) const;

  // Returns the tensor to record with. Sources are numbered in this order.
  Tensor AddSource(const Tensor& tensor);

  void SetLabel(int label) { label_ = label; }
  void Add(Instruction instruction);
  // It runs once in each run, before the rest, and cannot stop the tape.
  void AddPreparation(const Instruction& instruction);
  void AddCopy(const void* from, void* to, size_t bytes);
  // Stops the tape unless action() is true.
  template <typename Action>
  void AddCall(Action action) {
    const auto run = [](const Instruction* self) { return (*static_cast<Action*>(self->out))() ? self->Next() : self; };
    Add({.run = run, .out = &Keep(std::move(action))});
  }
  // Stops the tape unless the flag is set. Null is never set.
  void AddRequirement(const bool* flag);
  // Jumps forwards unless the flag is set, to where Land is later called with the result.
  size_t AddJumpUnless(const bool* flag);
  void Land(size_t jump) { instructions_[jump].count = static_cast<int64_t>(instructions_.size() - jump); }
  void AddRepeat(const Mark& from);

  template <typename T>
  T& Keep(T object) {
    return *static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::move(object))).get());
  }
  // A copy without LoD, which moves with its source.
  Tensor* KeepView(const Tensor* tensor);
  // Makes an address in a kept object move with its source, and the storage that it lies in too, unless that is null.
  void Follow(const void*& address, Storage** storage = nullptr);

  Mark mark() const { return {instructions_.size(), preparations_.size(), sources_.size()}; }
  void Rewind(const Mark& mark);
  // Call it once, when the last instruction, which must repeat or stop, has been added.
  void Finish();

  void Bind(size_t source, const Tensor& tensor) {
    Source& own = sources_[source];
    if (own.begin != tensor.raw() || own.storage != tensor.storage()) Move(own, tensor);
  }

  // Returns the label of the instruction that stopped it. Calls pause(label) at each repeat, which also bounds the
  // stack in a build without tail calls.
  template <typename Pause>
  int Run(const Pause& pause) const {
    preparations_[0].run(preparations_.data());
    for (const Instruction* at = instructions_.data();; at += at->count) {
      at = at->run(at);
      if (!at->repeats) return at->label;
      pause(at->label);
    }
  }

 private:
  // Where an address within a source is held. The pointers may be null.
  struct Link {
    int64_t offset;
    const void** address;
    Storage** storage;
    Tensor* view;
  };

  struct Source {
    const char* begin;
    size_t bytes;
    Storage* storage = nullptr;
    std::vector<Link> links;
  };

  // Null for the tape's own memory. Throws if the address is in neither.
  Source* SourceOf(const void* address);
  void Check(const Instruction& instruction);
  void Move(Source& source, const Tensor& tensor);

  std::vector<std::unique_ptr<Storage>> chunks_;
  size_t used_ = 0;                       // Of the last chunk.
  std::shared_ptr<Storage> placeholder_;  // What the views hold, as they keep nothing alive.
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Source> sources_;
  std::vector<Instruction> preparations_, instructions_;
  int label_ = 0;
};

}  // namespace oarlock::cpu
