// Each unit's config struct declares its fields here once, in a `declare` method. Loading, range checks, --set and
// `smsim config` all work from these declarations; the values live in configs/*.toml alone.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace smsim {

struct Range {
  double least = 0;
  double most = 0;
};

struct Parameter {
  using Field = std::variant<int*, double*, bool*, std::string*, std::vector<int>*, std::vector<std::string>*>;

  std::string key;  // "l2.slices"
  Field field;
  Range range;                       // of a number, or of each number in a list
  std::vector<std::string> choices;  // of a string, or of each string in a list; empty if any will do
  std::string unit;
  std::string help;
};

class Parameters {
 public:
  void add(const char* name, Parameter::Field field, Range range, const char* unit, const char* help) {
    all_.push_back({prefix_ + name, field, range, {}, unit, help});
  }
  void add(const char* name, Parameter::Field field, const char* help, std::vector<std::string> choices = {}) {
    all_.push_back({prefix_ + name, field, {}, std::move(choices), "", help});
  }
  // Declares `config`'s parameters as the TOML table `name`.
  template <class Config>
  void section(const char* name, Config& config) {
    const std::string outer = std::exchange(prefix_, prefix_ + name + ".");
    config.declare(*this);
    prefix_ = outer;
  }

  const std::vector<Parameter>& all() const { return all_; }

 private:
  std::string prefix_;
  std::vector<Parameter> all_;
};

}  // namespace smsim
