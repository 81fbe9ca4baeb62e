#include "sim/study/delegation.h"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <istream>
#include <ostream>

#include "traces/support/cache.h"
#include "traces/support/error.h"
#include "traces/support/limits.h"

namespace smsim::study {
namespace {

std::string read_hex(std::istream& words) {
  std::string word;
  words >> word;
  try {
    return boost::algorithm::unhex(word);
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError("a sweep's record is damaged");
  }
}

}  // namespace

void delegate(Sweep& sweep, std::istream& replies, std::ostream& orders, const Progress& progress) {
  const auto spelled = [&](const Task& task) {
    return boost::algorithm::hex(program_hash() + '\n' + limits_as_set() + '\n' + encode(task));
  };
  sweep.remove_stale_files();
  for (const Task& task : sweep.traces()) orders << "trace " << spelled(task) << '\n';
  for (const Sweep::Point& point : sweep.points())
    orders << "point " << (point.trace ? std::to_string(*point.trace) : "-1") << ' ' << spelled(point.task) << '\n';
  orders << std::endl;
  const std::size_t points = sweep.points().size();
  std::size_t done = 0;
  std::string kind;
  for (std::size_t number = 0; replies >> kind && kind != "end" && replies >> number;) {
    const std::string bytes = read_hex(replies);
    if (kind == "trace") {
      sweep.record_trace(number, decode_outcome(bytes));
    } else {
      sweep.record(number, kind == "point" ? decode_outcome(bytes) : Outcome{{}, bytes, {}});
      ++done;
      progress(fmt::format("{} of {} points", done, points), static_cast<double>(done) / static_cast<double>(points));
    }
  }
  if (kind != "end") throw InputError("the sweep was interrupted; the same command goes on with it");
}

std::string perform_order(std::istream& order) {
  std::string kind;
  long trace = 0;
  if (order >> kind; kind == "point") order >> trace;
  const std::string bytes = read_hex(order);
  if (!bytes.starts_with(program_hash() + '\n'))
    throw InputError("this worker has another build of smsim than the sweep; install one wheel on all machines");
  const std::string_view rest = std::string_view(bytes).substr(program_hash().size() + 1);
  set_limits(rest.substr(0, rest.find('\n')));
  const Task task = decode_task(rest.substr(rest.find('\n') + 1));
  return boost::algorithm::hex(encode(kind == "point" ? run_point(task) : make_trace(task)));
}

}  // namespace smsim::study
