// Margins around a tensor.
#include "paddle/device/along_axis.h"
#include "paddle/ops/selection.h"

namespace oarlock {
namespace {

enum Mode : uint8_t { kConstant, kReflect, kEdge };

// Where a tensor lies in its padded form. A negative margin cuts it.
struct Margins {
  explicit Margins(const DDim& dims) : inner(dims), outer(dims), before(dims) {
    std::fill_n(&before[0], dims.size(), 0);
  }

  void Add(int axis, int64_t first, int64_t last) {
    OARLOCK_CHECK(std::in_range<int32_t>(first) && std::in_range<int32_t>(last), "a padding is too large");
    before[axis] = first;
    if (inner[axis] < 0) return;
    outer[axis] += first + last;
    OARLOCK_CHECK(outer[axis] >= 0, "paddings of ", first, " and ", last, " leave nothing of the size ", inner[axis]);
  }

  // The elements that both forms have: in the tensor, and in the padded one.
  std::pair<Walk, Walk> Common() const {
    std::pair walks(Walk::Over(inner), Walk::Over(outer));
    for (int axis = 0; axis < inner.size(); ++axis) {
      const int64_t cut = std::clamp<int64_t>(-before[axis], 0, inner[axis]);
      const int64_t margin = std::clamp<int64_t>(before[axis], 0, outer[axis]);
      const int64_t count = std::min(inner[axis] - cut, outer[axis] - margin);
      walks = {Narrowed(walks.first, axis, cut, count), Narrowed(walks.second, axis, margin, count)};
    }
    return walks;
  }

  // The rest serves the modes that repeat elements, on the axes `plane` and `plane + 1`.
  Lines Planes() const { return {Extent(inner, 0, plane), Extent(inner, plane, plane + 2), Extent(inner, plane + 2)}; }

  std::vector<int64_t> Sources() const {
    const auto source = [&](int axis, int64_t place) {
      const int64_t at = place - before[axis];
      const int64_t last = inner[axis] - 1;
      return mode == kEdge ? std::clamp<int64_t>(at, 0, last) : last - std::abs(last - std::abs(at));
    };
    std::vector<int64_t> sources;
    sources.reserve(Extent(outer, plane, plane + 2));
    for (int64_t row = 0; row < outer[plane]; ++row) {
      for (int64_t column = 0; column < outer[plane + 1]; ++column) {
        sources.push_back(source(plane, row) * inner[plane + 1] + source(plane + 1, column));
      }
    }
    return sources;
  }

  DDim inner, outer, before;
  Mode mode = kConstant;
  int plane = 0;
};

// Each of these declares an op's slots and attributes, and gives the Margins for a shape.
struct OnEachAxis : SelectorOfX {
  explicit OnEachAxis(Op& op) : paddings(op.Required<std::vector<int>>("paddings")) {}

  Margins For(const Context& /*c*/, const DDim& dims) const {
    OARLOCK_CHECK(paddings.size() == 2U * dims.size(), "there are ", paddings.size(), " paddings for ", dims.size(),
                  " axes, not two for each");
    Margins margins(dims);
    for (size_t i = 0; i < paddings.size(); i += 2) margins.Add(static_cast<int>(i / 2), paddings[i], paddings[i + 1]);
    return margins;
  }

  std::vector<int> paddings;
};

struct AroundImages : SelectorOfX {
  explicit AroundImages(Op& op)
      : paddings(op, "paddings", std::vector<int>(), "Paddings", nullptr),
        mode(static_cast<Mode>(op.Choice("mode", "constant", {"constant", "reflect", "edge"}))),
        plane(op.Choice("data_format", "NCHW", {"NHWC", "NCHW"}) + 1) {}

  Margins For(const Context& c, const DDim& dims) const {
    OARLOCK_CHECK(dims.size() == 4, "X must have 4 axes");
    Margins margins(dims);
    margins.mode = mode;
    margins.plane = plane;
    if (c.building() && paddings.FromTensors()) {
      margins.outer[plane] = margins.outer[plane + 1] = kUnknown;
      return margins;
    }
    const DDim sides = paddings.Dims(c);
    OARLOCK_CHECK(sides.size() == 4, "there must be 4 paddings (top, bottom, left, right), not ", sides.size());
    for (const int i : {0, 1}) {
      const int64_t size = dims[plane + i];
      const int64_t widest = std::max(sides[2 * i], sides[2 * i + 1]);
      OARLOCK_CHECK(mode != kReflect || size < 0 || widest < size, "a size of ", size, " cannot be reflected by ",
                    widest);
      OARLOCK_CHECK(mode != kEdge || size != 0, "an empty image has no edge");
      margins.Add(plane + i, sides[2 * i], sides[2 * i + 1]);
    }
    return margins;
  }

  SizeList paddings;
  Mode mode;
  int plane;
};

struct UpToShape {
  static constexpr const char* kSlot = "Y";
  static constexpr const char* kGradientSlot = "Y@GRAD";

  explicit UpToShape(Op& op) : like(op.ShapeIn("X")) {}

  Margins For(const Context& c, const DDim& dims) const {
    Margins margins(dims);
    margins.outer = c[like].dims();
    const auto holds = [](int64_t outer, int64_t inner) { return outer < 0 || inner <= outer; };
    OARLOCK_CHECK(std::ranges::equal(margins.outer, dims, holds), "the shape ", dims, " does not fit into ",
                  margins.outer);
    return margins;
  }

  Input like;
};

template <typename Rule>
class Pad final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    KeepLoDIfSameRows(c.Shape(out_, c[x_].type(), rule_.For(c, c[x_].dims()).outer), c[x_]);
  }

  void Compute(Context& c) const override {
    if (c[out_].numel() == 0) return;
    const Margins margins = rule_.For(c, c[x_].dims());
    if (margins.mode != kConstant) {
      const Temporary sources(c, margins.Sources());
      return c.device().Run(GatherAlong{&c[x_], margins.Planes(), {&sources, sources.numel(), true}, &c[out_]});
    }
    const auto [inner, outer] = margins.Common();
    c.device().Fill(c[out_], value_);
    c.device().Run(StridedCopy{&c[x_], &inner, &c[out_], &outer});
  }

 private:
  Input x_ = In(Rule::kSlot);
  Rule rule_{*this};
  Output out_ = Out("Out");
  double value_ = RealAttr(*this, "pad_value", 0);
};

template <typename Rule>
class PadGradient final : public Op {
 public:
  using Op::Op;

  void Infer(Context& c) const override {
    c.CheckShape(upstream_, rule_.For(c, c[x_].dims()).outer);
    c.ShapeLike(out_, c[x_]).set_type(c[upstream_].type());
  }

  void Compute(Context& c) const override {
    c.device().Fill(c[out_], 0);
    if (c[upstream_].numel() == 0) return;
    const Margins margins = rule_.For(c, c[x_].dims());
    if (margins.mode != kConstant) {
      const Temporary sources(c, margins.Sources());
      return c.device().Run(AddAlong{&c[upstream_], margins.Planes(), {&sources, sources.numel(), true}, &c[out_]});
    }
    const auto [inner, outer] = margins.Common();
    c.device().Run(StridedCopy{&c[upstream_], &outer, &c[out_], &inner});
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["pad_value"] = 0.0F;
    b.Set(upstream_, CallForward(b, b.Grad(out_), attrs));
  }

 private:
  Input x_ = ShapeIn(Rule::kSlot);
  Rule rule_{*this};
  Input upstream_ = In("Out@GRAD");
  Output out_ = Out(Rule::kGradientSlot);
};

template <typename Rule>
void RegisterPad(const std::string& type, const char* summary) {
  Register<Pad<Rule>>(type.c_str(), summary);
  Register<PadGradient<Rule>>((type + "_grad").c_str(), "A gradient without its margins.");
}

}  // namespace

OARLOCK_REGISTER_OPS {
  RegisterPad<OnEachAxis>("pad", "Adds a constant before and after each axis.");
  RegisterPad<AroundImages>("pad2d", "Surrounds images with a constant, their reflection or their edge.");
  RegisterPad<UpToShape>("pad_constant_like", "Y, followed on each axis by a constant up to the shape of X.");
}

}  // namespace oarlock
