#include "paddle/io/slots.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <random>
#include <system_error>

#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace oarlock {
namespace {

size_t WordsEach(const DataSlot& slot) { return slot.real ? 1 : 2; }

// The numbers of one line.
class Numbers {
 public:
  explicit Numbers(std::string_view line) : at_(line.data()), end_(line.data() + line.size()) {}

  bool AtEnd() {
    while (at_ != end_ && IsSpace(*at_)) ++at_;
    return at_ == end_;
  }

  // On failure it stays at the word that is no such number.
  template <typename T>
  bool Read(T& value) {
    if (AtEnd()) return false;
    const auto [next, error] = std::from_chars(at_ + (*at_ == '+' ? 1 : 0), end_, value);
    if (error != std::errc() || (next != end_ && !IsSpace(*next))) return false;
    at_ = next;
    return true;
  }

  // An id has 64 bits, with or without a sign.
  bool ReadId(void* to) {
    uint64_t id = 0;
    int64_t negative = 0;
    if (!Read(id) && !Read(negative)) return false;
    id += negative;
    return std::memcpy(to, &id, sizeof(id)), true;
  }

  bool ReadReal(void* to) {
    float value = 0;
    if (!Read(value)) {
      // A number that is too small for float32 is 0.
      Numbers ahead = *this;
      double wide = 0;
      if (!ahead.Read(wide) || std::abs(wide) > 1) return false;
      *this = ahead;
      value = static_cast<float>(wide);
    }
    return std::memcpy(to, &value, sizeof(value)), true;
  }

  std::string Found() {
    if (AtEnd()) return "the end of the line";
    return "'" + std::string(at_, std::min<size_t>(std::find_if(at_, end_, IsSpace) - at_, 40)) + "'";
  }

 private:
  static bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r'; }

  const char* at_;
  const char* end_;
};

}  // namespace

Samples::Samples(std::vector<DataSlot> slots) : slots_(std::move(slots)) {
  OARLOCK_CHECK(!slots_.empty(), "the dataset has no variables; call set_use_var first");
  for (const DataSlot& slot : slots_) {
    const DDim dims = paddle::framework::make_ddim(slot.dims);
    OARLOCK_CHECK(std::ranges::count(slot.dims, kUnknown) <= 1 && std::ranges::count(slot.dims, 0) == 0, "the slot ",
                  slot.name, " cannot have the shape ", dims, ": one size at most may be unknown, and none 0");
    widths_.push_back(dims.size() > 0 && dims[0] == kUnknown ? Extent(dims, 1) : 0);
  }
}

void Samples::ParseSlots(std::string_view line) {
  Numbers numbers(line);
  for (size_t i = 0; i < slots_.size(); ++i) {
    const DataSlot& slot = slots_[i];
    uint32_t count = 0;
    OARLOCK_CHECK(numbers.Read(count), "the slot ", slot.name, " must begin with its count, not ", numbers.Found());
    OARLOCK_CHECK(count > 0, "the slot ", slot.name, " has the count 0; give it a padding value");
    OARLOCK_CHECK(count < line.size(), "the slot ", slot.name, " has the count ", count, ", more than the line holds");
    const int64_t width = widths_[i];
    OARLOCK_CHECK(width == 0 || count == width || (slot.ragged && (width == 1 || count % width == 0)), "the slot ",
                  slot.name, " has ", count, " numbers, but its variable has rows of ", width);
    words_.push_back(count);
    for (uint32_t k = 0; k < count; ++k) {
      std::array<uint32_t, 2> value;
      OARLOCK_CHECK(slot.real ? numbers.ReadReal(&value) : numbers.ReadId(&value), "number ", k + 1, " of ", count,
                    " in the slot ", slot.name, " must be ", slot.real ? "a float32" : "a 64-bit integer", ", not ",
                    numbers.Found());
      words_.push_back(value[0]);
      if (!slot.real) words_.push_back(value[1]);
    }
  }
  // Further slots are left out, if they are whole.
  while (!numbers.AtEnd()) {
    uint32_t left = 0;
    bool whole = numbers.Read(left) && left > 0;
    for (double unused = 0; whole && left > 0; --left) whole = numbers.Read(unused);
    OARLOCK_CHECK(whole, "what follows the last slot, ", slots_.back().name, ", is not a whole slot");
  }
}

void Samples::Parse(std::string_view line) {
  const size_t start = words_.size();
  try {
    ParseSlots(line);
  } catch (const EnforceNotMet&) {
    words_.resize(start);
    throw;
  }
  starts_.push_back(start);
}

std::vector<Tensor> Samples::Batch(size_t begin, size_t end) const {
  OARLOCK_CHECK(begin <= end && end <= size(), "there are only ", size(), " samples");
  std::vector<size_t> cursors(starts_.data() + begin, starts_.data() + end);
  std::vector<Tensor> batch(slots_.size());
  for (size_t i = 0; i < slots_.size(); ++i) {
    const DataSlot& slot = slots_[i];
    int64_t total = 0;
    for (const size_t cursor : cursors) total += words_[cursor];
    std::vector<int64_t> sizes = slot.dims;
    if (slot.ragged && widths_[i] == 0) sizes = {kUnknown, 1};
    int64_t known = 1;
    for (const int64_t size : sizes) known *= std::abs(size);
    std::ranges::replace(sizes, kUnknown, total / known);
    Tensor& tensor = batch[i].Resize(paddle::framework::make_ddim(sizes));
    OARLOCK_CHECK(tensor.numel() == total, "a batch of ", cursors.size(), " has ", total, " numbers in the slot ",
                  slot.name, ", which do not fit its shape ", paddle::framework::make_ddim(slot.dims));
    tensor.set_type(slot.real ? DType::FP32 : DType::INT64);

    auto* to = static_cast<uint32_t*>(AllocateDurable(tensor));
    std::vector<size_t> offsets{0};
    offsets.reserve(slot.ragged ? cursors.size() + 1 : 1);
    for (size_t& cursor : cursors) {
      const size_t count = words_[cursor++];
      for (const size_t last = cursor + count * WordsEach(slot); cursor < last; ++cursor) *to++ = words_[cursor];
      if (slot.ragged) offsets.push_back(offsets.back() + (known == 1 ? count : count / known));
    }
    if (slot.ragged) tensor.mutable_lod()->push_back(std::move(offsets));
  }
  return batch;
}

void Samples::Shuffle(uint64_t seed) { std::ranges::shuffle(starts_, std::mt19937_64(seed)); }

void Samples::Clear() {
  words_.clear();
  starts_.clear();
}

size_t Samples::EndOf(std::span<const uint32_t> words, size_t start) const {
  for (const DataSlot& slot : slots_) {
    OARLOCK_CHECK(start < words.size() && words[start] * WordsEach(slot) < words.size() - start,
                  "the samples have other slots");
    start += 1 + words[start] * WordsEach(slot);
  }
  return start;
}

std::vector<uint32_t> Samples::Pack(size_t first, size_t step) const {
  std::vector<uint32_t> packed;
  for (size_t i = first; i < size(); i += step) {
    packed.insert(packed.end(), words_.data() + starts_[i], words_.data() + EndOf(words_, starts_[i]));
  }
  return packed;
}

void Samples::Unpack(std::span<const uint32_t> words) {
  std::vector<size_t> starts;
  for (size_t start = 0; start < words.size(); start = EndOf(words, start)) starts.push_back(words_.size() + start);
  words_.insert(words_.end(), words.begin(), words.end());
  starts_.insert(starts_.end(), starts.begin(), starts.end());
}

bool SampleReader::NextLine(std::string_view& line) {
  for (size_t searched = 0;;) {
    const std::string_view rest(buffer_.data() + begin_, end_ - begin_);
    const size_t length = rest.find('\n', searched);
    if (length != std::string_view::npos || ended_) {
      line = rest.substr(0, length);
      begin_ = std::min(begin_ + line.size() + 1, end_);
      return !rest.empty();
    }
    if (begin_ > 0) std::memmove(buffer_.data(), rest.data(), rest.size());
    begin_ = 0;
    searched = end_ = rest.size();
    if (end_ == buffer_.size()) buffer_.resize(2 * end_);
    const ssize_t count = read(descriptor_, buffer_.data() + end_, buffer_.size() - end_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0)
      Fail({"cannot read ", source_, ": ", std::generic_category().message(errno)}, ErrorCode::kFileSystem);
    ended_ = count == 0;
    end_ += count;
  }
}

bool SampleReader::Fill(Samples& samples, size_t count) {
  for (std::string_view line; samples.size() < count;) {
    if (!NextLine(line)) return false;
    ++line_number_;
    // On any line, since `cat` may have joined files.
    if (line.starts_with("\uFEFF")) line.remove_prefix(3);
    try {
      // The lines after it would pass for further slots.
      OARLOCK_CHECK(Numbers(line.substr(std::min(line.find('\r'), line.size()))).AtEnd(),
                    "it ends with a bare CR; save the file with LF or CRLF");
      if (!Numbers(line).AtEnd()) samples.Parse(line);
    } catch (const EnforceNotMet& error) {
      Fail({source_, ", line ", line_number_, ": ", error.what()});
    }
  }
  return true;
}

}  // namespace oarlock
