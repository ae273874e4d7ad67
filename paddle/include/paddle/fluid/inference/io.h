#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/executor.h"

namespace paddle {
namespace inference {

inline void Init(const std::vector<std::string>& arguments) { framework::InitGflags(arguments); }

// Each returns the program and puts its weights into `scope`. On failure the scope is unchanged.

// `dirname` holds `__model__` and one file for each weight.
std::unique_ptr<framework::ProgramDesc> Load(framework::Executor* executor, framework::Scope* scope,
                                             const std::string& dirname);

// All the weights are in one file.
std::unique_ptr<framework::ProgramDesc> Load(framework::Executor* executor, framework::Scope* scope,
                                             const std::string& prog_filename, const std::string& param_filename);

// The contents of those two files.
std::unique_ptr<framework::ProgramDesc> LoadFromMemory(framework::Executor* executor, framework::Scope* scope,
                                                       const std::string& prog_buffer, const std::string& param_buffer);

}  // namespace inference
}  // namespace paddle
