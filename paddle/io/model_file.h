// Programs and their weights on disk. Weights lie in a folder, one file each under their names; or in one combined
// file, in the order of their names.
#pragma once

#include <map>
#include <optional>

#include "paddle/fluid/framework/scope.h"
#include "paddle/io/file.h"
#include "paddle/program/descs.h"

namespace oarlock {

using paddle::framework::Scope;

constexpr const char* kProgramFile = "__model__";

using Declarations = std::vector<const VarDesc*>;
using Weights = std::map<std::string, Tensor>;

// The variables whose values a model's files hold.
Declarations StoredVariables(const ProgramDesc& program);

std::unique_ptr<ProgramDesc> ReadProgram(const Path& file);

// These throw if a stored shape differs from the declared one.
Weights ReadSeparate(const Declarations& vars, const Path& folder);
Weights ReadCombined(const Declarations& vars, const Path& file);
Weights ReadCombined(const Declarations& vars, std::istream& stream);

// Puts weights into the scope, as those of the loaded program that `owner` stands for, if any.
void Install(Weights weights, Scope& scope, const std::shared_ptr<OwnWeights>& owner);

// Makes the weights the program's own, so that a later load into the scope leaves them to it.
void InstallAsOwn(Weights weights, Scope& scope, ProgramDesc& program);

// The variables' values. Throws if one has none.
Weights Collect(const Declarations& vars, const Scope& scope);

void WriteCombined(const Weights& weights, std::ostream& stream);

// Into the file `combined`, or else a file for each.
void WriteWeights(const Weights& weights, const std::optional<std::string>& combined, FolderUpdate& update);

}  // namespace oarlock
