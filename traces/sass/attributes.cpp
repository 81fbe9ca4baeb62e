#include "traces/sass/attributes.h"

#include <algorithm>
#include <cstring>

namespace smsim::sass {
namespace {

// nvdisasm prints these as EIATTR_*.
enum class Attribute : std::uint8_t {
  kMaxThreads = 0x05,
  kParamCbank = 0x0a,
  kReqntid = 0x10,
  kFrameSize = 0x11,
  kMinStackSize = 0x12,
  kKparamInfo = 0x17,
  kRegcount = 0x2f,
  kCtaPerCluster = 0x3d,
  kExplicitCluster = 0x3e,
  kKparamInfoV2 = 0x45,
  kNumBarriers = 0x4c,
  kBlocksAreClusters = 0x5b,
};

constexpr std::uint8_t kSizedFormat = 4;         // the record's 16-bit value is the size of what follows
constexpr std::uint32_t kUnknownStack = ~0U;     // recursion
constexpr std::uint32_t kReservedShared = 1024;  // from sm_90 on, a kernel's shared section begins with it

// A format byte, an attribute byte and a 16-bit value.
class Record {
 public:
  Record(const Cubin& cubin, std::string_view rest) : cubin_(cubin), bytes_(rest) {
    const std::size_t size = 4 + (at<std::uint8_t>(0) == kSizedFormat ? at<std::uint16_t>(2) : 0);
    at<std::uint8_t>(size - 1);
    bytes_ = rest.substr(0, size);
  }

  std::size_t size() const { return bytes_.size(); }
  Attribute attribute() const { return at<Attribute>(1); }
  std::uint8_t byte() const { return at<std::uint8_t>(2); }
  std::uint32_t word(std::size_t index) const { return at<std::uint32_t>(4 + 4 * index); }
  Dim3 shape() const {
    const Dim3 shape{word(0), word(1), word(2)};
    if (std::min({shape.x, shape.y, shape.z}) == 0) cubin_.damaged("it asks for a shape with nothing in it");
    return shape;
  }

 private:
  template <class T>
  T at(std::size_t offset) const {
    if (offset + sizeof(T) > bytes_.size()) cubin_.damaged("an attribute is cut short");
    T value{};
    std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }

  const Cubin& cubin_;
  std::string_view bytes_;
};

std::vector<Record> records(const Cubin& cubin, const std::string& section_name) {
  std::vector<Record> all;
  const Section* section = cubin.find_section(section_name);
  for (std::string_view rest = section != nullptr ? section->bytes : ""; !rest.empty();) {
    rest.remove_prefix(all.emplace_back(cubin, rest).size());
  }
  return all;
}

void add_parameter(const Record& record, std::uint32_t size, Attributes& attributes) {
  const std::size_t ordinal = record.word(1) & 0xffff;
  attributes.parameters.resize(std::max(attributes.parameters.size(), ordinal + 1));
  attributes.parameters[ordinal] = {record.word(1) >> 16, size};
}

// The other attributes tell the driver of instruction offsets, workarounds and versions; none changes what code does.
void apply_own(const Record& record, Attributes& attributes) {
  switch (record.attribute()) {
    case Attribute::kParamCbank:
      attributes.parameter_offset = record.word(1) & 0xffff;
      break;
    case Attribute::kKparamInfo:
      add_parameter(record, record.word(2) >> 18, attributes);
      break;
    case Attribute::kKparamInfoV2:
      add_parameter(record, record.word(2) & 0xffff, attributes);
      break;
    case Attribute::kMaxThreads:
      attributes.largest_block = record.shape();
      break;
    case Attribute::kReqntid:
      attributes.required_block = record.shape();
      break;
    case Attribute::kCtaPerCluster:
      attributes.required_cluster = record.shape();
      break;
    case Attribute::kExplicitCluster:
      attributes.needs_cluster = true;
      break;
    case Attribute::kBlocksAreClusters:
      attributes.grid_counts_clusters = true;
      break;
    case Attribute::kNumBarriers:
      attributes.barriers = record.byte();
      break;
    default:
      break;
  }
}

// The module's section holds pairs of a function and a number.
void apply_shared(const Record& record, std::uint32_t function, Attributes& attributes) {
  const Attribute attribute = record.attribute();
  const bool stack = attribute == Attribute::kFrameSize || attribute == Attribute::kMinStackSize;
  if ((!stack && attribute != Attribute::kRegcount) || record.word(0) != function) return;
  if (!stack) {
    attributes.registers = record.word(1);
  } else if (record.word(1) != kUnknownStack) {
    attributes.stack_bytes = std::max(attributes.stack_bytes, record.word(1));
  }
}

}  // namespace

Attributes read_attributes(const Cubin& cubin, std::uint32_t function) {
  const Symbol& symbol = cubin.symbols()[function];
  const Section& code = cubin.sections()[symbol.section];
  Attributes attributes;
  // ABI 7 keeps these two in the section's header.
  attributes.registers = code.info >> 24;
  attributes.barriers = code.flags >> 20 & 0x1f;
  if (const Section* bank = cubin.find_section(".nv.constant0." + symbol.name)) {
    attributes.parameter_offset = static_cast<std::uint16_t>(bank->size);  // where there is no parameter
  }
  if (const Section* shared = cubin.find_section(".nv.shared." + symbol.name)) {
    if (shared->size >= 1U << 24) cubin.damaged("a kernel's shared memory is larger than its address space");
    const auto size = static_cast<std::uint32_t>(shared->size);
    attributes.static_shared = size - (cubin.architecture() >= 90 ? std::min(size, kReservedShared) : 0);
  }
  for (const Record& record : records(cubin, ".nv.info")) apply_shared(record, function, attributes);
  for (const Record& record : records(cubin, ".nv.info." + symbol.name)) apply_own(record, attributes);
  if (attributes.registers > 255 || attributes.barriers > 16)
    cubin.damaged("a function has too many registers or barriers");
  return attributes;
}

}  // namespace smsim::sass
