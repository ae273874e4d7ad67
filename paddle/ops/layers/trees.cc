// Ops on trees, whose nodes are numbered from 1; 0 is padding.
#include <numeric>
#include <unordered_map>

#include "paddle/ops/common/host_elements.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/losses/losses.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

// Row n of TreeInfo holds node n's item, layer and parent, and then its children. Only a leaf has an item.
class Children final : public Op {
 public:
  explicit Children(Binder& binder) : Op(binder) { Add(kFlat); }

  void Infer(Context& c) const override {
    c.CheckRank(table_, 2);
    const int64_t width = c[table_].dims()[1];
    OARLOCK_CHECK(count_ > 0 && (width < 0 || kFirstChild + count_ <= width), "child_nums is ", count_,
                  ", but must be positive and leave 3 columns of TreeInfo");
    for (const Output output : {children_, leaves_}) {
      c.ShapeLike(output, c[x_]).set_type(type_);
      c[output].mutable_dims().push_back(count_);
    }
  }

  void Compute(Context& c) const override {
    const int64_t nodes = c[x_].numel();
    const Tensor ids = Reshaped(c[x_], {nodes});
    Temporary children(c, c[table_].type(), {nodes, count_});
    Temporary first(c, children.type(), {nodes, 1});
    Temporary items(c, children.type(), children.dims());
    ReadColumns(c, ids, kFirstChild, count_, children);
    ReadColumns(c, ids, kFirstChild, 1, first);
    c.Apply(if_parent_, {{&children}, {&ids}, {&first}}, {&children});
    ReadColumns(c, children, 0, 1, items);
    c.Apply(is_set_, {{&items}}, {&items});
    for (const auto& [values, output] : {std::pair(&children, children_), std::pair(&items, leaves_)}) {
      Tensor out = Reshaped(c[output], children.dims());
      c.Apply(if_parent_, {{values}, {&ids}, {&first}}, {&out});
    }
  }

 private:
  static constexpr int64_t kFirstChild = 3;

  void ReadColumns(const Context& c, const Tensor& ids, int64_t first, int64_t count, Tensor& out) const {
    Temporary rows(c, out.type(), {ids.numel(), c[table_].dims()[1]});
    c.device().Run(Gather{&c[table_], &ids, &rows});
    Read(c, rows, Narrowed(Walk::Over(rows.dims()), 1, first, count), out);
  }

  Input x_ = In("X", kIndices);
  Input table_ = In("TreeInfo", kIndices);
  Output children_ = Out("Child");
  Output leaves_ = Out("LeafMask");
  int64_t count_ = Required<int>("child_nums");
  DType type_ = TypeAttr("dtype", DType::INT32);
  Expression if_parent_ = Select(Max(Not(Term::Input(1)), Not(Term::Input(2))), 0, Term::Input(0));
  Expression is_set_ = Not(Not(Term::Input(0)));
};

// Row n of Travel holds leaf n's ancestor in each layer. Layer lists all nodes, and layer_offset_lod cuts it into
// layers.
class Sampler final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    OARLOCK_CHECK(offsets_.size() == counts_.size() + 1 && offsets_[0] == 0,
                  "layer_offset_lod must start at 0, and have one more entry than neg_samples_num_list");
    for (size_t i = 0; i < counts_.size(); ++i) {
      OARLOCK_CHECK(counts_[i] >= 0 && counts_[i] < int64_t{offsets_[i + 1]} - offsets_[i], "layer ", i,
                    " has too few nodes for ", counts_[i], " negative samples");
    }
    c.CheckRankAtLeast(x_, 1);
    c.CheckRank(paths_, 2);
    c.CheckShape(paths_, {c[paths_].dims()[0], std::ssize(counts_)});
    c.CheckShape(nodes_, {offsets_.back(), 1});
    const int64_t width = std::accumulate(counts_.begin(), counts_.end(), positive_ ? std::ssize(counts_) : 0);
    for (const Output output : {out_, labels_, mask_}) c.Shape(output, type_, {Extent(c[x_].dims()), width});
  }

  void Compute(Context& c) const override {
    const Tensor& leaves = c.device().OnHost(c[x_]);
    const Tensor& paths = c.device().OnHost(c[paths_]);
    const Tensor& nodes = c.device().OnHost(c[nodes_]);
    const uint64_t key = keys_.Next(seed_);
    std::vector<int64_t> samples;
    std::vector<int64_t> labels;
    std::vector<int64_t> mask;
    for (int64_t row = 0; row < leaves.numel(); ++row) {
      const int64_t leaf = Id(leaves, row);
      OARLOCK_CHECK(leaf >= 0 && leaf < paths.dims()[0], "the leaf ", leaf, " is outside the range 0 to ",
                    paths.dims()[0] - 1);
      for (int64_t layer = 0; layer < std::ssize(counts_); ++layer) {
        const int64_t ancestor = Id(paths, leaf * std::ssize(counts_) + layer);
        if (positive_) {
          samples.push_back(ancestor);
          labels.push_back(ancestor != 0 ? 1 : 0);
        }
        const size_t end = samples.size() + counts_[layer];
        if (ancestor != 0) DrawOthers(nodes, layer, ancestor, RandomBits(key, std::ssize(samples)), samples);
        samples.resize(end);
        labels.resize(end);
        mask.resize(end, ancestor != 0 ? 1 : 0);
      }
    }
    UploadElements(c, samples, c[out_]);
    UploadElements(c, labels, c[labels_]);
    UploadElements(c, mask, c[mask_]);
  }

 private:
  // The tables are large, and a run reads little of them.
  static int64_t Id(const Tensor& ids, int64_t at) {
    return ids.type() == DType::INT32 ? ids.data<int32_t>()[at] : ids.data<int64_t>()[at];
  }

  // The start of a Fisher-Yates shuffle of the layer, which stores only the places that it has changed.
  void DrawOthers(const Tensor& nodes, int64_t layer, int64_t ancestor, uint64_t key, std::vector<int64_t>& out) const {
    std::unordered_map<int64_t, int64_t> moved;
    const auto place = [&](int64_t at) { return moved.contains(at) ? moved[at] : at; };
    int64_t left = offsets_[layer + 1] - offsets_[layer];
    for (const size_t end = out.size() + counts_[layer]; out.size() < end; --left) {
      OARLOCK_CHECK(left > 0, "layer ", layer, " has too few nodes other than ", ancestor);
      const auto drawn = static_cast<int64_t>(RandomBits(key, left) % left);
      const int64_t node = Id(nodes, offsets_[layer] + place(drawn));
      moved[drawn] = place(left - 1);
      if (node != ancestor) out.push_back(node);
    }
  }

  Input x_ = In("X", kIndices);
  Input paths_ = In("Travel", kIndices);
  Input nodes_ = In("Layer", kIndices);
  Output out_ = Out("Out");
  Output labels_ = Out("Labels");
  Output mask_ = Out("Mask");
  std::vector<int> counts_ = Required<std::vector<int>>("neg_samples_num_list");
  std::vector<int> offsets_ = Required<std::vector<int>>("layer_offset_lod");
  bool positive_ = Attr("output_positive", true);
  int seed_ = Attr("seed", 0);
  DType type_ = TypeAttr("dtype", DType::INT32);
  RandomKeys keys_{*this};
};

// Tree-based convolution (Mou et al., 2016). A node's patch sums the features of the nodes less than max_depth below
// it three times: weighted by how far left, how far right and how high they lie.
class TreePatches : public Op {
 public:
  using Op::Op;

 protected:
  static constexpr int64_t kSides = 3;

  // One entry for each node in each patch.
  struct Members {
    std::vector<int64_t> roots, nodes;
    std::vector<double> weights;
  };

  DDim ResultDims(const Context& c) const {
    OARLOCK_CHECK(depth_ > 0, "max_depth must be positive, not ", depth_);
    c.CheckRank(nodes_, 3);
    const DDim& nodes = c[nodes_].dims();
    c.CheckShape(edges_, {nodes[0], kUnknown, 2});
    c.CheckShape(filter_, {nodes[2], kSides, kUnknown, kUnknown});
    c.CheckSameType(nodes_, filter_);
    return {nodes[0], nodes[1], c[filter_].dims()[2], c[filter_].dims()[3]};
  }

  Members FindMembers(const Context& c) const {
    const std::vector<int64_t> ends = c.Integers(edges_);
    const int64_t size = c[nodes_].dims()[1];
    const int64_t edges = c[edges_].dims()[1];
    Members members;
    for (int64_t tree = 0; tree < c[nodes_].dims()[0]; ++tree) {
      std::vector<std::vector<int64_t>> children(size);
      int64_t count = 1;
      for (const int64_t* edge = ends.data() + 2 * tree * edges; count <= edges && edge[0] != 0 && edge[1] != 0;
           edge += 2, ++count) {
        for (const int64_t node : {edge[0], edge[1]}) {
          OARLOCK_CHECK(node > 0 && node <= size, "an edge names node ", node, ", but the nodes are 1 to ", size);
        }
        children[edge[0] - 1].push_back(edge[1] - 1);
      }
      std::vector<int64_t> last_root(size, -1);
      for (int64_t root = 0; root < std::min(count, size); ++root)
        AddPatch(children, root, tree * size, last_root, members);
    }
    return members;
  }

  // The factors of the [members, features, sides] terms, whose sums by root are the patches.
  class Terms {
   public:
    Terms(const Context& c, const Members& members, const Tensor& features)
        : roots(c, members.roots),
          nodes(c, members.nodes),
          weights(c, features.type(), {roots.numel(), 1, kSides}),
          rows(c, features.type(), {roots.numel(), features.dims()[2]}),
          values(c, features.type(), {roots.numel(), features.dims()[2], kSides}) {
      UploadElements(c, members.weights, weights);
    }

    Temporary roots, nodes, weights, rows, values;
  };

  static Tensor Rows(const Tensor& nodes) {
    return Reshaped(nodes, {nodes.dims()[0] * nodes.dims()[1], nodes.dims()[2]});
  }
  DDim PatchDims(const Context& c) const { return {Extent(c[nodes_].dims(), 0, 2), c[nodes_].dims()[2] * kSides}; }

  void Unfold(const Context& c, Terms& terms, Tensor& patches) const {
    const Tensor features = Rows(c[nodes_]);
    c.device().Run(Gather{&features, &terms.nodes, &terms.rows});
    c.Apply(product_, {{&terms.rows}, {&terms.weights}}, {&terms.values});
    c.device().Fill(patches, 0);
    c.device().Run(ScatterAdd{&terms.values, &terms.roots, &patches});
  }

  Input nodes_ = In("NodesVector", kReals);
  Input edges_ = In("EdgeSet", kIndices);
  Input filter_ = In("Filter", kReals);
  Expression product_ = Term::Input(0) * Term::Input(1);

 private:
  // `last_root` keeps a node from entering a patch twice, should the edges not form a tree.
  void AddPatch(const std::vector<std::vector<int64_t>>& children, int64_t root, int64_t first_row,
                std::vector<int64_t>& last_root, Members& members) const {
    struct Visit {
      int64_t node;
      int depth;
      double position;  // Among its siblings, from 0 to 1.
    };
    std::vector<Visit> visits{{root, 0, 0}};
    last_root[root] = root;
    for (size_t next = 0; next < visits.size(); ++next) {
      const auto [node, depth, position] = visits[next];
      const double low = static_cast<double>(depth) / depth_;
      members.roots.push_back(first_row + root);
      members.nodes.push_back(first_row + node);
      members.weights.insert(members.weights.end(), {low * position, low * (1 - low * position), 1 - low});
      const std::vector<int64_t>& below = children[node];
      for (size_t i = 0; depth + 1 < depth_ && i < below.size(); ++i) {
        if (std::exchange(last_root[below[i]], root) == root) continue;
        visits.push_back({below[i], depth + 1,
                          below.size() == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(below.size() - 1)});
      }
    }
  }

  int depth_ = Attr("max_depth", 2);
};

class TreeConv final : public TreePatches {
 public:
  using TreePatches::TreePatches;

  void Infer(Context& c) const override { c.Shape(out_, c[nodes_].type(), ResultDims(c)); }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0 || c[nodes_].numel() == 0) return c.device().Fill(c[out_], 0);
    Terms terms(c, FindMembers(c), c[nodes_]);
    Temporary patches(c, c[nodes_].type(), PatchDims(c));
    Unfold(c, terms, patches);
    const int64_t depth = patches.dims()[1];
    const int64_t width = Extent(c[filter_].dims(), 2);
    c.device().Run(Gemm{patches.type(),
                        patches.dims()[0],
                        depth,
                        width,
                        {patches.raw(), depth},
                        {c[filter_].raw(), width},
                        c[out_].raw(),
                        width});
  }

 private:
  Output out_ = Out("Out");
};

class TreeConvGradient final : public TreePatches {
 public:
  using TreePatches::TreePatches;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, ResultDims(c));
    c.CheckSameType(nodes_, upstream_);
    c.ShapeLike(nodes_gradient_, c[nodes_]);
    c.ShapeLike(filter_gradient_, c[filter_]);
  }

  void Compute(Context& c) const override {
    for (const Output gradient : {nodes_gradient_, filter_gradient_}) c.device().Fill(c[gradient], 0);
    if (c[upstream_].numel() == 0 || c[nodes_].numel() == 0) return;
    Terms terms(c, FindMembers(c), c[nodes_]);
    Temporary patches(c, c[nodes_].type(), PatchDims(c));
    Unfold(c, terms, patches);
    const int64_t rows = patches.dims()[0];
    const int64_t depth = patches.dims()[1];
    const int64_t width = Extent(c[filter_].dims(), 2);
    const Matrix upstream{c[upstream_].raw(), width};
    c.device().Run(Gemm{
        patches.type(), depth, rows, width, {patches.raw(), 1, depth}, upstream, c[filter_gradient_].raw(), width});
    c.device().Run(
        Gemm{patches.type(), rows, width, depth, upstream, {c[filter_].raw(), 1, width}, patches.raw(), depth});
    c.device().Run(Gather{&patches, &terms.roots, &terms.values});
    ReduceExpression(c, product_, {{&terms.values}, {&terms.weights}}, 1U << 2, terms.rows);
    Tensor gradient = Rows(c[nodes_gradient_]);
    c.device().Run(ScatterAdd{&terms.rows, &terms.nodes, &gradient});
  }

 private:
  Input upstream_ = In("Out@GRAD", kReals);
  Output nodes_gradient_ = Out("NodesVector@GRAD");
  Output filter_gradient_ = Out("Filter@GRAD");
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<Children>("tdm_child", "The children of each node of X, and which of them are leaves.");
  Register<Sampler>("tdm_sampler", "For each leaf and layer, the leaf's ancestor and other nodes drawn at random.");
  Register<TreeConv>("tree_conv", "A convolution over each node of a tree and the nodes just below it.");
  Register<TreeConvGradient>("tree_conv_grad", "The gradients of the nodes' features and of the filter.");
}

}  // namespace oarlock
