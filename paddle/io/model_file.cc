#include "paddle/io/model_file.h"

#include <sstream>

#include "paddle/core/shape.h"
#include "paddle/fluid/inference/io.h"
#include "paddle/io/tensor_file.h"
#include "paddle/program/generation.h"
#include "paddle/runtime/feed.h"
#include "paddle/runtime/own_weights.h"

namespace oarlock {
namespace {

Tensor ReadDeclared(const VarDesc& var, std::istream& stream) {
  Tensor tensor = ReadTensor(stream);
  const DDim declared = paddle::framework::make_ddim(var.GetShape());
  // Paddle 2's quantiser declares vectors for scales that it stores as [] or [1, n].
  const bool loose = var.Block()->Program()->Version() >= Generation::kSecond && declared == DDim{tensor.numel()};
  if (loose && (tensor.dims().size() == 0 || tensor.dims().back() == tensor.numel())) tensor.Resize(declared);
  OARLOCK_CHECK(declared.size() == 0 || Agree(declared, tensor.dims()), "it holds ", var.Name(), " with the shape ",
                tensor.dims(), ", but the program declares ", declared);
  return tensor;
}

void CheckAtEnd(std::istream& stream, size_t tensors) {
  const int64_t left = BytesLeft(stream);
  OARLOCK_CHECK(left == 0, left, " bytes are left after the ", tensors,
                " tensor(s) asked for: it is damaged, or holds other variables too");
}

}  // namespace

Declarations StoredVariables(const ProgramDesc& program) {
  Declarations stored;
  for (size_t block = 0; block < program.Size(); ++block) {
    for (const VarDesc* var : program.Block(block).AllVars()) {
      if (IsStored(*var)) stored.push_back(var);
    }
  }
  return stored;
}

std::unique_ptr<ProgramDesc> ReadProgram(const Path& file) {
  std::unique_ptr<ProgramDesc> program;
  ReadFile(file, [&](std::istream& stream) {
    const int64_t size = BytesLeft(stream);
    OARLOCK_CHECK(size <= INT32_MAX, "it is larger than the 2 GiB that a program can be");
    std::string bytes(size, '\0');
    OARLOCK_CHECK(stream.read(bytes.data(), size), "reading it failed");
    program = std::make_unique<ProgramDesc>(bytes);
  });
  return program;
}

Weights ReadSeparate(const Declarations& vars, const Path& folder) {
  Weights weights;
  for (const VarDesc* var : vars) {
    ReadFile(PathInFolder(folder, var->Name()), [&](std::istream& stream) {
      weights[var->Name()] = ReadDeclared(*var, stream);
      CheckAtEnd(stream, 1);
    });
  }
  return weights;
}

Weights ReadCombined(const Declarations& vars, std::istream& stream) {
  std::map<std::string, const VarDesc*> sorted;
  for (const VarDesc* var : vars) sorted.emplace(var->Name(), var);
  Weights weights;
  for (const auto& [name, var] : sorted) {
    OARLOCK_CHECK(BytesLeft(stream) > 0, "it ends before the variable ", name);
    weights[name] = ReadDeclared(*var, stream);
  }
  CheckAtEnd(stream, weights.size());
  return weights;
}

Weights ReadCombined(const Declarations& vars, const Path& file) {
  Weights weights;
  // Paddle writes no file for a model without weights.
  if (!vars.empty()) ReadFile(file, [&](std::istream& stream) { weights = ReadCombined(vars, stream); });
  return weights;
}

void Install(Weights weights, Scope& scope, const std::shared_ptr<OwnWeights>& owner) {
  for (auto& weight : weights) {
    Variable& variable = *scope.VarForLoad(weight.first, owner);
    variable.Clear();
    *variable.GetMutable<Tensor>() = std::move(weight.second);
  }
}

void InstallAsOwn(Weights weights, Scope& scope, ProgramDesc& program) {
  program.set_own_weights(std::make_shared<OwnWeights>());
  Install(std::move(weights), scope, program.own_weights());
}

Weights Collect(const Declarations& vars, const Scope& scope) {
  Weights weights;
  for (const VarDesc* var : vars) {
    const auto variable = scope.FindShared(var->Name(), var->Block()->Program()->own_weights().get());
    OARLOCK_CHECK(variable && variable->IsType<Tensor>() && variable->Get<Tensor>().IsInitialized(),
                  "cannot save: ", ExplainMissing({.name = var->Name(), .persistable = true, .unwritten = true}));
    CheckIncoming("the variable ", var->Name(), weights[var->Name()] = variable->Get<Tensor>());
  }
  return weights;
}

void WriteCombined(const Weights& weights, std::ostream& stream) {
  for (const auto& [name, tensor] : weights) WriteTensor(tensor, stream);
}

void WriteWeights(const Weights& weights, const std::optional<std::string>& combined, FolderUpdate& update) {
  if (combined) return update.Write(*combined, [&](std::ostream& stream) { WriteCombined(weights, stream); });
  for (const auto& weight : weights) {
    update.Write(weight.first, [&](std::ostream& stream) { WriteTensor(weight.second, stream); });
  }
}

}  // namespace oarlock

namespace paddle::inference {
namespace {

using framework::ProgramDesc;

template <typename Read>
std::unique_ptr<ProgramDesc> WithWeights(std::unique_ptr<ProgramDesc> program, framework::Scope* scope, Read read) {
  OARLOCK_CHECK(scope != nullptr, "the scope is null");
  oarlock::InstallAsOwn(read(oarlock::StoredVariables(*program)), *scope, *program);
  return program;
}

}  // namespace

std::unique_ptr<ProgramDesc> Load(framework::Executor* /*executor*/, framework::Scope* scope,
                                  const std::string& dirname) {
  return WithWeights(oarlock::ReadProgram(oarlock::Path(dirname) / oarlock::kProgramFile), scope,
                     [&](const auto& vars) { return oarlock::ReadSeparate(vars, dirname); });
}

std::unique_ptr<ProgramDesc> Load(framework::Executor* /*executor*/, framework::Scope* scope,
                                  const std::string& prog_filename, const std::string& param_filename) {
  return WithWeights(oarlock::ReadProgram(prog_filename), scope, [&](const auto& vars) {
    return param_filename.empty() ? oarlock::ReadSeparate(vars, oarlock::Path(prog_filename).parent_path())
                                  : oarlock::ReadCombined(vars, param_filename);
  });
}

std::unique_ptr<ProgramDesc> LoadFromMemory(framework::Executor* /*executor*/, framework::Scope* scope,
                                            const std::string& prog_buffer, const std::string& param_buffer) {
  return WithWeights(std::make_unique<ProgramDesc>(prog_buffer), scope, [&](const auto& vars) {
    std::istringstream stream(param_buffer);
    try {
      return oarlock::ReadCombined(vars, stream);
    } catch (const platform::EnforceNotMet& error) {
      oarlock::Fail({"cannot load the buffer of weights: ", error.what()}, error.code());
    }
  });
}

}  // namespace paddle::inference
