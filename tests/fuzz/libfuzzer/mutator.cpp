// Changed bytes seldom leave text valid, so half of the changes to it are of whole numbers, words and lines.
#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(char* bytes, std::size_t size, std::size_t most);

namespace {

using Texts = std::vector<std::string>;

constexpr std::array kEdges{"0",   "1",    "2",        "3",        "7",          "15",         "16",
                            "31",  "32",   "33",       "63",       "64",         "79",         "128",
                            "252", "254",  "255",      "256",      "1024",       "65535",      "Z",
                            "ff",  "1ff0", "7fffffff", "ffffffff", "2147483647", "4294967296", "9223372036854775807"};

// Each with the sign before it, as in ".WIDE" or " R4".
Texts words_of(const std::string& line) {
  Texts words{""};
  for (const unsigned char letter : line) {
    if (std::isalnum(letter) == 0 && letter != '_') words.emplace_back();
    words.back() += static_cast<char>(letter);
  }
  return words;
}

class Mutator {
 public:
  std::string mutate(const std::string& input, unsigned seed) {
    random_.seed(seed);
    Texts lines;
    std::istringstream stream(input);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    if (lines.size() < 2) return input;
    const std::string reader = lines[0];
    const auto line = lines.begin() + 1 + static_cast<int>(random_() % (lines.size() - 1));
    const std::string opening = reader + words_of(*line)[0];
    if (seen_.size() < 100'000 && seen_.insert(reader + *line).second) {
      for (const std::string& key : {reader, opening}) like_[key].push_back(*line);
    }
    if (random_() % 4 == 0) {
      lines.insert(line, any_of(like_[random_() % 2 == 0 ? reader : opening]));
    } else {
      *line = changed(*line, like_[opening]);
    }
    std::string text;
    for (const std::string& each : lines) text += each + '\n';
    return text;
  }

 private:
  std::string any_of(const Texts& texts) { return texts.empty() ? "" : texts[random_() % texts.size()]; }

  std::string changed(const std::string& line, const Texts& alike) {
    Texts words = words_of(line);
    std::string& word = words[random_() % words.size()];
    const std::size_t digit = word.find("0x") == 1 ? 3 : word.find_first_of("0123456789Z");
    if (digit != std::string::npos && random_() % 4 != 0) {
      word = word.substr(0, digit) + kEdges[random_() % kEdges.size()];
    } else {
      word = (random_() % 2 == 0 ? word : "") + any_of(words_of(any_of(alike)));
    }
    std::string text;
    for (const std::string& each : words) text += each;
    return text;
  }

  std::minstd_rand random_;
  std::set<std::string> seen_;
  std::map<std::string, Texts> like_;  // the lines of a reader, and those of it that start with one word
};

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t most, unsigned seed) {
  static Mutator mutator;
  const std::string input(bytes, size);
  const std::size_t start = input.find('\n') + 1;  // the reader stays
  if (start == 0 || start == size) return size;
  // A trace is mostly code, so its streams, which lie between the first two zstd frames' starts, get turns of their
  // own.
  constexpr std::size_t kStreams = 24;
  if (const std::size_t end = input.find("\x28\xb5\x2f\xfd", kStreams);
      input.starts_with("smt\n") && end != std::string::npos && end > kStreams && seed % 4 != 0) {
    LLVMFuzzerMutate(bytes + kStreams, end - kStreams, end - kStreams);
    return size;
  }
  if (seed % 2 == 0 || input.find('\0') != std::string::npos)
    return start + LLVMFuzzerMutate(bytes + start, size - start, std::max(most, size) - start);
  return mutator.mutate(input, seed).copy(bytes, most);
}
