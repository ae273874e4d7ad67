#include "paddle/plan/plan.h"

#include "paddle/plan/passes/passes.h"

namespace oarlock {
namespace {

Plan::Feed DeclaredFeed(const ProgramDesc& program, const VarDesc* var) {
  if (var == nullptr || var->GetType() != DType::LOD_TENSOR) return {};
  return {var->GetDataType(), paddle::framework::make_ddim(var->GetShape()), var->NeedCheckFeed(),
          var->NeedCheckFeed() && !program.WasParsed()};
}

}  // namespace

Plan::Plan(const ProgramDesc& program, const Request& request, const Place& place, bool optimize)
    : device_(Device::For(place)), graph_(NumberValues(program, request)) {
  RunPasses(graph_, place, optimize);
  for (const std::string& name : request.feeds) {
    feeds_.push_back(DeclaredFeed(program, program.Block(request.block).FindVarRecursive(name)));
  }
  lowered_ = Lower(graph_, place);
}

}  // namespace oarlock
