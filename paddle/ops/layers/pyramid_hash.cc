// Embeddings of n-grams without a vocabulary: hashes of an n-gram choose the pieces of one long table.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

#include "paddle/device/kernels/random.h"
#include "paddle/ops/common/ragged.h"
#include "paddle/ops/sources/random.h"

namespace oarlock {
namespace {

using Halves = std::array<uint64_t, 2>;

// Austin Appleby's MurmurHash3, in its form of 128 bits for 64-bit machines.
Halves Murmur(std::span<const std::byte> key, uint64_t seed) {
  constexpr Halves kFactors{0x87c37b91114253d5, 0x4cf5ad432745937f};
  constexpr Halves kSteps{0x52dce729, 0x38495ab5};
  Halves hash{seed, seed};
  for (size_t at = 0; at < key.size(); at += sizeof(Halves)) {
    Halves block{};
    const size_t size = std::min(sizeof block, key.size() - at);
    std::memcpy(block.data(), &key[at], size);
    for (int i = 0; i < 2; ++i) {
      hash[i] ^= std::rotl(block[i] * kFactors[i], 31 + 2 * i) * kFactors[1 - i];
      if (size == sizeof block) hash[i] = (std::rotl(hash[i], 27 + 4 * i) + hash[1 - i]) * 5 + kSteps[i];
    }
  }
  const auto mingle = [&] { hash[1] += hash[0] += hash[1]; };
  for (uint64_t& half : hash) half ^= key.size();
  mingle();
  for (uint64_t& half : hash) {
    for (const uint64_t factor : {0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53}) half = (half ^ half >> 33) * factor;
    half ^= half >> 33;
  }
  mingle();
  return hash;
}

// A Bloom filter in the bytes of a tensor: a header, and then the bits, from the highest of each byte.
class BloomFilter {
 public:
  BloomFilter(const Context& c, Input input, const char* slot) {
    const Tensor& tensor = c.device().OnHost(c[input]);
    const size_t size = Bytes(tensor);
    if (size >= sizeof header_) std::memcpy(&header_, tensor.raw(), sizeof header_);
    OARLOCK_CHECK(header_.magic == kMagic, slot, " holds no Bloom filter; load one, or pass use_filter=False");
    OARLOCK_CHECK(header_.bits > 0 && header_.bits <= (size - sizeof header_) * 8 && header_.rounds <= header_.bits,
                  "the Bloom filter in ", slot, " states ", header_.bits, " bits and ", header_.rounds,
                  " rounds of hashes, which do not fit its ", size, " bytes");
    bits_ = BytesOf(tensor) + sizeof header_;
  }

  bool Contains(std::span<const std::byte> key) const {
    for (uint64_t round = 0; round < header_.rounds; ++round) {
      for (const uint64_t half : Murmur(key, round)) {
        const uint64_t bit = half % header_.bits;
        if ((bits_[bit / 8] & 0x80 >> bit % 8) == 0) return false;
      }
    }
    return true;
  }

 private:
  static constexpr uint64_t kMagic = 17070416;

  struct {
    uint64_t magic, bits, rounds, keys;
  } header_{};
  const char* bits_;
};

class PyramidHash final : public Op {
 public:
  explicit PyramidHash(Binder& binder) : Op(binder) {
    OARLOCK_CHECK(space_ > 0 && piece_ > 0 && width_ > 0 && width_ % piece_ == 0,
                  "space_len and rand_len must be positive, and num_emb a multiple of rand_len");
    OARLOCK_CHECK(width_ <= 1 << 16, "num_emb can be 2^16 at most, not ", width_);
    OARLOCK_CHECK(longest_ >= 2, "pyramid_layer must be at least 2, not ", longest_);
    OARLOCK_CHECK(dropped_ >= 0 && dropped_ <= 1, "drop_out_percent must be in [0, 1], not ", dropped_);
    IgnoreOutputs({"X_Temp_Out"});
    Attr("lr", 0.0F);
  }

  void Infer(Context& c) const override {
    CheckOnePerRow(c, x_);
    c.CheckShape(table_, {Nowhere(), 1});
    std::vector<int64_t> lengths;
    const std::vector<int64_t> places = c.building() ? std::vector<int64_t>() : Places(c, lengths);
    const DDim dims{c.building() ? kUnknown : std::ssize(places) / width_, width_};
    Tensor& positions = Produce(c, positions_, DType::INT64, dims);
    Tensor& out = Produce(c, out_, c[table_].type(), dims);
    out.ShareLoDWith(c[x_]);
    SetSequences(c, lengths, out);
    if (c.building()) return;
    UploadElements(c, places, positions);
    c.device().Run(Gather{&c[table_], &positions, &out, Nowhere()});
    if (!training_) c.Apply(scaled_, {{&out}}, {&out});
  }

  void Gradient(Backward& b) const override {
    const Ref upstream = training_ ? b.Grad(out_) : b.Formula(Term::Input(0) * dropped_, {b.Grad(out_)});
    b.Set(table_, b.Call("lookup_table_v2_grad", {{"W", b[table_]}, {"Ids", b[positions_]}, {"Out@GRAD", upstream}},
                         {{"padding_idx", Nowhere()}, {"is_sparse", true}}, "W@GRAD"));
  }

 private:
  // The table's length, which stands for the elements of a sequence that has no n-gram.
  int64_t Nowhere() const { return space_ + piece_; }

  std::optional<BloomFilter> Filter(const Context& c, Input list, int length, const char* slot) const {
    if (!filtered_ || length == 0) return std::nullopt;
    OARLOCK_CHECK(list, "use_filter needs the input ", slot);
    return BloomFilter(c, list, slot);
  }

  // For each element of the result, its place in the table. Paddle hashes the ids as float32.
  std::vector<int64_t> Places(const Context& c, std::vector<int64_t>& lengths) const {
    const std::vector<float> ids = HostElements<float>(c, c[x_]);
    const auto allowed = Filter(c, white_, white_length_, "WhiteList");
    const auto banned = Filter(c, black_, black_length_, "BlackList");
    const bool drops = training_ && dropped_ > 0;
    const uint64_t stream = drops ? keys_.Next(seed_) : 0;
    uint64_t draws = 0;
    std::vector<int64_t> places;
    for (const auto [first, length] : Spans(c, x_)) {
      const size_t before = places.size();
      for (int64_t size = 2; size <= std::min(longest_, length); ++size) {
        for (int64_t at = first; at + size <= first + length; ++at) {
          const auto gram = std::as_bytes(std::span(ids).subspan(at, size));
          if ((allowed && !allowed->Contains(gram)) || (banned && banned->Contains(gram))) continue;
          if (drops && UnitInterval(RandomBits(stream, draws++)) < dropped_) continue;
          for (int64_t column = 0; column < width_; column += piece_) {
            const int64_t start = XXH32(gram.data(), gram.size(), column) % space_;
            for (int64_t i = 0; i < piece_; ++i) places.push_back(start + i);
          }
        }
      }
      if (places.size() == before) places.resize(before + width_, Nowhere());
      lengths.push_back(static_cast<int64_t>(places.size() - before) / width_);
    }
    return places;
  }

  Input x_ = In("X", kIndices);
  Input table_ = In("W", kReals);
  Input white_ = In("WhiteList", kReals, kOptional);
  Input black_ = In("BlackList", kReals, kOptional);
  Output out_ = Out("Out");
  Output positions_ = Out("DropPos");  // As in Paddle, only the gradient reads it; its contents are our own.
  int64_t width_ = Attr("num_emb", 1);
  int64_t space_ = Attr("space_len", 1);
  int64_t longest_ = Attr("pyramid_layer", 2);
  int64_t piece_ = Attr("rand_len", 1);
  double dropped_ = RealAttr(*this, "drop_out_percent", 0);
  bool training_ = Attr("is_training", 0) != 0;
  bool filtered_ = Attr("use_filter", true);
  int white_length_ = Attr("white_list_len", 0);
  int black_length_ = Attr("black_list_len", 0);
  int seed_ = Attr("seed", 0);
  RandomKeys keys_{*this};
  Expression scaled_ = Term::Input(0) * dropped_;
};

}  // namespace

OARLOCK_REGISTER_OPS {
  Register<PyramidHash>("pyramid_hash", "A row for each n-gram of a sequence, of the pieces of W that it hashes to.");
}

}  // namespace oarlock
