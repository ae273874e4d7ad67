#include "paddle/plan/profile.h"

#include "paddle/pybind/bindings.h"

namespace oarlock::python {

void BindProfile(py::module_& module) {
  module.def("profiling_is_on", &ProfilingIsOn);
  module.def("set_profiling", &SetProfiling);
  module.def("take_profile", [] {
    const Profile profile = TakeProfile();
    py::list sites, events;
    for (const auto& [type, line, calls, total, shortest, longest] : profile.sites) {
      sites.append(py::make_tuple(type, py::bytes(line).attr("decode")("utf-8", "backslashreplace"), calls, total,
                                  shortest, longest));
    }
    for (const auto& [site, thread, start, length] : profile.events)
      events.append(py::make_tuple(site, thread, start, length));
    return py::make_tuple(sites, events);
  });
}

}  // namespace oarlock::python
