#include "sim/explain/explainer.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <set>

#include "sim/explain/accesses.h"
#include "sim/explain/fixes.h"
#include "sim/explain/ledger.h"
#include "sim/parallel.h"
#include "traces/format/trace_file.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

constexpr std::size_t kLeastSpans = 500;  // of each kernel, however many came before

// A trace can be read only once, so a copy goes to a file for the variants.
class SavedTrace final : public Trace {
 public:
  explicit SavedTrace(Trace& trace) : trace_(trace), writer_(file_.path()) {}

  const Kernel& kernel() const override { return trace_.kernel(); }
  std::uint64_t resident_blocks() const override { return trace_.resident_blocks(); }
  Frame next_frame(std::uint64_t block) override {
    Frame frame = trace_.next_frame(block);
    writer_.add(frame);
    open_.insert(block);
    if (frame.last) open_.erase(block);
    return frame;
  }

  const std::filesystem::path& save() {
    while (!open_.empty()) next_frame(*open_.begin());
    writer_.end_kernel(kernel(), resident_blocks());
    writer_.commit();
    return file_.path();
  }

 private:
  Trace& trace_;
  TemporaryPath file_;
  TraceWriter writer_;
  std::set<std::uint64_t> open_;
};

std::optional<Cycle> simulate_variant(Gpu gpu, const std::filesystem::path& saved, const Candidate& candidate,
                                      const RunOptions& given) {
  try {
    const TraceFile file(saved);
    const std::unique_ptr<Trace> original = file.open(0);
    VariantTrace trace(*original, candidate.variant);
    RunOptions options;
    options.cold = given.cold;
    options.residence = given.residence;
    options.derive_stalls = given.derive_stalls || candidate.variant.derive_stalls;
    options.relief = &trace.relief();
    return static_cast<Cycle>(cycles_of(gpu.run(trace, options)));
  } catch (const KernelFault& fault) {
    warn(fmt::format("the fix `{}` is left out, as the kernel does not end with it: {}", candidate.fix.kind,
                     fault.what()));
    return std::nullopt;
  }
}

std::vector<Fix> try_fixes(const Gpu& gpu, const std::filesystem::path& saved, const std::vector<Candidate>& candidates,
                           Cycle cycles, const RunOptions& options, int threads) {
  std::vector<std::optional<Cycle>> ends(candidates.size());
  in_parallel(
      candidates.size(), threads,
      [&](std::size_t each) { ends[each] = simulate_variant(gpu, saved, candidates[each], options); },
      [&](double done) {
        if (options.progress) options.progress(done);
      });

  std::vector<Fix> fixes;
  for (std::size_t each = 0; each < candidates.size(); ++each) {
    if (!ends[each]) continue;
    const Cycle before = candidates[each].after_previous ? std::min(ends[each - 1].value_or(cycles), cycles) : cycles;
    fixes.push_back(candidates[each].fix);
    fixes.back().saved = before - *ends[each];
  }
  std::ranges::stable_sort(fixes, {}, [](const Fix& fix) { return std::pair(fix.bound, -fix.saved); });
  return fixes;
}

}  // namespace

KernelResult Explainer::run(Gpu& gpu, Trace& trace, const RunOptions& options) {
  const GpuConfig& config = gpu.config();
  Window window = options_.window;
  if (window.first_sm >= config.sm_count)
    throw InputError(fmt::format("--sms: {} has SMs 0 to {}", config.name, config.sm_count - 1));
  window.last_sm = std::min(window.last_sm, config.sm_count - 1);
  if (window.most_spans != 0) window.most_spans = std::max(window.most_spans / 2, kLeastSpans);
  std::optional<Gpu> before;
  std::optional<SavedTrace> saved;
  if (options_.fixes) {
    before.emplace(gpu);
    saved.emplace(trace);
  }
  Ledger ledger(window, options.residence.host);
  RunOptions observed = options;
  observed.observer = &ledger;
  KernelResult result = gpu.run(saved ? *saved : trace, observed);

  Explanation explanation = ledger.close();
  if (std::size_t& left = options_.window.most_spans; left != 0)
    left -= std::min(explanation.recording.spans.size(), left - 1);
  explanation.code = code_of(trace.kernel().program, ledger.ops());
  advise_layouts(explanation, config.sm.lsu.banks);
  if (saved) {
    explanation.fixes = try_fixes(*before, saved->save(), find_candidates(trace.kernel(), config, result, explanation),
                                  static_cast<Cycle>(cycles_of(result)), options, options_.threads);
  }
  result.explanation = std::make_shared<const Explanation>(std::move(explanation));
  return result;
}

std::shared_ptr<const Code> Explainer::code_of(const sass::Program& program, const std::vector<MicroOp>& ops) {
  std::size_t hash = boost::hash_value(program.name);
  for (const sass::Instruction& instruction : program.code) {
    boost::hash_combine(hash, instruction.text);
    boost::hash_combine(hash, instruction.encoding[1]);
  }
  std::shared_ptr<const Code>& known = codes_[hash];
  if (known == nullptr) {
    auto code = std::make_shared<Code>(program, options_.source_folders);
    code->ops = ops;
    known = std::move(code);
  }
  return known;
}

}  // namespace smsim::explain
