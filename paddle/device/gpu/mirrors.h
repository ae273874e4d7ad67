#pragma once

#include <list>
#include <map>

#include "paddle/core/storage.h"

namespace oarlock::gpu {

// What the host knows of the device's memory: what it has sent or read, and counters that it has worked out itself.
// So loop conditions, array indices, shapes and fed ids are read without a wait.
class Mirrors {
 public:
  struct Mirror {
    char* host() const { return static_cast<char*>(copy->data()); }
    size_t bytes() const { return copy->capacity(); }

    std::shared_ptr<Storage> copy;
    bool ahead = false;       // The device does not have it yet.
    std::list<Tensor> views;  // That have been lent out.
  };

  static std::shared_ptr<Storage> NewCopy(size_t bytes);

  // Calls visit(address, mirror) for each that overlaps the range, in order, and drops those for which it returns true.
  template <typename Visit>
  void Sweep(const void* data, size_t bytes, const Visit& visit) {
    const auto* begin = static_cast<const char*>(data);
    for (auto each = First(begin); bytes > 0 && each != mirrors_.end() && each->first < begin + bytes;) {
      each = visit(each->first, each->second) ? mirrors_.erase(each) : std::next(each);
    }
  }

  // The host's copy of the range, if one mirror has all of it; with `only_ahead`, if the device lacks it too.
  const void* Find(const void* data, size_t bytes, bool only_ahead = false);
  // False if the mirrors together do not have all of it.
  bool CopyOut(const void* data, size_t bytes, void* to);
  // No mirror may overlap it.
  Mirror& Add(const void* data, std::shared_ptr<Storage> copy, bool ahead);
  // The tensor on the host, for as long as the mirror lasts; null if no mirror has all of it.
  const Tensor* View(const Tensor& tensor);

 private:
  using Table = std::map<const char*, Mirror>;

  Table::iterator First(const char* begin);  // That ends after `begin`.

  Table mirrors_;
};

}  // namespace oarlock::gpu
