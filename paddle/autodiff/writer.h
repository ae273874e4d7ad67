#pragma once

#include <deque>
#include <map>
#include <set>

#include "paddle/program/backward.h"
#include "paddle/program/graph.h"

namespace oarlock {

// Writes a backward pass into a program, and keeps for it the forward values that it reads.
//
// A value of the outermost block is read by name, or copied first if a later op overwrites its variable. A value of a
// loop or branch is pushed on a stack of its own in every turn, and popped in the matching turn of the backward loop.
class Writer {
 public:
  Writer(const Graph& graph, BlockDesc& root);

  Ref Forward(ValueId value);
  // Gives a name to an optional output that the program left out.
  void NameOutput(const Node& node, int output);
  Ref Named(const std::string& name);
  const Variable& Declared(Ref ref) const { return entries_[ref.id].declared; }

  Refs Emit(const std::string& type, const Backward::Arguments& arguments, const Backward::Attrs& attrs,
            const Backward::Results& results);
  Ref Call(const std::string& type, const Backward::Arguments& arguments, const Backward::Attrs& attrs = {}) {
    return Emit(type, arguments, attrs, {{"Out", 1}})[0];
  }

  // A variable that a backward loop carries. It may hold nothing, and so may the Ref given or read.
  Ref NewState();
  void Assign(Ref state, Ref value);

  // Ops emitted between these two run once for each turn that `loop` made, last turn first.
  void BeginLoop(const Node& loop);
  void EndLoop(const Node& loop);

  // Makes the value available under that name, or a numbered one if it is taken, and returns the name.
  std::string Publish(Ref ref, const std::string& name);
  // Inserts the ops that save forward values.
  void Finish();

 private:
  struct Entry {
    VarDesc* var = nullptr;
    Variable declared;
    ValueId forward = kNoValue;
    bool nameless = false;  // Its name is ours to change.
    std::vector<OpDesc*> mentions;
  };
  // Where a value comes into being: after that op, or else at the start of the block.
  struct Birth {
    BlockDesc* block = nullptr;
    const OpDesc* op = nullptr;
  };
  struct Insertion {
    enum Side : uint8_t { kBefore, kAfter, kFirst, kLast } side;
    BlockDesc* block;
    const OpDesc* anchor;
    std::string type;
    std::string input;
    std::string output;
    Backward::Attrs attrs = {};
  };

  struct Restored {
    std::string name;
    size_t insertion;
  };

  void Survey(const std::vector<Node>& nodes, BlockDesc& block);
  Ref Add(VarDesc* var, bool nameless);
  VarDesc* NewVariable(BlockDesc& block, const std::string& stem, const VarDesc* model = nullptr);
  std::string FreeName(const std::string& wanted, const char* separator);
  OpDesc& Append(BlockDesc& block, const std::string& type, size_t index = SIZE_MAX) const;
  std::string Resolve(Ref ref, bool shape_only);
  std::string Restore(const VarDesc& var, Insertion save, bool shape_only);

  BlockDesc& root_;
  BlockDesc* current_;
  std::map<const BlockDesc*, BlockDesc*> mirrors_;  // The backward block of each forward block that is open.
  std::vector<Birth> births_;
  std::vector<VarDesc*> vars_;  // Of each value.
  std::map<const VarDesc*, ValueId> last_values_;
  std::map<const VarDesc*, const OpDesc*> first_writers_;
  std::map<ValueId, Restored> restored_;
  std::vector<Insertion> insertions_;
  std::deque<Entry> entries_;
  std::set<std::string> names_;  // Of all blocks.
  std::map<std::string, int> counters_;
};

}  // namespace oarlock
