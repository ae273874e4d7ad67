#include "paddle/device/cpu/tapes/tape.h"

#include <algorithm>
#include <cstring>

#include "paddle/core/fence.h"
#include "paddle/core/shape.h"
#include "paddle/device/cpu/cpu_device.h"
#include "paddle/device/cpu/tapes/kernels.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kChunkBytes = 2 * Tape::kLargestBuffer;
constexpr size_t kMostChunks = 32;

const Instruction* Stop(const Instruction* self) { return self; }

// It may be any byte, as files may hold.
bool IsSet(const Instruction* self) { return *static_cast<const uint8_t*>(self->a) != 0; }

const Instruction* Require(const Instruction* self) { return IsSet(self) ? self->Next() : self; }

const Instruction* Jump(const Instruction* self) { return self[self->count].run(self + self->count); }

const Instruction* JumpUnless(const Instruction* self) { return IsSet(self) ? self->Next() : Jump(self); }

bool Within(const void* address, const void* begin, size_t bytes) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(begin) < bytes;
}

}  // namespace

Tape::Tape() : placeholder_(std::make_shared<Storage>(nullptr, 0)) {}

void* Tape::Allocate(size_t bytes) {
  bytes = RoundUp(std::max<int64_t>(bytes, 1), kAlignment);
  if (bytes > kLargestBuffer) throw Unrecordable();
  if (chunks_.empty() || used_ + bytes > kChunkBytes) {
    if (chunks_.size() == kMostChunks) throw Unrecordable();
    chunks_.push_back(std::make_unique<Storage>(Allocator::For({}), kChunkBytes + kAlignment));
    used_ = 0;
  }
  char* data = static_cast<char*>(chunks_.back()->data()) + used_;
  used_ += bytes;
  return std::memset(data, 0, bytes + kAlignment);
}

int64_t Tape::PlaceOf(const void* address) const {
  for (size_t i = 0; i < chunks_.size(); ++i) {
    const auto* begin = static_cast<const char*>(chunks_[i]->data());
    if (Within(address, begin, kChunkBytes))
      return static_cast<int64_t>(i * kChunkBytes) + (static_cast<const char*>(address) - begin);
  }
  return -1;
}

Tensor Tape::AddSource(const Tensor& tensor) {
  Tensor view = tensor;
  const size_t bytes = tensor.IsInitialized() ? Bytes(tensor) : 0;
  // Sources are told apart by address, and two that share elements now may not in a later run.
  const auto overlaps = [&](const Source& other) {
    return Within(other.begin, tensor.raw(), bytes) || Within(tensor.raw(), other.begin, other.bytes);
  };
  if (bytes > 0 && std::ranges::any_of(sources_, overlaps)) AllocateDurable(view);
  sources_.push_back({BytesOf(view), bytes});
  return view;
}

Tape::Source* Tape::SourceOf(const void* address) {
  if (address == nullptr || Owns(address)) return nullptr;
  for (Source& source : sources_) {
    if (Within(address, source.begin, source.bytes)) return &source;
  }
  throw Unrecordable();
}

void Tape::Check(const Instruction& instruction) {
  for (const void* address : {instruction.a, instruction.b, instruction.c}) SourceOf(address);
}

void Tape::Add(Instruction instruction) {
  Check(instruction);
  instruction.label = label_;
  instructions_.push_back(instruction);
}

void Tape::AddPreparation(const Instruction& instruction) {
  Check(instruction);
  preparations_.push_back(instruction);
}

void Tape::AddCopy(const void* from, void* to, size_t bytes) {
  if (bytes > 0 && from != to) Add(CopyInstruction(from, to, static_cast<int64_t>(bytes)));
}

void Tape::AddRequirement(const bool* flag) { Add({.run = flag != nullptr ? Require : Stop, .a = flag}); }

size_t Tape::AddJumpUnless(const bool* flag) {
  Add({.run = flag != nullptr ? JumpUnless : Jump, .a = flag});
  return instructions_.size() - 1;
}

void Tape::AddRepeat(const Mark& from) {
  Add({.run = Stop, .count = -static_cast<int64_t>(instructions_.size() - from.instructions), .repeats = true});
}

Tensor* Tape::KeepView(const Tensor* tensor) {
  if (tensor == nullptr) return nullptr;
  Tensor& view = Keep(Tensor());
  view.ShareDataWith(*tensor).Hold(placeholder_, tensor->raw());
  if (Source* source = SourceOf(view.raw())) {
    source->links.push_back({BytesOf(view) - source->begin, nullptr, nullptr, &view});
  }
  return &view;
}

void Tape::Follow(const void*& address, Storage** storage) {
  if (storage != nullptr && *storage == nullptr) storage = nullptr;
  if (storage != nullptr) *storage = placeholder_.get();
  if (Source* source = SourceOf(address)) {
    source->links.push_back({static_cast<const char*>(address) - source->begin, &address, storage, nullptr});
  }
}

void Tape::Rewind(const Mark& mark) {
  instructions_.resize(mark.instructions);
  preparations_.resize(mark.preparations);
  sources_.resize(mark.sources);
}

void Tape::Finish() {
  preparations_.push_back({.run = Stop});
  for (std::vector<Instruction>* list : {&preparations_, &instructions_}) {
    for (Instruction& instruction : *list) {
      for (const void** address : {&instruction.a, &instruction.b, &instruction.c}) Follow(*address);
    }
  }
  for (const auto& chunk : chunks_) Fence(*chunk, chunk->capacity());
}

void Tape::Move(Source& source, const Tensor& tensor) {
  source.begin = BytesOf(tensor);
  source.storage = tensor.storage();
  for (const Link& link : source.links) {
    char* address = BytesOf(tensor) + link.offset;
    if (link.address != nullptr) *link.address = address;
    if (link.storage != nullptr) *link.storage = source.storage;
    if (link.view != nullptr) link.view->Hold(link.view->Release(), address);
  }
}

}  // namespace oarlock::cpu
