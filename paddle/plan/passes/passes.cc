#include "paddle/plan/passes/passes.h"

#include <algorithm>
#include <iostream>
#include <set>
#include <sstream>

#include "paddle/core/flags.h"
#include "paddle/plan/listing.h"

namespace oarlock {
namespace {

struct Pass {
  const char* name;
  void (*run)(Graph&);
  bool cpu_only = false;
};

constexpr Pass kPasses[] = {
    {"copies", ForwardCopies},
    {"constants", HoistConstants},
    {"shared_work", ShareEqualWork},
    {"counts", CountWithoutCopies},
    {"invariants", HoistInvariants},
    {"row_gradients", KeepGradientsAsRows, true},
    {"image_networks", FormImageNetworks, true},
    {"attention", FuseAttention, true},
    {"label_slopes", FuseLabelSlopes},
    {"deferred_products", DeferProductsInLoops},
    {"partial_products", NarrowProducts},
    {"product_sums", FoldSumsIntoProducts},
    {"assembled_products", MultiplyBeforeAssembling},
    {"products_ahead", MultiplyInputsAhead, true},
    {"elementwise_chains", FuseElementwiseChains},
    {"weighted_sums", FindWeightedSums},
    {"folding", FoldConstants, true},
    {"independent_work", GroupIndependentWork},
    {"independent_loops", GroupIndependentLoops},
    {"epilogues", AttachEpilogues, true},
    {"replays", AllowReplays},
};

std::set<std::string> SkippedPasses() {
  std::set<std::string> skipped;
  std::istringstream names(GetFlag("skip_passes").text);
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    if (std::ranges::none_of(kPasses, [&](const Pass& pass) { return name == pass.name; })) {
      std::string known;
      for (const Pass& pass : kPasses) known += Join({known.empty() ? "" : ", ", pass.name});
      Fail({"FLAGS_skip_passes names '", name, "', which is not one of ", known});
    }
    skipped.insert(name);
  }
  return skipped;
}

}  // namespace

void RunPasses(Graph& graph, const Place& place, bool optimize) {
  const bool print = GetFlag("print_plans").text == "true";
  const auto run = [&](const Pass& pass) {
    pass.run(graph);
    if (print) std::cerr << Join({"plan after ", pass.name, ":\n", Listing(graph)});
  };
  const std::set<std::string> skipped = SkippedPasses();
  run({"dead_code", RemoveDeadCode});
  for (const Pass& pass : kPasses) {
    if (optimize && !skipped.contains(pass.name) && (!pass.cpu_only || is_cpu_place(place))) run(pass);
  }
}

}  // namespace oarlock
