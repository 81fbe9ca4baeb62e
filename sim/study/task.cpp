#include "sim/study/task.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "sim/capture_run.h"
#include "sim/config/load.h"
#include "sim/convert.h"
#include "sim/execution.h"
#include "sim/recording.h"
#include "sim/target.h"
#include "traces/capture/folder.h"
#include "traces/format/bytes.h"
#include "traces/launch/arguments.h"
#include "traces/launch/compiler.h"
#include "traces/launch/launch_source.h"
#include "traces/launch/linker.h"
#include "traces/support/cache.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/warnings.h"

namespace smsim::study {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kFormat = 1;

std::string hash_of_file(const fs::path& path) {
  const File file(path, "r");
  std::string hashes;
  std::string chunk;
  for (std::uint64_t at = 0; at < file.size(); at += chunk.size()) {
    chunk.resize(std::min<std::uint64_t>(file.size() - at, 16 << 20));
    file.read_at(at, chunk.data(), chunk.size());
    hashes += content_hash(chunk);
  }
  return content_hash(hashes);
}

void inspect_launch(const Job& job, Source& source) {
  const LaunchSource files(
      job.input,
      job.gpu ? std::optional(std::max(load_gpu(*job.gpu).architecture, kOldestArchitecture)) : std::nullopt);
  source.identity += hash_of_file(job.input) + content_hash(files.cubin.image());
  for (const char* kind : {"buffer", "symbol"}) {
    for (const toml::table* table : tables_of(files.file, kind)) {
      const auto data = (*table)["path"].value<std::string>();
      if (data && fs::is_regular_file(files.folder / *data)) source.identity += hash_of_file(files.folder / *data);
    }
  }
  Launch launch;
  launch.kernel = files.shape;
  Linker(files.cubin, files.kernel).link(launch);
  source.launches = choose_kernels(job, {launch.kernel.program.name});
  source.gpu = gpu_for(job, launch.kernel.program.architecture);
  try {
    // GPUs that agree in these share a trace.
    const ExecutorOptions options = executor_options(job, launch.kernel);
    source.identity += fmt::format(" {} {}", options.sm_count, options.resident_blocks);
  } catch (const InputError&) {
    source.traceable = false;  // it runs only with some settings, if at all
  }
}

// Its other files are named by their contents, in these.
void inspect_capture(const Job& job, Source& source) {
  if (job.warm) throw InputError("a capture cannot run warm, as its launches find L2 as those before left it");
  for (const capture::Record& record : capture::Folder(job.input).choose(job.choice()))
    source.launches.push_back(record.index);
  std::vector<std::string> hashes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(job.input)) {
    if (entry.path().extension() == ".json") hashes.push_back(hash_of_file(entry.path()));
  }
  std::ranges::sort(hashes);
  for (const std::string& hash : hashes) source.identity += hash;
  if (job.gpu) source.identity += describe_gpu(*job.gpu);
}

void inspect_text_trace(const Job& job, Source& source) {
  std::vector<std::string> names;
  for (const accel_sim::ListedKernel& kernel : accel_sim::list_kernels(job.input)) {
    names.push_back(kernel.name);
    source.identity += hash_of_file(kernel.path);
    for (const HostCopy& copy : kernel.copies) source.identity += fmt::format(" {} {} ", copy.address, copy.bytes);
  }
  source.launches = choose_kernels(job, names);
}

// Anything but a failure of the point goes on up.
template <class Action>
Outcome attempt(Action action) {
  Outcome outcome;
  const WarningCollector collector(outcome.warnings);
  try {
    action(outcome);
  } catch (const std::bad_alloc&) {
    outcome.error = "out of memory; try fewer threads or smaller buffers";
  } catch (const std::runtime_error& error) {
    outcome.error = error.what();
  } catch (const std::logic_error& error) {
    outcome.error = fmt::format("a bug in smsim: {}", error.what());
  }
  return outcome;
}

void keep(const Results& results, Outcome& outcome) {
  for (const Results::Entry& entry : results.kernels) {
    outcome.kernels.push_back({entry.index, entry.kernel.name, entry.kernel.metrics, entry.error});
    if (entry.check && entry.check->differing_bytes > 0)
      warn(fmt::format("launch {} wrote other bytes than it did on the GPU", entry.index));
  }
}

void replay(const Task& task, Outcome& outcome) {
  Job job = task.job;
  job.input = task.trace;
  job.kernel = job.range = std::nullopt;
  job.first = std::nullopt;
  if (!is_trace(task.job.input)) {
    // The executor would refuse some launches that timing alone does not.
    const Recording recording(job);
    for (const Recording::Entry& entry : recording.kernels()) executor_options(job, recording.open(entry)->kernel());
  }
  keep(simulate(job), outcome);
  for (Outcome::Kernel& kernel : outcome.kernels) kernel.index = task.launches.at(kernel.index);
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-.,/=+").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

void write(ByteWriter& writer, const std::vector<std::string>& texts) {
  writer.number(texts.size());
  for (const std::string& text : texts) writer.text(text);
}

std::vector<std::string> read_texts(ByteReader& reader) {
  std::vector<std::string> texts(reader.count());
  for (std::string& text : texts) text = reader.text();
  return texts;
}

ByteReader open_record(std::string_view bytes) {
  ByteReader reader(bytes, "a sweep's record");
  if (reader.number() != kFormat) throw InputError("a sweep's record comes from another version of smsim");
  return reader;
}

}  // namespace

Source inspect(const Job& job) {
  Source source{fmt::format("{}\n{}\n{}\n", job.kernel.value_or(""), job.range.value_or(""), job.first.value_or(0)),
                job.gpu.value_or(""),
                true,
                {}};
  if (is_capture(job.input)) {
    inspect_capture(job, source);
  } else if (!is_trace(job.input)) {
    inspect_launch(job, source);
  } else if (accel_sim::recognises(job.input) && !TraceFile::recognises(job.input)) {
    inspect_text_trace(job, source);
  } else {
    source.launches = choose_kernels(job, TraceFile(job.input).names());
    source.identity += hash_of_file(job.input);
    source.traceable = false;
  }
  source.identity = content_hash(source.identity);
  return source;
}

Outcome make_trace(const Task& task) {
  return attempt([&](Outcome& outcome) {
    if (is_capture(task.job.input)) {
      TraceWriter writer(task.trace);
      trace_capture(task.job, writer);
      // A warning means that the trace lacks something that a run of the capture has.
      if (!std::exchange(outcome.warnings, {}).empty()) throw InputError("its points run the capture itself");
      writer.commit();
    } else if (!is_trace(task.job.input)) {
      save_trace(task.job, task.trace);
    } else if (const Recording recording(task.job); !recording.incomplete()) {
      save_recording(recording, task.trace);
    }
  });
}

Outcome run_point(const Task& task) {
  if (std::error_code unreadable; fs::exists(task.trace, unreadable)) {
    Outcome replayed = attempt([&](Outcome& outcome) { replay(task, outcome); });
    if (replayed.error.empty()) return replayed;
  }
  return attempt([&](Outcome& outcome) { keep(simulate(task.job), outcome); });
}

std::string command_of(const Job& job) {
  std::string command = "smsim run " + shell_word(job.input);
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) command += fmt::format(" --{} {}", flag, shell_word(*value));
  };
  add("gpu", job.gpu);
  for (const std::string& setting : job.settings) add("set", setting);
  add("kernel", job.kernel);
  add("range", job.range);
  if (job.first) add("first", std::to_string(*job.first));
  if (job.cold) command += " --cold";
  if (job.warm) command += " --warm";
  return command;
}

std::string encode(const Task& task) {
  const Job& job = task.job;
  ByteWriter writer;
  writer.number(kFormat);
  writer.text(job.input.string());
  for (const auto* text : {&job.gpu, &job.kernel, &job.range})
    write(writer, *text ? std::vector{**text} : std::vector<std::string>{});
  write(writer, job.settings);
  writer.number(job.first.value_or(0));
  writer.number(std::uint64_t{job.cold});
  writer.number(std::uint64_t{job.warm});
  writer.text(task.trace.string());
  writer.number(task.launches.size());
  for (const std::size_t launch : task.launches) writer.number(launch);
  return writer.take();
}

Task decode_task(std::string_view bytes) {
  ByteReader reader = open_record(bytes);
  Task task;
  Job& job = task.job;
  job.input = reader.text();
  for (auto* text : {&job.gpu, &job.kernel, &job.range}) {
    for (const std::string& given : read_texts(reader)) *text = given;
  }
  job.settings = read_texts(reader);
  if (const std::uint32_t first = reader.word(INT32_MAX); first != 0) job.first = first;
  job.cold = reader.number(1) != 0;
  job.warm = reader.number(1) != 0;
  task.trace = reader.text();
  task.launches.resize(reader.count());
  for (std::size_t& launch : task.launches) launch = reader.number();
  return task;
}

std::string encode(const Outcome& outcome) {
  ByteWriter writer;
  writer.number(kFormat);
  writer.text(outcome.error);
  write(writer, outcome.warnings);
  writer.number(outcome.kernels.size());
  for (const Outcome::Kernel& kernel : outcome.kernels) {
    writer.number(kernel.index);
    writer.text(kernel.name);
    writer.text(kernel.error);
    writer.number(kernel.metrics.all().size());
    for (const auto& [name, value] : kernel.metrics.all()) {
      writer.text(name);
      writer.number(std::bit_cast<std::uint64_t>(value));
    }
  }
  return writer.take();
}

Outcome decode_outcome(std::string_view bytes) {
  ByteReader reader = open_record(bytes);
  Outcome outcome;
  outcome.error = reader.text();
  outcome.warnings = read_texts(reader);
  outcome.kernels.resize(reader.count());
  for (Outcome::Kernel& kernel : outcome.kernels) {
    kernel.index = reader.number();
    kernel.name = reader.text();
    kernel.error = reader.text();
    for (std::size_t left = reader.count(); left > 0; --left) {
      const std::string_view name = reader.text();
      kernel.metrics.set(name, std::bit_cast<double>(reader.number()));
    }
  }
  return outcome;
}

}  // namespace smsim::study
