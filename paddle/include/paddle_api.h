#pragma once

// Clients rely on this header for <cassert>, <map> and <memory>.
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace oarlock {
struct Port;
}

namespace paddle {

enum PaddleDType { FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 };

int PaddleDtypeSize(PaddleDType dtype);

// Bytes that it owns, or that the caller lends.
class PaddleBuf {
 public:
  PaddleBuf() = default;
  explicit PaddleBuf(size_t length) { Resize(length); }
  PaddleBuf(void* data, size_t length) { Reset(data, length); }

  // Owned bytes keep their contents. Lent bytes cannot grow.
  void Resize(size_t length);
  void Reset(void* data, size_t length);
  bool empty() const { return length() == 0; }
  void* data() const { return lent_ ? lent_ : const_cast<char*>(owned_.data()); }
  size_t length() const { return lent_ ? lent_length_ : owned_.size(); }

 private:
  std::vector<char> owned_;
  void* lent_ = nullptr;
  size_t lent_length_ = 0;
};

struct PaddleTensor {
  std::string name;
  std::vector<int> shape;
  PaddleBuf data;
  PaddleDType dtype = FLOAT32;
  std::vector<std::vector<size_t>> lod;  // Offsets.
};

enum class PaddlePlace { kUNK = -1, kCPU, kGPU, kXPU, kIPU, kCUSTOM };

// Has no effect: elements lie in the order of the shape.
enum class DataLayout { kUNK = -1, kAny, kNHWC, kNCHW };

// A predictor's own input or output. It may outlive the predictor. T is float, double, int64_t, int32_t, int8_t,
// uint8_t or bool.
class ZeroCopyTensor {
 public:
  explicit ZeroCopyTensor(std::shared_ptr<oarlock::Port> port) : port_(std::move(port)) {}

  // For inputs: Reshape, then fill through mutable_data or copy_from_cpu.
  void Reshape(const std::vector<int>& shape);
  template <typename T>
  T* mutable_data(PaddlePlace place);
  template <typename T>
  void copy_from_cpu(const T* data);
  template <typename T>
  void CopyFromCpu(const T* data) {
    copy_from_cpu(data);
  }
  // Runs read the caller's elements, which must outlive them, until the input is filled in another way.
  template <typename T>
  void ShareExternalData(const T* data, const std::vector<int>& shape, PaddlePlace place,
                         DataLayout layout = DataLayout::kNCHW);
  void SetLoD(const std::vector<std::vector<size_t>>& lod);

  // An output's pointer is valid until the next run. `size` receives the number of elements.
  template <typename T>
  T* data(PaddlePlace* place, int* size) const;
  template <typename T>
  void copy_to_cpu(T* data) const;
  template <typename T>
  void CopyToCpu(T* data) const {
    copy_to_cpu(data);
  }

  // Until it has a value, the shape and type are those that the model declares.
  std::vector<int> shape() const;
  std::vector<std::vector<size_t>> lod() const;
  PaddleDType type() const;
  const std::string& name() const;
  PaddlePlace place() const { return PaddlePlace::kCPU; }

  oarlock::Port& port() const { return *port_; }

 private:
  std::shared_ptr<oarlock::Port> port_;
};

// A loaded model. Use one from one thread at a time, and Clone it for the others. Failures throw
// platform::EnforceNotMet, a std::exception, and leave the predictor usable.
class PaddlePredictor {
 public:
  struct Config {
    std::string model_dir;
  };

  PaddlePredictor() = default;
  PaddlePredictor(const PaddlePredictor&) = delete;
  PaddlePredictor& operator=(const PaddlePredictor&) = delete;
  virtual ~PaddlePredictor() = default;

  // Inputs count by position, or by name if the config specifies input names. `batch_size` only hinted TensorRT.
  virtual bool Run(const std::vector<PaddleTensor>& inputs, std::vector<PaddleTensor>* outputs,
                   int batch_size = -1) = 0;

  virtual std::vector<std::string> GetInputNames() = 0;
  virtual std::vector<std::string> GetOutputNames() = 0;
  virtual std::map<std::string, std::vector<int64_t>> GetInputTensorShape() = 0;
  virtual std::unique_ptr<ZeroCopyTensor> GetInputTensor(const std::string& name) = 0;
  // Also takes an intermediate variable of block 0, which later runs then keep.
  virtual std::unique_ptr<ZeroCopyTensor> GetOutputTensor(const std::string& name) = 0;
  virtual bool ZeroCopyRun() = 0;

  // Shares the weights and the plan. Any thread may call it at any time.
  virtual std::unique_ptr<PaddlePredictor> Clone() = 0;
  virtual std::string GetSerializedProgram() const = 0;

  // As the model declares them.
  virtual std::map<std::string, std::vector<int64_t>> GetOutputTensorShape() = 0;
  virtual std::map<std::string, PaddleDType> GetInputTypes() = 0;
  virtual std::map<std::string, PaddleDType> GetOutputTypes() = 0;

  // Frees the buffers that are kept between runs. Inputs and outputs keep their values.
  virtual void ClearIntermediateTensor() = 0;
  // Also frees this thread's working memory and hands free pages back to the system. Returns about how many bytes.
  virtual uint64_t TryShrinkMemory() = 0;
};

struct NativeConfig : PaddlePredictor::Config {
  bool use_gpu = false;
  int device = 0;
  float fraction_of_gpu_memory = -1.0F;
  std::string prog_file;
  std::string param_file;
  bool specify_input_name = false;

  // The most threads that a run uses; 0, the default, means every core that the process may use.
  void SetCpuMathLibraryNumThreads(int threads) { threads_ = threads; }
  int cpu_math_library_num_threads() const { return threads_; }

 private:
  int threads_ = 0;
};

// One engine serves every kind.
enum class PaddleEngineKind { kNative, kAutoMixedTensorRT, kAnalysis };

// ConfigT is NativeConfig or AnalysisConfig.
template <typename ConfigT>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor(const ConfigT& config);

template <typename ConfigT, PaddleEngineKind>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor(const ConfigT& config) {
  return CreatePaddlePredictor<ConfigT>(config);
}

std::string get_version();

}  // namespace paddle
