// Rewrites of a Graph. Each is a rule over values and traits, and leaves every result as it was, up to rounding.
#pragma once

#include "paddle/program/graph.h"

namespace oarlock {

// Removes dead code and, with `optimize`, runs the other passes, less those that FLAGS_skip_passes names.
void RunPasses(Graph& graph, const Place& place, bool optimize);

// Removes what no fetch, stored variable or stateful op depends on. It always runs: such ops need not be fed.
void RemoveDeadCode(Graph& graph);

// Lets readers of a copy read its source.
void ForwardCopies(Graph& graph);

// Makes a loop's small constants once, before it.
void HoistConstants(Graph& graph);

// Lets the readers of an op read an earlier one that is equal to it.
void ShareEqualWork(Graph& graph);

// Moves the work that does not depend on a loop's state before the loop, where it runs if the loop will.
void HoistInvariants(Graph& graph);

// On the CPU, gathers the work on fixed weights and constants, whose results can be kept from run to run.
void FoldConstants(Graph& graph);

// Lets a sum read the source of a conversion to int64, so that no wider copy is made.
void CountWithoutCopies(Graph& graph);

// Joins the gradient of a softmax with that of the loss that reads it at the labels.
void FuseLabelSlopes(Graph& graph);

// On the CPU, finds the products of a loop's input, so that those of many turns make one GEMM.
void MultiplyInputsAhead(Graph& graph);

// On the CPU, pairs a product with the elementwise ops or the optimiser's update that alone read it.
void AttachEpilogues(Graph& graph);

// On the CPU, leaves a large table's gradient as the rows that were looked up, if only sums and its update read it.
void KeepGradientsAsRows(Graph& graph);

// On the CPU, joins convolutions by fixed weights and the ops between them, so that images keep one layout.
void FormImageNetworks(Graph& graph);

// On the CPU, joins two products, the softmax between them, and the scalings, mask and transpositions around them.
void FuseAttention(Graph& graph);

// Finds the products that a loop only adds up, such as weights' gradients, so that many turns' make one GEMM.
void DeferProductsInLoops(Graph& graph);

// Leaves out the columns of a product that nothing uses, such as the gradient of the data in [data, state] W.
void NarrowProducts(Graph& graph);

// Joins connected elementwise ops, so that they make one pass over memory and keep no intermediate results.
void FuseElementwiseChains(Graph& graph);

// Joins a product with the addition that alone uses it, such as a bias, so that the sum costs no pass over memory.
void FoldSumsIntoProducts(Graph& graph);

// Multiplies the parts of a joined or repeated operand, so that it is not made and no row is multiplied twice.
void MultiplyBeforeAssembling(Graph& graph);

// Joins a multiplication with the sum of its rows, so that it makes no result of its own.
void FindWeightedSums(Graph& graph);

// Groups nearby heavy ops that do not depend on each other, such as the two directions of a recurrent layer.
void GroupIndependentWork(Graph& graph);

// Likewise for whole loops, whose threads then meet once and not in every turn.
void GroupIndependentLoops(Graph& graph);

// Lets each loop record a turn and repeat its launches, or become a tape: see Replay and Trace.
void AllowReplays(Graph& graph);

}  // namespace oarlock
