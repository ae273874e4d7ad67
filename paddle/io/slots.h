// Samples in the MultiSlot text format: on each line, for each slot, a count and then that many numbers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "paddle/core/types.h"

namespace oarlock {

struct DataSlot {
  std::string name;
  bool real;                  // float32, or else int64.
  bool ragged;                // Each sample is a sequence.
  std::vector<int64_t> dims;  // Of a batch. One of them may be unknown.
};

class Samples {
 public:
  explicit Samples(std::vector<DataSlot> slots);

  const std::vector<DataSlot>& slots() const { return slots_; }
  size_t size() const { return starts_.size(); }

  // Adds a sample. Throws what is wrong with the line, and then adds nothing.
  void Parse(std::string_view line);
  // One tensor for each slot.
  std::vector<Tensor> Batch(size_t begin, size_t end) const;
  void Shuffle(uint64_t seed);
  void Clear();

  // Every `step`th sample from `first` on, in a form that Unpack adds to samples with the same slots.
  std::vector<uint32_t> Pack(size_t first, size_t step) const;
  void Unpack(std::span<const uint32_t> words);

 private:
  void ParseSlots(std::string_view line);
  size_t EndOf(std::span<const uint32_t> words, size_t start) const;

  std::vector<DataSlot> slots_;
  std::vector<int64_t> widths_;  // For each slot: the numbers in a row, or 0 if its shape does not tell.
  std::vector<uint32_t> words_;  // For each slot of each sample: the count, and the numbers' bytes.
  std::vector<size_t> starts_;
};

// Reads samples from an open file or pipe.
class SampleReader {
 public:
  // An error names `source` and the line.
  SampleReader(int descriptor, std::string source) : descriptor_(descriptor), source_(std::move(source)) {}

  // Adds samples until there are `count`. False if the input ends first.
  bool Fill(Samples& samples, size_t count);

 private:
  bool NextLine(std::string_view& line);

  int descriptor_;
  std::string source_;
  int64_t line_number_ = 0;
  std::vector<char> buffer_ = std::vector<char>(size_t{1} << 18);
  size_t begin_ = 0, end_ = 0;
  bool ended_ = false;
};

}  // namespace oarlock
