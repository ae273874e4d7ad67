// Jobs, teams, and the samples of datasets.
#include "paddle/pybind/distributed.h"

#include "paddle/device/job.h"
#include "paddle/io/slots.h"

namespace oarlock::python {
namespace {

constexpr py::call_guard<py::gil_scoped_release> kUnlocked;

Tensor ViewOf(const py::array& array) {
  OARLOCK_CHECK((array.flags() & py::array::c_style) != 0, "the array must be contiguous");
  Tensor view;
  view.Resize({array.size()}).set_type(TypeOf(array));
  Borrow(view, array.data(), array.nbytes());
  return view;
}

// Its arrays are of bytes, and have the same size on every member.
void Exchange(Team& team, Collective::Kind kind, const py::array& input, py::array& output, int root = 0) {
  const Tensor from = ViewOf(input);
  Tensor to = ViewOf(output);
  const py::gil_scoped_release unlocked;
  team.Run({.team = &team,
            .kind = kind,
            .input = kind == Collective::kBroadcast ? nullptr : &from,
            .output = &to,
            .root = root});
}

void BindTeams(py::module_& module) {
  py::class_<Team, std::shared_ptr<Team>>(module, "Team")
      .def_property_readonly("rank", &Team::rank)
      .def_property_readonly("size", &Team::size)
      .def("gather", &Team::Gather, kUnlocked)
      .def("broadcast",
           [](Team& team, py::array array, int root) { Exchange(team, Collective::kBroadcast, array, array, root); })
      .def("all_to_all", [](Team& team, const py::array& parts) {
        OARLOCK_CHECK(parts.ndim() == 2 && parts.shape(0) == team.size(), "there must be a row for each member");
        py::array received(parts.dtype(), {parts.shape(0), parts.shape(1)});
        Exchange(team, Collective::kAllToAll, parts, received);
        return received;
      });
  py::class_<ThreadTeam, Team, std::shared_ptr<ThreadTeam>>(module, "ThreadTeam")
      .def_static("form", &ThreadTeam::Form)
      .def("abandon", &ThreadTeam::Abandon);
  module.def("contents_version",
             [](const Tensor& tensor) { return tensor.IsInitialized() ? tensor.storage()->version() : 0; });
  module.def("copy_tensor",
             [](const Tensor& from, const Place& place, Tensor& to) { TensorCopySync(from, place, &to); });
  module.def("use_team", &Team::Use, py::return_value_policy::reference);

  module.def(
      "join_job", [] { return std::pair(job::Rank(), job::Size()); }, kUnlocked);
  module.def("team_of", &job::TeamOf, py::return_value_policy::reference, kUnlocked);
  module.def("roll_call", &job::RollCall, kUnlocked);
  module.def("desert_job", &job::Desert);
}

// The feeds of samples [begin, end).
py::list Feeds(const Samples& samples, size_t begin, size_t end, size_t batch_size, const py::tuple& names) {
  std::vector<std::vector<Tensor>> batches;
  {
    const py::gil_scoped_release unlocked;
    for (; begin < end; begin += batch_size) batches.push_back(samples.Batch(begin, std::min(end, begin + batch_size)));
  }
  py::list feeds;
  for (std::vector<Tensor>& batch : batches) {
    const py::dict feed;
    for (size_t i = 0; i < batch.size(); ++i) feed[names[i]] = std::move(batch[i]);
    feeds.append(feed);
  }
  return feeds;
}

void BindSamples(py::module_& module) {
  py::class_<DataSlot>(module, "DataSlot").def(py::init<std::string, bool, bool, std::vector<int64_t>>());
  py::class_<Samples>(module, "Samples")
      .def(py::init<std::vector<DataSlot>>())
      .def("__len__", &Samples::size)
      .def("feeds", &Feeds)
      .def("shuffle", &Samples::Shuffle)
      .def("clear", &Samples::Clear)
      .def("pack",
           [](const Samples& samples, size_t first, size_t step) {
             const std::vector<uint32_t> words = samples.Pack(first, step);
             return CopyToNumpy(words.data(), DType::INT32, {std::ssize(words)});
           })
      .def("unpack", [](Samples& samples, const py::array_t<int32_t, py::array::c_style>& words) {
        samples.Unpack({reinterpret_cast<const uint32_t*>(words.data()), static_cast<size_t>(words.size())});
      });
  py::class_<SampleReader>(module, "SampleReader")
      .def(py::init<int, std::string>())
      .def("fill", &SampleReader::Fill, kUnlocked);
}

}  // namespace

void BindDistributed(py::module_& module) {
  BindTeams(module);
  BindSamples(module);
}

}  // namespace oarlock::python
