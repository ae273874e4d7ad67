#pragma once

#include <functional>

#include "paddle/device/cpu/tapes/tape.h"
#include "paddle/device/device.h"

namespace oarlock::cpu {

// A device that runs nothing, and adds its work to a tape. It throws Unrecordable at a primitive that it does not
// know. A primitive that fails on the tape stops it.
class TapeRecorder final : public Device {
 public:
  // Gives the elements that a recorded tensor will have, or throws.
  using Oracle = std::function<const Tensor&(const Tensor&)>;

  explicit TapeRecorder(Tape& tape, Oracle oracle = {}) : Device(false), tape_(tape), oracle_(std::move(oracle)) {}

  Allocator& allocator() override { return tape_; }
  void Dispatch(const std::type_info& type, const void* primitive) override;
  void Fill(Tensor& tensor, const void* value, DType type) override;
  void Upload(const void* from, void* to, size_t bytes) override;
  const Tensor& OnHost(const Tensor& tensor) override { return oracle_(tensor); }

 private:
  Tape& tape_;
  Oracle oracle_;
};

}  // namespace oarlock::cpu
