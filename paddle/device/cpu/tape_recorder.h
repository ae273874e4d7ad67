#pragma once

#include "paddle/device/cpu/tape.h"
#include "paddle/device/device.h"

namespace oarlock::cpu {

// A device that runs nothing, and adds its work to a tape. It throws Unrecordable at a primitive that it does not
// know, and when an element is read on the host. A primitive that fails on the tape stops it.
class TapeRecorder final : public Device {
 public:
  explicit TapeRecorder(Tape& tape) : Device(false), tape_(tape) {}

  Allocator& allocator() override { return tape_; }
  void Dispatch(const std::type_info& type, const void* primitive) override;
  void Fill(Tensor& tensor, const void* value, DType type) override;
  void Upload(const void* from, void* to, size_t bytes) override;
  const Tensor& OnHost(const Tensor& /*tensor*/) override { throw Unrecordable(); }

 private:
  Tape& tape_;
};

}  // namespace oarlock::cpu
