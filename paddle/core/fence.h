// A buffer that is reused hides overruns from AddressSanitizer, unless it is told which bytes are in use.
#pragma once

#include <cstddef>

namespace oarlock {

class Storage;

#ifdef OARLOCK_FENCES
// Makes any access past the first `bytes` of host storage an error.
void Fence(const Storage& storage, size_t bytes);
#else
inline void Fence(const Storage& /*storage*/, size_t /*bytes*/) {}
#endif

}  // namespace oarlock
