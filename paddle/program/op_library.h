#pragma once

#include <filesystem>

namespace oarlock {

// Loads a shared library that registers ops. If one of their types is taken, it throws and registers none.
void LoadOpLibrary(const std::filesystem::path& library);

}  // namespace oarlock
