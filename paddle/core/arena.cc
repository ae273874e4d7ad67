#include "paddle/core/arena.h"

namespace oarlock {

void Arena::Rewind() {
  for (std::vector<std::shared_ptr<Storage>>& free : free_) std::ranges::sort(free, std::greater(), &Storage::data);
}

}  // namespace oarlock
