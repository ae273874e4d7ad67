// Settings of the whole process. Users write FLAGS_name, in the environment or to SetFlag; gflags knows each as
// oarlock_name, because a host that defines a gflag of the same name would abort at start.
#pragma once

#include <string>

namespace oarlock {

bool CheckNanInf();
bool OptimizePlans();
int ThreadsFlag();

// How often any flag has changed. A plan is kept only while this stays the same.
int FlagChanges();

// The name may leave out "FLAGS_". Both throw if the flag is unknown, or the value does not suit it.
void SetFlag(const std::string& name, const std::string& value);

struct FlagValue {
  std::string type;  // As gflags names it: "bool", "int32", "double", "string".
  std::string text;
};

FlagValue GetFlag(const std::string& name);

}  // namespace oarlock
