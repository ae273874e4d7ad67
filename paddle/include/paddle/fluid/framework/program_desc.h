#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle/fluid/framework/block_desc.h"

namespace oarlock {
struct OwnWeights;
namespace proto {
class ProgramDesc;
}
}  // namespace oarlock

namespace paddle {
namespace framework {

// A whole program: block 0 and the blocks nested under it.
class ProgramDesc {
 public:
  enum { kMaxNesting = 100 };

  ProgramDesc();
  explicit ProgramDesc(const std::string& serialized);
  ProgramDesc(const ProgramDesc& other);
  ProgramDesc& operator=(const ProgramDesc&) = delete;
  ~ProgramDesc();
  static std::unique_ptr<ProgramDesc> FromText(const std::string& text);

  size_t Size() const { return blocks_.size(); }
  const BlockDesc& Block(size_t index) const;
  BlockDesc* MutableBlock(size_t index);
  BlockDesc* AppendBlock(const BlockDesc& parent);

  // The variables of block 0's feed and fetch ops, ordered by `col`.
  std::vector<std::string> GetFeedTargetNames() const;
  std::vector<std::string> GetFetchTargetNames() const;

  int64_t Version() const;
  void SetVersion(int64_t version);
  std::string Serialize() const;
  std::string ToText() const;

  // The rest serves the library.

  // Has this program's version and weights, and an empty block 0.
  std::unique_ptr<ProgramDesc> CopyWithoutBlocks() const;
  // Changes with every edit, and is never the same for two programs.
  uint64_t Revision() const { return *revision_; }
  std::weak_ptr<const uint64_t> WatchRevision() const { return revision_; }
  void Touch();
  // Whether it, or the program that it is a copy of, was parsed. The declarations of saved programs are often wrong.
  bool WasParsed() const { return parsed_; }
  const std::shared_ptr<oarlock::OwnWeights>& own_weights() const { return own_weights_; }
  void set_own_weights(std::shared_ptr<oarlock::OwnWeights> weights);

 private:
  void CopyHeader(const ProgramDesc& other);
  void ReadProto();
  oarlock::proto::ProgramDesc WriteProto() const;

  std::unique_ptr<oarlock::proto::ProgramDesc> header_;  // Everything but the blocks.
  std::vector<std::unique_ptr<BlockDesc>> blocks_;
  std::shared_ptr<uint64_t> revision_;
  bool parsed_ = false;
  std::shared_ptr<oarlock::OwnWeights> own_weights_;
};

}  // namespace framework
}  // namespace paddle
