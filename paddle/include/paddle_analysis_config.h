#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "paddle_api.h"

namespace paddle {

// Paddle's passes do not exist here, so deleting one changes nothing.
class PassStrategy {
 public:
  void DeletePass(const std::string&) {}
  void ClearPasses() {}
  void TurnOnDebug() {}
  std::vector<std::string> AllPasses() const { return {}; }
};

struct AnalysisConfig {
  // A permission to compute less exactly, which is never used: a model runs in the types that it was saved with.
  enum class Precision { kFloat32, kInt8, kHalf, kBf16 };
  using Shapes = std::map<std::string, std::vector<int>>;

  AnalysisConfig() = default;
  explicit AnalysisConfig(const std::string& model_dir) { SetModel(model_dir); }
  AnalysisConfig(const std::string& prog_file, const std::string& params_file) { SetModel(prog_file, params_file); }

  // A folder with `__model__` and one file for each weight; or a program and its combined weights, as files or bytes.
  void SetModel(const std::string& model_dir) { SetSource(model_dir, "", "", false); }
  void SetModel(const std::string& prog_file, const std::string& params_file) {
    SetSource("", prog_file, params_file, false);
  }
  void SetModelBuffer(const char* program, size_t program_size, const char* params, size_t params_size) {
    SetSource("", std::string(program, program_size), std::string(params, params_size), true);
  }
  void SetProgFile(const std::string& path) { native_.prog_file = path; }
  void SetParamsFile(const std::string& path) { native_.param_file = path; }
  const std::string& model_dir() const { return native_.model_dir; }
  const std::string& prog_file() const { return native_.prog_file; }
  const std::string& params_file() const { return native_.param_file; }
  bool model_from_memory() const { return from_memory_; }

  // There is no CUDA device yet: creating a predictor that asks for one throws.
  void EnableUseGpu(uint64_t memory_pool_init_size_mb, int device_id = 0, Precision = Precision::kFloat32) {
    native_.use_gpu = true;
    native_.device = device_id;
    pool_megabytes_ = memory_pool_init_size_mb;
  }
  void DisableGpu() { native_.use_gpu = false; }
  bool use_gpu() const { return native_.use_gpu; }
  int gpu_device_id() const { return native_.device; }
  int memory_pool_init_size_mb() const { return static_cast<int>(pool_megabytes_); }

  // Off, the model runs op by op as written.
  void SwitchIrOptim(bool on = true) { optimize_ = on; }
  bool ir_optim() const { return optimize_; }

  void SwitchSpecifyInputNames(bool on = true) { native_.specify_input_name = on; }
  bool specify_input_name() const { return native_.specify_input_name; }

  // The most threads that a run uses; 0, the default, means every core that the process may use.
  void SetCpuMathLibraryNumThreads(int threads) { native_.SetCpuMathLibraryNumThreads(threads); }
  int cpu_math_library_num_threads() const { return native_.cpu_math_library_num_threads(); }

  const NativeConfig& ToNativeConfig() const { return native_; }
  std::string Summary() const;

  // These tuned Paddle's engine, and change neither results nor speed here.
  void SwitchUseFeedFetchOps(bool on = true) { feed_fetch_ops_ = on; }
  bool use_feed_fetch_ops_enabled() const { return feed_fetch_ops_; }
  void EnableMKLDNN() { mkldnn_ = true; }
  void DisableMKLDNN() { mkldnn_ = false; }
  bool mkldnn_enabled() const { return mkldnn_; }
  void SetMkldnnCacheCapacity(int) {}
  void SetMKLDNNOp(const std::unordered_set<std::string>&) {}
  void EnableMkldnnBfloat16() {}
  void SetBfloat16Op(const std::unordered_set<std::string>&) {}
  void EnableMkldnnInt8(const std::unordered_set<std::string>& = {}) {}
  void DisableMkldnnFcPasses() {}
  void EnableTensorRtEngine(int64_t = 0, int = 1, int = 3, Precision = Precision::kFloat32, bool = false, bool = true,
                            bool = false) {}
  bool tensorrt_engine_enabled() const { return false; }
  void SetTRTDynamicShapeInfo(const Shapes&, const Shapes&, const Shapes&, bool = false) {}
  void EnableTunedTensorRtDynamicShape(const std::string& = "", bool = true) {}
  void CollectShapeRangeInfo(const std::string&) {}
  void EnableCUDNN() {}
  void EnableGpuMultiStream() {}
  void EnableONNXRuntime() {}
  void DisableONNXRuntime() {}
  void EnableORTOptimization() {}
  void EnableNewExecutor(bool = true) {}
  void EnableProfile() {}
  void EnableMemoryOptim(bool on = true) { memory_optim_ = on; }
  bool enable_memory_optim() const { return memory_optim_; }
  void DisableGlogInfo() { glog_info_disabled_ = true; }
  bool glog_info_disabled() const { return glog_info_disabled_; }
  void SwitchIrDebug(bool = true) {}
  void SetOptimCacheDir(const std::string&) {}
  PassStrategy* pass_builder() { return &passes_; }

 private:
  void SetSource(const std::string& dir, const std::string& program, const std::string& params, bool from_memory) {
    native_.model_dir = dir;
    native_.prog_file = program;
    native_.param_file = params;
    from_memory_ = from_memory;
  }

  NativeConfig native_;
  PassStrategy passes_;
  uint64_t pool_megabytes_ = 100;
  bool from_memory_ = false;
  bool optimize_ = true;
  bool feed_fetch_ops_ = true;
  bool mkldnn_ = false;
  bool memory_optim_ = false;
  bool glog_info_disabled_ = false;
};

template <>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor<NativeConfig>(const NativeConfig& config);
template <>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor<AnalysisConfig>(const AnalysisConfig& config);

}  // namespace paddle
