#include "paddle/program/reader_ops.h"

namespace oarlock {

void RemoveReaderOps(ProgramDesc& program) {
  BlockDesc& block = *program.MutableBlock(0);
  for (size_t position = block.OpSize(); position-- > 0;) {
    const std::string& type = block.Op(position)->Type();
    if (type == "read" || type == "create_py_reader" || type == "create_double_buffer_reader") {
      block.RemoveOp(position, position + 1);
    }
  }
}

}  // namespace oarlock
