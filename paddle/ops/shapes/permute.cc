// All the elements in another order.
#include "paddle/ops/common/selection.h"
#include "paddle/program/attention_parts.h"

namespace oarlock {
namespace {

Walk Permuted(const DDim& dims, std::span<const int> order) {
  const Walk all = Walk::Over(dims);
  Walk walk;
  for (const int axis : order) walk.Add(all.axes[axis]);
  return walk;
}

struct Transposition : SelectorOfX {
  explicit Transposition(Op& op) : order(op.Required<std::vector<int>>("axis")) {
    op.IgnoreOutputs({"XShape"});
    const int rank = static_cast<int>(order.size());
    inverse.assign(rank, -1);
    for (int i = 0; i < rank; ++i) {
      order[i] = CheckedAxis(order[i], rank);
      OARLOCK_CHECK(std::exchange(inverse[order[i]], i) < 0, "the permutation has axis ", order[i], " twice");
    }
  }

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    OARLOCK_CHECK(std::ssize(order) == dims.size(), "the permutation has ", order.size(), " axes but X has ",
                  dims.size());
    Selection selection{{}, Permuted(dims, order)};
    for (const int axis : order) selection.dims.push_back(dims[axis]);
    return selection;
  }

  std::vector<int> order;
  std::vector<int> inverse;
};

class Transpose final : public Selecting<Transposition>, public Permutation {
 public:
  using Selecting::Selecting;
  void Gradient(Backward& b) const override {
    b.Set(x_, b.Call("transpose2", {{"X", b.Grad(out_)}}, {{"axis", selector_.inverse}}));
  }
  const std::vector<int>& Order() const override { return selector_.order; }
};

struct Reversal : SelectorOfX {
  explicit Reversal(Op& op) : keeps_lod(op.type() == "flip"), axes(op.Optional<std::vector<int>>("axis")) {
    // Fluid's flip has another name for them.
    if (keeps_lod && axes.empty()) axes = op.Optional<std::vector<int>>("dims");
  }

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    Selection selection{dims, Walk::Over(dims), keeps_lod};
    for (const int axis : axes) {
      selection.same_rows &= CheckedAxis(axis, dims.size()) != 0;
      auto& [size, stride] = selection.walk.axes[CheckedAxis(axis, dims.size())];
      if (stride <= 0 || size <= 0) continue;
      selection.walk.offset += (size - 1) * stride;
      stride = -stride;
    }
    return selection;
  }

  bool keeps_lod;
  std::vector<int> axes;
};

class Reverse final : public Selecting<Reversal> {
 public:
  using Selecting::Selecting;
  void Gradient(Backward& b) const override { b.Set(x_, b.Call(type(), {{"X", b.Grad(out_)}}, b.attrs())); }
};

// Moves elements between the channels and the plane of images, by a factor.
struct Shuffle : SelectorOfX {
  explicit Shuffle(int64_t given, bool last = false) : factor(given), channels_last(last) {
    OARLOCK_CHECK(factor > 0, "the factor cannot be ", factor);
  }

  static bool IsLast(Op& op) {
    const auto format = op.Optional<std::string>("data_format");
    OARLOCK_CHECK(format.empty() || format == "NCHW" || format == "NHWC", "data_format must be NCHW or NHWC");
    return format == "NHWC";
  }

  static int64_t Share(int64_t size, int64_t parts, const char* what) {
    OARLOCK_CHECK(size < 0 || size % parts == 0, what, " of ", size, " does not divide by ", parts);
    return size < 0 ? kUnknown : size / parts;
  }

  // The batch, channels, height and width.
  static std::array<int64_t, 4> Sizes(const DDim& dims, bool last = false) {
    OARLOCK_CHECK(dims.size() == 4, "X must have 4 axes");
    return last ? std::array{dims[0], dims[3], dims[1], dims[2]} : std::array{dims[0], dims[1], dims[2], dims[3]};
  }

  int64_t factor;
  bool channels_last;
};

struct PixelShuffle : Shuffle {
  explicit PixelShuffle(Op& op) : Shuffle(op.Attr("upscale_factor", 1), IsLast(op)) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    const auto [batch, channels, height, width] = Sizes(dims, channels_last);
    const int64_t left = Share(channels, factor * factor, "a channel count");
    if (channels_last) {
      return {{batch, Times(height, factor), Times(width, factor), left},
              Permuted({batch, height, width, left, factor, factor}, std::array{0, 1, 4, 2, 5, 3})};
    }
    return {{batch, left, Times(height, factor), Times(width, factor)},
            Permuted({batch, left, factor, factor, height, width}, std::array{0, 1, 4, 2, 5, 3})};
  }
};

struct PixelUnshuffle : Shuffle {
  explicit PixelUnshuffle(Op& op) : Shuffle(op.Attr("downscale_factor", 1), IsLast(op)) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    const auto [batch, channels, height, width] = Sizes(dims, channels_last);
    const int64_t rows = Share(height, factor, "a height");
    const int64_t columns = Share(width, factor, "a width");
    const int64_t depth = Times(channels, factor * factor);
    if (channels_last) {
      return {{batch, rows, columns, depth},
              Permuted({batch, rows, factor, columns, factor, channels}, std::array{0, 1, 3, 5, 2, 4})};
    }
    return {{batch, depth, rows, columns},
            Permuted({batch, channels, rows, factor, columns, factor}, std::array{0, 1, 3, 5, 2, 4})};
  }
};

struct ChannelShuffle : Shuffle {
  explicit ChannelShuffle(Op& op)
      : Shuffle(op.Attr(op.type().starts_with("channel") ? "groups" : "group", 1), IsLast(op)) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    Sizes(dims);
    const int axis = channels_last ? 3 : 1;
    const DDim groups = {Extent(dims, 0, axis), factor, Share(dims[axis], factor, "a channel count"),
                         Extent(dims, axis + 1)};
    return {dims, Permuted(groups, std::array{0, 2, 1, 3})};
  }
};

// Darknet's reorg, which YOLOv2's weights expect: it spreads the channels over a larger plane, and then reads that
// memory as a smaller one.
struct SpaceToDepth : Shuffle {
  explicit SpaceToDepth(Op& op) : Shuffle(op.Attr("blocksize", int64_t{2})) {}

  Selection Select(const Context& /*c*/, const DDim& dims) const {
    const auto [batch, channels, height, width] = Sizes(dims);
    const int64_t area = Times(factor, factor);
    const DDim blocks = {batch, factor, factor, Share(channels, area, "a channel count"), height, width};
    return {{batch, Times(channels, area), Share(height, factor, "a height"), Share(width, factor, "a width")},
            Permuted(blocks, std::array{0, 3, 4, 1, 5, 2})};
  }
};

class Roll final : public Op {
 public:
  explicit Roll(Binder& binder) : Op(binder) {
    if (axes_.empty()) axes_ = Optional<std::vector<int64_t>>("axis");  // Paddle 2's name for them.
  }

  void Infer(Context& c) const override {
    OARLOCK_CHECK((c.building() && shifts_.FromTensors()) || shifts_.Get(c).size() == std::max<size_t>(axes_.size(), 1),
                  "there must be one shift for each axis");
    for (const int64_t axis : axes_) CheckedAxis(axis, c[x_].dims().size());
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    if (c[x_].numel() == 0) return;
    const DDim dims = axes_.empty() ? DDim{c[x_].numel()} : c[x_].dims();
    DDim shifts = dims;
    const std::vector<int64_t> given = shifts_.Get(c);
    for (size_t i = 0; i < given.size(); ++i) {
      const int axis = axes_.empty() ? 0 : CheckedAxis(axes_[i], dims.size());
      shifts[axis] += given[i] % dims[axis] * (back_ ? -1 : 1) + dims[axis];
    }
    Copy(c, shifts, 0, Walk::Over(dims), Walk::Over(dims));
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["backwards"] = !back_;
    Backward::Arguments arguments = OtherInputs(b);
    arguments.emplace_back("X", b.Grad(out_));
    b.Set(x_, b.Call("roll", arguments, attrs));
  }

 private:
  // On each axis, one block moves up and the rest wraps around.
  void Copy(const Context& c, const DDim& shifts, int axis, const Walk& from, const Walk& to) const {
    if (axis == from.rank) return c.device().Run(StridedCopy{&c[x_], &from, &c[out_], &to});
    const int64_t size = from.axes[axis].size;
    const int64_t shift = shifts[axis] % size;
    Copy(c, shifts, axis + 1, Narrowed(from, axis, 0, size - shift), Narrowed(to, axis, shift, size - shift));
    if (shift > 0) Copy(c, shifts, axis + 1, Narrowed(from, axis, size - shift, shift), Narrowed(to, axis, 0, shift));
  }

  Input x_ = In("X");
  Output out_ = Out("Out");
  SizeList shifts_{*this, "shifts", std::vector<int64_t>{0}, "ShiftsTensor", nullptr};
  bool back_ = Optional<bool>("backwards");
  std::vector<int64_t> axes_ = Attr<std::vector<int64_t>>("dims", {});
};

class TemporalShift final : public Op {
 public:
  explicit TemporalShift(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(ratio_ >= 0 && ratio_ <= 0.5F, "shift_ratio must be from 0 to 0.5");
  }

  void Infer(Context& c) const override {
    OARLOCK_CHECK(frames_ > 0, "seg_num must be positive, not ", frames_);
    Shuffle::Share(Shuffle::Sizes(c[x_].dims())[0], frames_, "a batch");
    c.ShapeLike(out_, c[x_]);
  }

  void Compute(Context& c) const override {
    const auto [rows, channels, height, width] = Shuffle::Sizes(c[x_].dims(), channels_last_);
    const int64_t outer = channels_last_ ? height * width : 1;
    const Walk all = Walk::Over({rows / frames_, frames_, outer, channels, channels_last_ ? 1 : height * width});
    const auto bound = [&, count = channels](float share) {
      return std::min(count, static_cast<int64_t>(static_cast<float>(count) * share));
    };
    const auto move = [&](int64_t begin, int64_t end, int delay) {
      const Walk part = Narrowed(all, 3, begin, end - begin);
      const Walk from = Narrowed(part, 1, std::max(-delay, 0), frames_ - std::abs(delay));
      const Walk to = Narrowed(part, 1, std::max(delay, 0), frames_ - std::abs(delay));
      c.device().Run(StridedCopy{&c[x_], &from, &c[out_], &to});
      if (delay != 0) FillPart(c, c[out_], Narrowed(part, 1, delay > 0 ? 0 : frames_ - 1, 1), 0);
    };
    move(0, bound(ratio_), backwards_ ? -1 : 1);
    move(bound(ratio_), bound(2 * ratio_), backwards_ ? 1 : -1);
    move(bound(2 * ratio_), channels, 0);
  }

  void Gradient(Backward& b) const override {
    Backward::Attrs attrs = b.attrs();
    attrs["backwards"] = !backwards_;
    b.Set(x_, b.Call(type(), {{"X", b.Grad(out_)}}, attrs));
  }

 private:
  Input x_ = In("X");
  Output out_ = Out("Out");
  int frames_ = Required<int>("seg_num");
  float ratio_ = Attr("shift_ratio", 0.25F);
  bool backwards_ = Optional<bool>("backwards");
  bool channels_last_ = Shuffle::IsLast(*this);
};

}  // namespace

OARLOCK_REGISTER_OPS {
  for (const char* type : {"transpose", "transpose2"}) Register<Transpose>(type, "Puts the axes in another order.");
  for (const char* type : {"reverse", "flip"}) Register<Reverse>(type, "Reverses the elements along some axes.");
  RegisterSelection<PixelShuffle>("pixel_shuffle", "Turns groups of channels into squares of pixels.");
  RegisterSelection<PixelUnshuffle>("pixel_unshuffle", "Turns squares of pixels into groups of channels.");
  for (const char* type : {"shuffle_channel", "channel_shuffle"}) {
    RegisterSelection<ChannelShuffle>(type, "Interleaves groups of channels.");
  }
  RegisterSelection<SpaceToDepth>("space_to_depth", "Makes images smaller and deeper, as Darknet's reorg does.");
  Register<Roll>("roll", "Shifts the elements along some axes, or as one vector; those that leave come back in.");
  Register<TemporalShift>("temporal_shift", "Takes some channels from the frame before, and some from the one after.");
}

}  // namespace oarlock
