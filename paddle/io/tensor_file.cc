#include "paddle/io/tensor_file.h"

#include <bit>
#include <istream>
#include <ostream>

#include "oarlock/framework.pb.h"
#include "paddle/core/gpu.h"
#include "paddle/core/lod.h"
#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace oarlock {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(size_t) == 8);

constexpr const char* kNotATensor = "it is damaged, or is not a tensor file";

class Reader {
 public:
  explicit Reader(std::istream& stream) : stream_(stream), left_(BytesLeft(stream)) {}

  size_t Available(size_t bytes) const {
    OARLOCK_CHECK(bytes <= left_, "it is cut short or damaged: ", bytes, " more bytes are needed but ", left_,
                  " are left");
    return bytes;
  }

  void Read(void* to, size_t bytes) {
    left_ -= Available(bytes);
    OARLOCK_CHECK(stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes)), "reading it failed");
  }

  template <typename T>
  T Number() {
    T number{};
    Read(&number, sizeof(number));
    return number;
  }

 private:
  std::istream& stream_;
  size_t left_;
};

void Write(std::ostream& stream, const void* from, size_t bytes) {
  stream.write(static_cast<const char*>(from), static_cast<std::streamsize>(bytes));
}

template <typename T>
void WriteNumber(std::ostream& stream, size_t value) {
  const auto number = static_cast<T>(value);
  Write(stream, &number, sizeof(number));
}

}  // namespace

int64_t BytesLeft(std::istream& stream) {
  const std::streampos here = stream.tellg();
  const std::streampos end = stream.seekg(0, std::ios::end).tellg();
  stream.seekg(here);
  return end - here;
}

Tensor ReadTensor(std::istream& stream) {
  constexpr uint64_t kMostLevels = 64;
  Reader reader(stream);
  OARLOCK_CHECK(reader.Number<uint32_t>() == 0, kNotATensor);
  const auto levels = reader.Number<uint64_t>();
  OARLOCK_CHECK(levels <= kMostLevels, kNotATensor);
  LoD lod(levels);
  for (std::vector<size_t>& offsets : lod) {
    offsets.resize(reader.Available(reader.Number<uint64_t>()) / sizeof(size_t));
    reader.Read(offsets.data(), offsets.size() * sizeof(size_t));
  }

  OARLOCK_CHECK(reader.Number<uint32_t>() == 0, kNotATensor);
  std::string header(reader.Available(reader.Number<uint32_t>()), '\0');
  reader.Read(header.data(), header.size());
  proto::VarType::TensorDesc desc;
  OARLOCK_CHECK(desc.ParsePartialFromString(header) && desc.IsInitialized(), kNotATensor);

  Tensor tensor;
  tensor.Resize(DDim(desc.dims().data(), desc.dims().data() + desc.dims_size()));
  tensor.set_type(static_cast<DType>(desc.data_type()));
  const size_t bytes = reader.Available(CheckedBytes(tensor.dims(), tensor.type()));
  const std::string fault = LoDFault(lod, tensor.dims().size() > 0 ? tensor.dims()[0] : 0);
  OARLOCK_CHECK(fault.empty(), "its LoD is damaged: ", fault);
  tensor.set_lod(std::move(lod));
  reader.Read(AllocateDurable(tensor), bytes);
  return tensor;
}

void WriteTensor(const Tensor& tensor, std::ostream& stream) {
  WriteNumber<uint32_t>(stream, 0);
  WriteNumber<uint64_t>(stream, tensor.NumLevels());
  for (const std::vector<size_t>& offsets : tensor.lod()) {
    WriteNumber<uint64_t>(stream, offsets.size() * sizeof(size_t));
    Write(stream, offsets.data(), offsets.size() * sizeof(size_t));
  }
  proto::VarType::TensorDesc desc;
  desc.set_data_type(static_cast<proto::VarType::Type>(tensor.type()));
  desc.mutable_dims()->Assign(tensor.dims().begin(), tensor.dims().end());
  const std::string header = desc.SerializeAsString();
  WriteNumber<uint32_t>(stream, 0);
  WriteNumber<uint32_t>(stream, header.size());
  stream << header;
  Write(stream, AtPlace(tensor, {}).raw(), Bytes(tensor));
}

}  // namespace oarlock
