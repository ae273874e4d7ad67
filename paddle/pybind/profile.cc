#include "paddle/plan/profile.h"

#include "paddle/pybind/bindings.h"

namespace oarlock::python {

void BindProfile(py::module_& module) {
  module.def("profiling_is_on", &ProfilingIsOn);
  module.def("set_profiling", &SetProfiling);
  module.def("clear_op_times", &ClearOpTimes);
  module.def("op_times", [] {
    py::list rows;
    for (const OpTimes& times : RecordedOpTimes())
      rows.append(py::make_tuple(times.type, times.calls, times.total_ms, times.shortest_ms, times.longest_ms));
    return rows;
  });
}

}  // namespace oarlock::python
