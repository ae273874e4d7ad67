// Margins around a tensor.
#include "paddle/device/along_axis.h"
#include "paddle/ops/common/selection.h"
#include "paddle/ops/common/windows.h"

namespace oarlock {
namespace {

enum Mode : uint8_t { kConstant, kReflect, kEdge, kCircular };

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

  // The rest serves the modes that repeat elements, on the axes from `first_axis` to `end_axis`.
  Lines Planes() const {
    return {Extent(inner, 0, first_axis), Extent(inner, first_axis, end_axis), Extent(inner, end_axis)};
  }

  int64_t Source(int axis, int64_t place) const {
    const int64_t at = place - before[axis];
    const int64_t last = inner[axis] - 1;
    if (mode == kCircular) return (at % inner[axis] + inner[axis]) % inner[axis];
    return mode == kEdge ? std::clamp<int64_t>(at, 0, last) : last - std::abs(last - std::abs(at));
  }

  std::vector<int64_t> Sources() const {
    std::vector<int64_t> sources{0};
    for (int axis = first_axis; axis < end_axis; ++axis) {
      std::vector<int64_t> finer;
      finer.reserve(sources.size() * outer[axis]);
      for (const int64_t line : sources) {
        for (int64_t place = 0; place < outer[axis]; ++place) finer.push_back(line * inner[axis] + Source(axis, place));
      }
      sources = std::move(finer);
    }
    return sources;
  }

  DDim inner, outer, before;
  Mode mode = kConstant;
  int first_axis = 0, end_axis = 0;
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

// The paddings of an image start with its first spatial axis, and those of a volume with its last.
template <int kAxes>
struct AroundSpace : SelectorOfX {
  explicit AroundSpace(Op& op)
      : paddings(op, "paddings", std::vector<int>(), "Paddings", nullptr),
        mode(static_cast<Mode>(
            op.Choice("mode", "constant", {"constant", "reflect", kAxes == 2 ? "edge" : "replicate", "circular"}))),
        first(ChannelsLast(op, "data_format", kAxes == 2 ? "NCHW" : "NCDHW") ? 1 : 2) {}

  Margins For(const Context& c, const DDim& dims) const {
    OARLOCK_CHECK(dims.size() == kAxes + 2, "X must have ", kAxes + 2, " axes");
    Margins margins(dims);
    margins.mode = mode;
    margins.first_axis = first;
    margins.end_axis = first + kAxes;
    if (c.building() && paddings.FromTensors()) {
      std::fill_n(&margins.outer[first], kAxes, kUnknown);
      return margins;
    }
    const DDim sides = paddings.Dims(c);
    OARLOCK_CHECK(sides.size() == 2 * kAxes, "there must be ", 2 * kAxes, " paddings (",
                  kAxes == 2 ? "top, bottom, left, right" : "left, right, top, bottom, front, back", "), not ",
                  sides.size());
    for (int i = 0; i < kAxes; ++i) {
      const int axis = first + (kAxes == 2 ? i : kAxes - 1 - i);
      const int64_t size = dims[axis];
      const int64_t widest = std::max(sides[2 * i], sides[2 * i + 1]);
      OARLOCK_CHECK(mode != kReflect || size < 0 || widest < size, "a size of ", size, " cannot be reflected by ",
                    widest);
      OARLOCK_CHECK(mode == kConstant || size != 0, "an empty image has no edge");
      margins.Add(axis, sides[2 * i], sides[2 * i + 1]);
    }
    return margins;
  }

  SizeList paddings;
  Mode mode;
  int first;
};

template <typename Rule>
constexpr const char* kValueAttr = std::is_same_v<Rule, AroundSpace<3>> ? "value" : "pad_value";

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
  double value_ = RealAttr(*this, kValueAttr<Rule>, 0);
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
    attrs[kValueAttr<Rule>] = 0.0F;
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
  RegisterPad<AroundSpace<3>>("pad3d", "Surrounds volumes with a constant, their reflection, edge or other side.");
  RegisterPad<AroundSpace<2>>("pad2d", "Surrounds images with a constant, their reflection or their edge.");
  RegisterPad<UpToShape>("pad_constant_like", "Y, followed on each axis by a constant up to the shape of X.");
}

}  // namespace oarlock
