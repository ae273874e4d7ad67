// Saving and loading.
#include <sstream>

#include "paddle/io/model_file.h"
#include "paddle/io/tensor_file.h"
#include "paddle/program/op_library.h"
#include "paddle/pybind/bindings.h"

namespace oarlock::python {
namespace {

using Vars = std::vector<std::shared_ptr<VarDesc>>;

Declarations Declared(const Vars& vars) {
  Declarations declared;
  for (const auto& var : vars) {
    OARLOCK_CHECK(var != nullptr, "a variable is None");
    declared.push_back(var.get());
  }
  return declared;
}

// `source` is a folder, or with `combined` a file or its contents.
Weights Read(const Declarations& vars, const py::object& source, bool combined) {
  if (py::isinstance<py::bytes>(source)) {
    std::istringstream stream(source.cast<std::string>());
    return ReadCombined(vars, stream);
  }
  return combined ? ReadCombined(vars, source.cast<Path>()) : ReadSeparate(vars, source.cast<Path>());
}

}  // namespace

void BindFiles(py::module_& module) {
  module.def("load_op_library", &LoadOpLibrary);
  module.def("read_program", &ReadProgram);
  module.def("read_tensor", [](const Path& folder, const std::string& name) {
    Tensor tensor;
    ReadFile(PathInFolder(folder, name), [&](std::istream& stream) { tensor = ReadTensor(stream); });
    return tensor;
  });
  module.def("read_file", [](const Path& path) {
    std::ostringstream contents;
    ReadFile(path, [&](std::istream& stream) { contents << stream.rdbuf(); });
    return py::bytes(std::move(contents).str());
  });
  module.def("load_variables", [](const Vars& vars, Scope& scope, const py::object& source, bool combined) {
    const Declarations declared = Declared(vars);
    if (!vars.empty()) Install(Read(declared, source, combined), scope, vars[0]->Block()->Program()->own_weights());
  });
  module.def("load_model_weights", [](ProgramDesc& program, Scope& scope, const py::object& source, bool combined) {
    InstallAsOwn(Read(StoredVariables(program), source, combined), scope, program);
  });
  module.def("collect_variables", [](const Vars& vars, const Scope& scope) { return Collect(Declared(vars), scope); });
  module.def("serialize_variables", [](const Vars& vars, const Scope& scope) {
    std::ostringstream stream;
    WriteCombined(Collect(Declared(vars), scope), stream);
    return py::bytes(std::move(stream).str());
  });
  // Replaces the variables' files and `others` all together.
  module.def("save_files",
             [](const Path& folder, const Vars& vars, const Scope& scope, const std::optional<std::string>& combined,
                const std::map<std::string, py::bytes>& others) {
               const Weights weights = Collect(Declared(vars), scope);
               FolderUpdate update(folder);
               if (!weights.empty()) WriteWeights(weights, combined, update);
               for (const auto& other : others) {
                 update.Write(other.first, [&](std::ostream& stream) { stream << std::string_view(other.second); });
               }
               update.Commit();
             });
}

}  // namespace oarlock::python
