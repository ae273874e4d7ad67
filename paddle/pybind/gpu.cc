#include "paddle/core/gpu.h"

#include "paddle/device/precision.h"
#include "paddle/pybind/bindings.h"
#include "paddle/runtime/eager.h"

namespace oarlock::python {

void BindGpus(py::module_& module) {
  module.def("gpu_count", &GpuCount, "How many GPUs can be used.");
  module.def("gpu_statistics", [](int id) { return OpenGpu(id).Statistics(); });
  module.def("trim_gpu", [](int id) {
    if (AnyGpuIsOpen()) OpenGpu(id).Trim();  // Loading NVIDIA's libraries would take memory instead.
  });
  module.def("synchronize", [](const Place& place) {
    const py::gil_scoped_release unlocked;
    Device::For(place).Advance(Device::kEnded);
  });
  // Returns the type that it replaces.
  module.def("set_factor_type", [](DType type) {
    if (type == DType::BF16 && is_gpu_place(EagerPlace())) {
      OARLOCK_CHECK(OpenGpu(EagerPlace().device()).Statistics()["capability"] >= 80,
                    "bfloat16 needs compute capability 8.0");
    }
    return std::exchange(FactorType(), type);
  });
  module.def("eager_place", &EagerPlace);
  module.def("set_eager_place", &SetEagerPlace);
}

}  // namespace oarlock::python
