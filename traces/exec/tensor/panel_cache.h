// Panels that have been decoded. A kernel multiplies each piece of A or B by many of the other, and decoding it costs
// about as much as one such product.
#pragma once

#include <memory>

#include "traces/exec/tensor/arithmetic.h"

namespace smsim::exec {

// All that a dense panel follows from.
struct PanelSource {
  std::array<Words, 2> words;
  Word format;

  bool operator==(const PanelSource&) const = default;
};

constexpr Word panel_format(Element element, bool negated, int layout) {
  return static_cast<Word>(element) | Word{negated} << 8 | static_cast<Word>(layout + 1) << 9;
}

template <std::size_t kPlaces>
class PanelCache {
 public:
  // Calls decode(panel) unless that place has it. It is good until the next call.
  template <class Decode>
  const Panel& get(std::size_t place, const PanelSource& source, Decode decode) {
    std::unique_ptr<Entry>& entry = entries_[place % kPlaces];
    if (!entry) entry = std::make_unique<Entry>();
    if (entry->source != source) {
      decode(entry->panel);
      entry->source = source;
    }
    return entry->panel;
  }

 private:
  struct Entry {
    PanelSource source;
    Panel panel;
  };

  std::array<std::unique_ptr<Entry>, kPlaces> entries_;
};

}  // namespace smsim::exec
