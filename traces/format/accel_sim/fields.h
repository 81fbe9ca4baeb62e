#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace smsim::accel_sim {

// The blank-separated fields of a line. `what` names a field in the InputError that says it is missing or malformed.
class Fields {
 public:
  explicit Fields(std::string_view line) : at_(line.data()), end_(at_ + line.size()) { skip_blanks(); }

  bool done() const { return at_ == end_; }
  std::string_view rest() const { return {at_, end_}; }
  bool at_number() const {
    const char* at = at_ + static_cast<int>(!done() && *at_ == '-');
    const char* const first = at;
    while (at != end_ && digit(*at) < 10) ++at;
    return at != first && ends_field(at);
  }

  // Passes these whole fields, if they come next.
  [[gnu::always_inline]] bool take(std::string_view fields) {
    if (!rest().starts_with(fields) || !ends_field(at_ + fields.size())) return false;
    at_ += fields.size();
    skip_blanks();
    return true;
  }

  std::string_view word(const char* what) {
    const char* const first = at_;
    while (!ends_field(at_)) ++at_;
    const std::string_view taken(first, at_);
    if (taken.empty()) fail(what);
    skip_blanks();
    return taken;
  }

  std::uint64_t hex(const char* what, std::uint64_t most = UINT64_MAX) {
    const bool prefixed = end_ - at_ > 2 && (at_[1] | 0x20) == 'x' && at_[0] == '0';
    return digits<16>(at_ + (prefixed ? 2 : 0), what, most);
  }
  std::uint64_t count(const char* what, std::uint64_t most = UINT32_MAX) { return digits<10>(at_, what, most); }
  // Modulo 2^64.
  std::uint64_t integer(const char* what) {
    const bool negative = !done() && *at_ == '-';
    const std::uint64_t magnitude = digits<10>(at_ + static_cast<int>(negative), what, UINT64_MAX);
    return negative ? 0 - magnitude : magnitude;
  }

  // Of the field that comes next.
  [[noreturn]] void fail(const char* what) const;

 private:
  static unsigned digit(char letter) {
    static constexpr auto kDigits = [] {
      std::array<std::uint8_t, 256> digits{};
      digits.fill(16);
      for (std::uint8_t value = 0; value < 16; ++value)
        digits["0123456789abcdef"[value]] = digits["0123456789ABCDEF"[value]] = value;
      return digits;
    }();
    return kDigits[static_cast<unsigned char>(letter)];
  }

  bool ends_field(const char* at) const { return at == end_ || *at == ' ' || *at == '\t'; }
  void skip_blanks() {
    while (at_ != end_ && ends_field(at_)) ++at_;
  }

  // Several times as fast as std::from_chars, and most of a trace is numbers.
  template <unsigned kBase>
  [[gnu::always_inline]] std::uint64_t digits(const char* first, const char* what, std::uint64_t most) {
    constexpr int kLongest = kBase == 16 ? 16 : 20;
    std::uint64_t value = 0;
    const char* at = first;
    for (; at != end_ && digit(*at) < kBase; ++at) value = value * kBase + digit(*at);
    if (at == first || at - first > kLongest || !ends_field(at) || value > most) fail(what);
    if (kBase == 10 && at - first == kLongest && std::string_view(first, at) > "18446744073709551615") fail(what);
    at_ = at;
    skip_blanks();
    return value;
  }

  const char* at_;
  const char* end_;
};

}  // namespace smsim::accel_sim
