// All that the code in this folder asks of a GPU. CUDA implements it, and so does the tests' mock, on the host.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "paddle/core/types.h"

namespace oarlock {
struct Collective;
}

namespace oarlock::gpu {

struct MapForm;

// The calls hold no padding, since they are compared by their bytes.
struct KernelCall {
  const void* entry;
  int64_t blocks, threads;
};

// C = alpha op(A) op(B) + beta C + bias, with columns adjacent in memory, as BLAS has them.
struct ProductCall {
  struct Operand {
    const void* data;
    int64_t transposed, pitch, step;
  };

  int64_t type, factor_type, tf32;  // The second is that of A and B.
  int64_t m, n, k, batch;
  Operand a, b, c;
  double alpha, beta;
  const void* bias;  // m elements, added to each column; null for none.
};

// A Convolution whose padding is the same on both sides. With `channels_last`, the filter's channels are last too.
struct ConvolutionCall {
  struct Shape {
    int64_t type, tf32, deterministic, search, writes, channels_last;
    int64_t batch, channels, filters, groups;
    int64_t size[3], places[3], taps[3], stride[3], dilation[3], padding[3];
  };

  Shape shape;
  const void *input, *filter, *output;
  void* workspace;
  size_t workspace_bytes;
};

// A stable sort by the keys' lowest bits.
struct SortCall {
  int64_t count, bits;
  const uint64_t* keys;
  const int64_t* values;
  uint64_t* sorted_keys;
  int64_t* sorted_values;
  void* workspace;
  size_t workspace_bytes;
};

// Calls that have been issued once, ready to be launched again as one.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void Launch() = 0;
};

// One stream of work. One thread at a time uses it, and only the Wait functions block.
class Driver {
 public:
  static constexpr int kMarks = 32;

  virtual ~Driver() = default;
  virtual int capability() const = 0;  // Such as 90.
  // Makes it this thread's GPU.
  virtual void Select() = 0;

  virtual void* Allocate(size_t bytes) = 0;  // Null if there is no room.
  virtual void Free(void* data) = 0;         // No work may still use it.
  virtual char* AllocatePinned(size_t bytes) = 0;

  // Each side is pinned or on the device.
  virtual void Copy(const void* from, void* to, size_t bytes) = 0;
  // Runs beside earlier work, which must not use `to`, and before later work.
  virtual void CopyBeside(const void* pinned, void* to, size_t bytes) = 0;
  virtual void Mark(int mark) = 0;
  virtual void WaitFor(int mark) = 0;  // For the work before its latest Mark, if there is one.
  virtual void Wait() = 0;

  // The entry of a kernel that takes a KernelHead and the form's words.
  virtual const void* Compile(const MapForm& form) = 0;
  virtual bool CanAddBias(const ProductCall& call) = 0;
  // In bytes; nothing if the library has no algorithm for it.
  virtual std::optional<size_t> Workspace(const ConvolutionCall::Shape& shape) = 0;
  virtual size_t Workspace(const SortCall& call) = 0;

  virtual void Issue(const KernelCall& call, std::span<const uint64_t> argument) = 0;
  virtual void Issue(const ProductCall& call) = 0;
  virtual void Issue(const ConvolutionCall& call) = 0;
  virtual void Issue(const SortCall& call) = 0;
  // Runs after earlier work, and beside later work until AwaitExchanges. `input` may be `output`.
  virtual void Exchange(const Collective& collective, const void* input, void* output) = 0;
  virtual void AwaitExchanges() = 0;
  // Records what the function issues, without running it. Null if that cannot be done.
  virtual std::unique_ptr<Graph> Capture(const std::function<void()>& issue) = 0;
};

}  // namespace oarlock::gpu
