#pragma once

namespace paddle {
namespace platform {

struct CPUPlace {};

struct CUDAPlace {
  explicit CUDAPlace(int id = 0) : device(id) {}
  int GetDeviceId() const { return device; }
  int device;
};

// Where memory lives and kernels run.
class Place {
 public:
  enum Kind { kCPU, kCUDA, kKinds };

  Place() = default;
  Place(CPUPlace) {}
  Place(CUDAPlace place) : kind_(kCUDA), device_(place.device) {}

  Kind kind() const { return kind_; }
  int device() const { return device_; }
  bool operator==(const Place& other) const { return kind_ == other.kind_ && device_ == other.device_; }
  bool operator!=(const Place& other) const { return !(*this == other); }

 private:
  Kind kind_ = kCPU;
  int device_ = 0;
};

inline bool is_cpu_place(const Place& place) { return place.kind() == Place::kCPU; }
inline bool is_gpu_place(const Place& place) { return place.kind() == Place::kCUDA; }
inline bool is_same_place(const Place& a, const Place& b) { return a == b; }

}  // namespace platform
}  // namespace paddle
