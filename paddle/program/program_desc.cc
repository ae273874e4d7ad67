#include <google/protobuf/io/tokenizer.h>

#include "paddle/program/foreign_ops.h"
#include "paddle/program/generation.h"
#include "paddle/program/messages.h"
#include "paddle/program/recurrent_op.h"

namespace paddle::framework {
namespace {

// The release whose ops and attributes new programs follow.
constexpr int64_t kFluidVersion = 1008005;

std::vector<std::string> TargetNames(const BlockDesc& block, const std::string& type) {
  std::map<int, std::string> by_column;
  for (const OpDesc* op : block.AllOps()) {
    if (op->Type() != type) continue;
    const std::vector<std::string> names = type == "feed" ? op->Output("Out") : op->Input("X");
    OARLOCK_CHECK(names.size() == 1, "a ", type, " op must have one variable, not ", names.size());
    const int column = op->GetAttr("col").As<int>();
    OARLOCK_CHECK(by_column.emplace(column, names[0]).second, "two ", type, " ops have the col ", column);
  }
  std::vector<std::string> names;
  names.reserve(by_column.size());
  for (const auto& [column, name] : by_column) names.push_back(name);
  return names;
}

struct FirstError : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view what) override {
#else
  void AddError(int line, int /*column*/, const std::string& what) override {
#endif
    if (message.empty()) message = oarlock::Join({"line ", line + 1, ": ", what});
  }
  std::string message;
};

}  // namespace

ProgramDesc::ProgramDesc()
    : header_(std::make_unique<oarlock::proto::ProgramDesc>()), revision_(std::make_shared<uint64_t>()) {
  blocks_.push_back(std::make_unique<BlockDesc>(this, 0, -1));
  SetVersion(kFluidVersion);
}

ProgramDesc::ProgramDesc(const std::string& serialized) : ProgramDesc() {
  // The partial parse, because the whole one would log to the host's stderr.
  OARLOCK_CHECK(header_->ParsePartialFromString(serialized) && header_->IsInitialized(),
                "this is not a program: it is damaged, cut short, or another kind of data");
  ReadProto();
}

ProgramDesc::ProgramDesc(const ProgramDesc& other) : ProgramDesc() {
  CopyHeader(other);
  for (const auto& block : other.blocks_) {
    (block->ID() == 0 ? MutableBlock(0) : AppendBlock(Block(block->Parent())))->CopyFrom(*block);
  }
}

void ProgramDesc::CopyHeader(const ProgramDesc& other) {
  *header_ = *other.header_;
  parsed_ = other.parsed_;
  own_weights_ = other.own_weights_;
}

std::unique_ptr<ProgramDesc> ProgramDesc::CopyWithoutBlocks() const {
  auto copy = std::make_unique<ProgramDesc>();
  copy->CopyHeader(*this);
  return copy;
}

ProgramDesc::~ProgramDesc() = default;

std::unique_ptr<ProgramDesc> ProgramDesc::FromText(const std::string& text) {
  auto program = std::make_unique<ProgramDesc>();
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxNesting);
  OARLOCK_CHECK(parser.ParseFromString(text.substr(text.starts_with("\uFEFF") ? 3 : 0), program->header_.get()),
                "this is not a program in text format: ", error.message);
  program->ReadProto();
  return program;
}

// Moves the blocks out of a freshly parsed header.
void ProgramDesc::ReadProto() {
  OARLOCK_CHECK(header_->blocks_size() > 0, "this is not a program: it has no blocks");
  for (int id = 0; id < header_->blocks_size(); ++id) {
    const oarlock::proto::BlockDesc& block = header_->blocks(id);
    OARLOCK_CHECK(block.idx() == id, "the program is damaged: block ", id, " gives its index as ", block.idx());
    OARLOCK_CHECK(id == 0 || (block.parent_idx() >= 0 && block.parent_idx() < id), "the program is damaged: block ", id,
                  " gives its parent as ", block.parent_idx());
    (id == 0 ? MutableBlock(0) : AppendBlock(Block(block.parent_idx())))->ReadProto(block);
  }
  google::protobuf::RepeatedPtrField<oarlock::proto::BlockDesc>().Swap(header_->mutable_blocks());
  oarlock::RewriteForeignOps(*this);
  oarlock::RewriteRecurrentOps(*this);
  if (Version() >= oarlock::Generation::kSecond || header_->has_op_version_map()) oarlock::MarkSecondGeneration(*this);
  parsed_ = true;
}

oarlock::proto::ProgramDesc ProgramDesc::WriteProto() const {
  oarlock::proto::ProgramDesc proto = *header_;
  for (const auto& block : blocks_) block->WriteProto(proto.add_blocks());
  return proto;
}

std::string ProgramDesc::Serialize() const { return oarlock::MessageBytes(WriteProto()); }
std::string ProgramDesc::ToText() const { return oarlock::MessageText(WriteProto()); }

const BlockDesc& ProgramDesc::Block(size_t index) const {
  if (index >= blocks_.size()) {
    oarlock::Fail({"the program has ", blocks_.size(), " blocks, so no block ", index},
                  platform::ErrorCode::kOutOfRange);
  }
  return *blocks_[index];
}

BlockDesc* ProgramDesc::MutableBlock(size_t index) { return const_cast<BlockDesc*>(&Block(index)); }

BlockDesc* ProgramDesc::AppendBlock(const BlockDesc& parent) {
  OARLOCK_CHECK(parent.Program() == this, "the parent block belongs to another program");
  int depth = 0;
  for (const BlockDesc* block = &parent; block != nullptr; block = block->ParentBlock()) ++depth;
  OARLOCK_CHECK(depth <= kMaxNesting, "blocks can nest at most ", int{kMaxNesting}, " deep");
  Touch();
  return blocks_.emplace_back(std::make_unique<BlockDesc>(this, blocks_.size(), parent.ID())).get();
}

std::vector<std::string> ProgramDesc::GetFeedTargetNames() const { return TargetNames(Block(0), "feed"); }
std::vector<std::string> ProgramDesc::GetFetchTargetNames() const { return TargetNames(Block(0), "fetch"); }

int64_t ProgramDesc::Version() const { return header_->version().version(); }

void ProgramDesc::SetVersion(int64_t version) {
  Touch();
  header_->mutable_version()->set_version(version);
}

void ProgramDesc::Touch() { *revision_ = oarlock::NextUniqueId(); }

void ProgramDesc::set_own_weights(std::shared_ptr<oarlock::OwnWeights> weights) {
  Touch();
  own_weights_ = std::move(weights);
}

}  // namespace paddle::framework
