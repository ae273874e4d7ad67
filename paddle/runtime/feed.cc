#include "paddle/runtime/feed.h"

#include "paddle/core/convert.h"
#include "paddle/core/gpu.h"
#include "paddle/core/lod.h"

namespace oarlock {
namespace {

// Floats may be rounded, but not to infinity. Integers must keep their values.
void CheckFaithful(const std::string& name, const Tensor& given, const Tensor& converted) {
  constexpr int64_t kChunk = 256;
  const bool rounds = Contains(kFloats, converted.type());
  for (int64_t begin = 0; begin < given.numel(); begin += kChunk) {
    const int64_t count = std::min(kChunk, given.numel() - begin);
    const auto read = [&](const Tensor& tensor) {
      std::array<double, kChunk> values;
      Convert(BytesOf(tensor) + begin * SizeOfType(tensor.type()), tensor.type(), values.data(), DType::FP64, count);
      return values;
    };
    const auto before = read(given);
    const auto after = read(converted);
    for (int64_t i = 0; i < count; ++i) {
      OARLOCK_CHECK(rounds ? std::isinf(before[i]) == std::isinf(after[i]) : before[i] == after[i], "the feed ", name,
                    " is ", given.type(), " and holds ", before[i], ", which cannot be converted to the declared ",
                    converted.type());
    }
  }
}

}  // namespace

void CheckIncoming(const char* role, const std::string& name, const Tensor& tensor) {
  OARLOCK_CHECK(HoldsElements(tensor), role, name, " has no elements for its shape ", tensor.dims());
  if (tensor.NumLevels() == 0) return;
  const std::string fault = tensor.dims().size() > 0 ? LoDFault(tensor.lod(), tensor.dims()[0]) : "it has no rows";
  OARLOCK_CHECK(fault.empty(), role, name, " has the bad LoD ", tensor.lod(), ": ", fault);
}

void ConformFeed(const std::string& name, const Plan::Feed& declared, Tensor& tensor, Arena& arena) {
  CheckIncoming("the feed ", name, tensor);
  if (declared.type == DType::RAW) return;
  // Labels of shape [n] for [-1, 1], and a plain number for [1].
  if (declared.dims.size() == tensor.dims().size() + 1 && declared.dims.back() == 1) {
    DDim widened = tensor.dims();
    widened.push_back(1);
    if (Agree(widened, declared.dims)) tensor.Resize(widened);
  }
  // Ids of shape [n, 1], which create_lod_tensor makes of a list, for [-1].
  if (declared.exact_rank && declared.dims.size() + 1 == tensor.dims().size() && tensor.dims().back() == 1) {
    const DDim narrowed = paddle::framework::slice_ddim(tensor.dims(), 0, declared.dims.size());
    if (narrowed.size() > 0 && Agree(narrowed, declared.dims)) tensor.Resize(narrowed);
  }
  OARLOCK_CHECK(!declared.check_shape || Agree(tensor.dims(), declared.dims), "the feed ", name, " has the shape ",
                tensor.dims(), " but is declared as ", declared.dims);
  if (tensor.type() == declared.type) return;
  const bool gpus = AnyGpuIsOpen();  // Then the tensor or the arena may be on one.
  if (gpus) tensor = AtPlace(tensor, {});
  Tensor converted = tensor;
  converted.set_type(declared.type);
  gpus ? void(AllocateDurable(converted)) : arena.Allocate(converted);
  Convert(tensor.raw(), tensor.type(), converted.raw(), declared.type, tensor.numel());
  CheckFaithful(name, tensor, converted);
  tensor = std::move(converted);
}

}  // namespace oarlock
