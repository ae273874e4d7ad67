#pragma once

#include "paddle/program/descs.h"

namespace oarlock {

// Checks that the blocks under `block` form a tree of limited depth, and returns them all, that one first.
std::vector<const BlockDesc*> BlocksUnder(const BlockDesc& block);

// Checks that as well, and that every op there exists; the error lists all that do not. An op's own slots and
// attributes are checked when it is bound.
void Verify(const BlockDesc& block);

// The declaration of a variable that the op names. Throws if the op cannot see one.
VarDesc& DeclarationFor(const OpDesc& op, const std::string& name);

// Throws if some other block than `block` and those around it declares the name.
void CheckNotLocalElsewhere(const BlockDesc& block, const std::string& name);

}  // namespace oarlock
