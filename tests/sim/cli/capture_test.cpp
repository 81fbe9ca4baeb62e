// A capture that an H100 made of tests/kernels/program.cu, and `smsim capture` on a mock of the driver and of CUPTI.
#include <random>

#include "sim/cli/saxpy.h"
#include "traces/capture/folder.h"

namespace smsim {
namespace {

namespace fs = std::filesystem;
using capture::Folder;
using capture::Record;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Optional;
using ::testing::Pair;

class Replay : public Cli {
 protected:
  Replay() { fs::copy(SMSIM_SOURCE_DIR "/tests/kernels/program.capture", path_, fs::copy_options::recursive); }

  json::value run(Words flags, int status = 0) const {
    flags.insert(flags.begin(), {"run", path_, "--json", "-"});
    const Outcome outcome = smsim(flags);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return json::parse(outcome.out);
  }
  std::vector<int> indices(const Words& flags) const {
    std::vector<int> found;
    const json::value report = run(flags);
    for (const json::value& kernel : report.at("kernels").as_array())
      found.push_back(kernel.at("index").to_number<int>());
    return found;
  }
  template <class Change>
  void edit(std::size_t index, Change change) const {
    Folder folder(path_);
    Record launch = folder.launches().at(index);
    change(folder, launch);
    folder.add(launch);
  }

  const fs::path path_ = scratch_.path() / "a capture";
};

TEST_F(Replay, EveryKernelWritesWhatTheGpuDid) {
  const Outcome outcome = smsim({"run", path_, "--json", "all.json", "--csv", "all.csv"});
  const json::value report = json::parse(contents("all.json"));
  EXPECT_EQ(report.at("captured_on"), "NVIDIA H100 80GB HBM3");
  const json::array& kernels = report.at("kernels").as_array();
  ASSERT_EQ(kernels.size(), Folder(path_).manifest().launches);
  std::int64_t in_graphs = 0;
  for (const json::value& kernel : kernels) {
    EXPECT_EQ(kernel.at("check"), "exact") << kernel.at("index");
    EXPECT_GT(kernel.at("changed_bytes").as_int64(), 0) << kernel.at("index");
    if (kernel.at("ranges").at(0) == "graphs")
      in_graphs += kernel.at_pointer("/metrics/sm__cycles_active.max").as_int64();
  }
  const json::array& ranges = report.at_pointer("/totals/by_range").as_array();
  const auto graphs =
      std::ranges::find_if(ranges, [](const json::value& range) { return range.at("name") == "graphs"; });
  EXPECT_EQ(graphs->at("sm__cycles_active.max"), in_graphs);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("\n +9 +[0-9,]+ +[0-9.]+ us +2 +128  exact +neighbours\n"),
                                 ContainsRegex("\n +2 .*%  tile\n"), ContainsRegex("\n +1 .*%  attributes/helper\n"),
                                 HasSubstr("22 of 22 wrote the GPU's bytes")));
  EXPECT_THAT(contents("all.csv"), AllOf(StartsWith("launch,kernel,gpu,range,check,error,"),
                                         HasSubstr("\n12,_Z3addPKiPii,h100,attributes/helper,exact,,")));
  EXPECT_EQ(outcome.err, "");
  const char* const from_host = "/metrics/lts__t_sectors_aperture_sysmem_op_read.sum";
  EXPECT_EQ(kernels[2].at_pointer(from_host), 0);
  EXPECT_GT(kernels[4].at_pointer(from_host).as_int64(), 0);
}

// Half of 228 KiB, rounded up to a size that an H100 has.
TEST_F(Replay, APreferredCarveOutHoldsInALaunchFileAndInATrace) {
  smsim({"convert", path_, "--kernel", "10", "--to", "launch", "-o", "k.toml"});
  smsim({"trace", "k.toml", "-o", "k.smt"});
  for (const json::value& report :
       {run({"--kernel", "10"}), json::value(result({"k.toml"})), json::value(result({"k.smt"}))})
    EXPECT_EQ(report.at_pointer("/kernels/0/metrics/launch__shared_mem_config_size"), 132 << 10);
}

TEST_F(Replay, ManagedMemoryCrossesTheLinkOnlyWhereItIsOnTheHost) {
  const auto sectors = [&](const std::string& index) {
    return run({"--kernel", index})
        .at_pointer("/kernels/0/metrics/lts__t_sectors_aperture_sysmem_op_read.sum")
        .as_int64();
  };
  EXPECT_GT(sectors("6"), 0);
  const Record first = Folder(path_).launches().at(6);
  std::vector<capture::Region> left = Folder(path_).regions(first);
  for (capture::Region& region : left) {
    for (const auto& [chunk, hash] : std::exchange(region.written, {})) region.before[chunk] = hash;
  }
  // The same again, on what it left. The first counts though it is not chosen.
  edit(7, [&](Folder& folder, Record& launch) {
    (launch = first).index = 7;
    launch.memory = folder.store(left);
  });
  EXPECT_EQ(sectors("7"), 0);
  edit(6, [](Folder&, Record& launch) { launch.prefetched = {{0, INT64_MAX}}; });
  EXPECT_EQ(sectors("6"), 0);
}

TEST_F(Replay, ASweepWarnsAsARunDoesEvenOfPointsThatItReuses) {
  edit(11, [](Folder& folder, Record& launch) {
    std::vector<capture::Region> regions = folder.regions(launch);
    for (capture::Region& region : regions) {
      if (region.place == capture::Place::kDevice) region.place = capture::Place::kCompressible;
    }
    launch.memory = folder.store(regions);
  });
  edit(12, [](Folder&, Record& launch) { ++launch.parameters[16]; });
  for (const auto& [index, warning] :
       {std::pair(11, "compressible memory is not modelled"), {12, "wrote other bytes"}}) {
    scratch_.write("study.toml", fmt::format("inputs = 'a capture'\nkernel = {}", index));
    for (int turn = 0; turn < 2; ++turn)
      EXPECT_THAT(smsim({"sweep", "study.toml", "-o", "out"}).err, HasSubstr(warning));
  }
}

TEST_F(Replay, LaunchesAreChosenByIndexNameRangeAndCount) {
  EXPECT_THAT(indices({"--kernel", "8-10"}), ElementsAre(8, 9, 10));
  EXPECT_THAT(indices({"--kernel", "t?le("}), ElementsAre(13, 14));
  EXPECT_THAT(indices({"--kernel", "add(int const*,int*,int)", "--range", "helper"}), ElementsAre(12));
  EXPECT_THAT(indices({"--range", "attr*/help"}), ElementsAre(12));
  EXPECT_THAT(indices({"--range", "module", "--first", "1"}), ElementsAre(0, 2));
  EXPECT_THAT(smsim({"run", path_, "--range", "nowhere"}).err,
              AllOf(HasSubstr("--range nowhere matches none"), HasSubstr("0 variables(int*), in module")));
  EXPECT_THAT(smsim({"run", sample_, "--first", "1"}).err, HasSubstr("choose among the launches of a capture"));
  EXPECT_THAT(smsim({"run", path_, "--kernel", "2"}).out, HasSubstr("Output        the same as the GPU's"));
}

TEST_F(Replay, L2StaysWarmUnlessItIsEmptied) {
  const auto second = [&](const Words& flags) {
    return run(flags).at_pointer("/kernels/1/metrics/sm__cycles_active.max").as_int64();
  };
  const std::int64_t alone = cycles(run({"--kernel", "1"}));
  EXPECT_EQ(second({"--kernel", "0-1", "--cold"}), alone);
  EXPECT_LT(second({"--kernel", "0-1"}), alone);
}

TEST_F(Replay, TheCheckFindsAWrongByteAndAStrayWrite) {
  edit(11, [](Folder&, Record& launch) { ++launch.parameters[16]; });  // the amount
  edit(12, [](Folder&, Record& launch) {
    std::swap_ranges(&launch.parameters[0], &launch.parameters[8], &launch.parameters[8]);
  });
  const json::value report = run({"--kernel", "11-12"});
  EXPECT_EQ(report.at_pointer("/kernels/0/check"), "differs");
  EXPECT_NEAR(report.at_pointer("/kernels/0/differing_bytes").as_int64(), 256, 8);
  EXPECT_GT(report.at_pointer("/kernels/1/differing_bytes").as_int64(),
            report.at_pointer("/kernels/1/changed_bytes").as_int64());
  EXPECT_THAT(smsim({"run", path_, "--kernel", "11"}).out, ContainsRegex("other values .* from byte 0 of device_"));
}

TEST_F(Replay, AKernelThatFailsKeepsItsRowAndTheNextOneRuns) {
  edit(2, [](Folder&, Record& launch) { launch.parameters.assign(8, '\0'); });
  edit(1, [](Folder&, Record& launch) { launch.memory.assign(32, '0'); });
  const json::value report = run({"--kernel", "1-3"}, 2);
  EXPECT_THAT(report.at_pointer("/kernels/0/error").as_string().c_str(), HasSubstr("0000.zst"));
  EXPECT_THAT(report.at_pointer("/kernels/1/error").as_string().c_str(), HasSubstr("out-of-bounds read"));
  EXPECT_EQ(report.at_pointer("/kernels/2/check"), "exact");
  EXPECT_EQ(report.at_pointer("/totals/all/failed"), 2);
  EXPECT_THAT(smsim({"run", path_, "--kernel", "1-3"}).out, HasSubstr("in all (without 2 that failed)"));
  run({"--kernel", "2-3"}, 1);
}

TEST_F(Replay, OnlyTheMemoryInReachIsLoaded) {
  edit(11, [](Folder& folder, Record& launch) {
    std::vector<capture::Region> regions = folder.regions(launch);
    regions.insert(regions.begin(), {capture::Place::kDevice, 1 << 24, 8, "", {std::string(32, '0')}});
    launch.memory = folder.store(regions);
  });
  EXPECT_EQ(run({"--kernel", "11"}).at_pointer("/kernels/0/check"), "exact");
}

// The kernel runs on from one allocation into the next, to which nothing points.
TEST_F(Replay, AKernelThatReachesFurtherGetsAllOfMemory) {
  Folder folder = Folder::create(scratch_.path() / "far", {});
  const std::string zeros = folder.store(std::string(capture::kChunkBytes, '\0'));
  const std::uint64_t x = 1 << 30;
  const std::array<std::uint64_t, 3> parameters{6 << 16, x, x};  // n, a = 0, x and y
  std::vector<capture::Region> regions{
      {capture::Place::kDevice, x, 5 * capture::kChunkBytes, "", {5, zeros}},
      {capture::Place::kDevice, x + 5 * capture::kChunkBytes, capture::kChunkBytes, "", {zeros}}};
  Record launch;
  launch.kernel = "saxpy";
  launch.grid.x = 6 << 6;
  launch.block.x = 1024;
  launch.parameters = bytes_of(parameters);
  launch.cubin = folder.store(read_file(SMSIM_SOURCE_DIR "/traces/samples/saxpy.cubin"));
  launch.memory = folder.store(regions);
  folder.add(launch);
  folder.finish(1);
  EXPECT_EQ(result({folder.path()}).at("kernels").at(0).at("check"), "exact");
}

TEST_F(Replay, ADamagedFolderIsRefusedByName) {
  const fs::path record = path_ / "launches/000002.json";
  const std::string whole = read_file(record);
  const auto refusal = [&](const std::string& from, const std::string& to) {
    write_file(record, std::string(whole).replace(whole.find(from), from.size(), to));
    const Outcome outcome = smsim({"run", path_, "--kernel", "2"});
    EXPECT_EQ(outcome.status, 2) << to;
    return outcome.err;
  };
  EXPECT_THAT(refusal("\"format\":1", "\"format\":2"), HasSubstr("000002.json has format 2"));
  EXPECT_THAT(refusal("}\n", ""), HasSubstr("000002.json is damaged"));
  EXPECT_THAT(refusal("\"grid\":[1", "\"grid\":[0"), HasSubstr("`grid` has a value that it cannot have"));
  EXPECT_THAT(refusal("\"block\":[256", "\"block\":[2560"), HasSubstr("no GPU takes a launch of that shape"));
  EXPECT_THAT(refusal("\"cubin\":\"", "\"cubin\":\"../"), HasSubstr("is no hash"));
  EXPECT_THAT(refusal("\"index\":2", "\"index\":3"), HasSubstr("has launch 3 twice"));
  write_file(record, "\xef\xbb\xbf" + whole);
  const std::string cubin = Folder(path_).launches()[2].cubin;
  const fs::path blob = path_ / "blobs" / cubin.substr(0, 1) / (cubin + ".zst");
  fs::resize_file(blob, fs::file_size(blob) - 1);
  EXPECT_THAT(smsim({"run", path_, "--kernel", "2"}).err, HasSubstr(cubin + ".zst is damaged"));
}

TEST_F(Replay, MemoryOfAnySizeComesBackAndIsStoredOnce) {
  Folder folder = Folder::create(scratch_.path() / "new", {{"a\xff b"}, {}, {}});
  std::mt19937 random(1);
  for (const std::uint64_t size : {std::uint64_t{1}, capture::kChunkBytes, 3 * capture::kChunkBytes + 5}) {
    std::string bytes(size, 'x');
    bytes.back() = static_cast<char>(random());
    capture::Region region{capture::Place::kHost, std::uint64_t{random()} << 16, size};
    for (std::size_t at = 0; at < size; at += capture::kChunkBytes)
      region.before.push_back(folder.store(bytes.substr(at, capture::kChunkBytes)));
    Record launch;
    launch.memory = folder.store(std::vector{region});
    std::vector<std::byte> loaded(size);
    folder.fill(folder.regions(launch).at(0), loaded);
    EXPECT_EQ(bytes_of(loaded), bytes);
  }
  const fs::recursive_directory_iterator files(folder.path() / "blobs");
  EXPECT_EQ(std::count_if(begin(files), end(files), [](const auto& file) { return file.is_regular_file(); }), 4 + 3);
}

// Variables with pointers in them, pointers in memory, and a tensor map in each place.
TEST_F(Replay, ALaunchFileDoesWhatItsLaunchDid) {
  for (const std::string index : {"1", "2", "9", "13", "14"}) {
    ASSERT_EQ(smsim({"convert", path_, "--kernel", index, "--to", "launch", "-o", "k.toml"}).err, "");
    const char* const executed = "/kernels/0/metrics/smsp__thread_inst_executed.sum";
    EXPECT_EQ(json::value(result({"k.toml", "--dump-buffers", "file" + index})).at_pointer(executed),
              run({"--kernel", index, "--dump-buffers", "capture" + index}).at_pointer(executed));
    for (const fs::path& buffer : fs::directory_iterator(scratch_.path() / ("file" + index))) {
      if (!buffer.filename().string().starts_with("device_")) continue;
      EXPECT_EQ(read_file(buffer), read_file(scratch_.path() / ("capture" + index) / buffer.filename())) << index;
    }
  }
  EXPECT_THAT(contents("k.toml"), Not(HasSubstr("host_")));
  scratch_.write("data/" + Folder(path_).launches()[1].cubin + ".cubin", "patched");
  EXPECT_THAT(smsim({"convert", path_, "--kernel", "1", "--to", "launch", "-o", "k.toml"}).err,
              HasSubstr("was edited"));
  EXPECT_THAT(smsim({"run", path_, "--json", path_ / "capture.json"}).err, HasSubstr("would overwrite"));
  EXPECT_THAT(smsim({"convert", path_, "--to", "launch", "-o", "k.toml"}).err, HasSubstr("holds one launch"));
  EXPECT_THAT(smsim({"convert", path_, "--to", "launch", "--kernel", "tile", "-o", "two"}).out,
              HasSubstr("two/a capture_0014_tile.toml"));
}

TEST_F(Replay, ATraceOfACaptureTakesTheSameCycles) {
  ASSERT_EQ(smsim({"convert", path_, "--range", "module", "--to", "smt", "-o", "module.smt"}).err, "");
  EXPECT_EQ(result({"module.smt"}).at("kernels").at(2).at("metrics"),
            run({"--range", "module"}).at_pointer("/kernels/2/metrics"));
}

TEST_F(Saxpy, BuffersAtGivenAddressesMustNotOverlap) {
  const std::string plain = read_file(saxpy("a", 1));
  const auto with = [&](const char* x, const char* y) {
    std::string text = plain;
    text.insert(text.find("name = \"y\""), fmt::format("address = {}, ", y));
    text.insert(text.find("name = \"x\""), fmt::format("address = {}, ", x));
    return smsim({"run", scratch_.write("a.toml", text)}).err;
  };
  EXPECT_EQ(with("0x10080", "0x10000"), "");
  EXPECT_THAT(with("0x10000", "0x1007c"), HasSubstr("a.toml:7: `y` overlaps `x`"));
  EXPECT_THAT(with("0x10000", "0x7d0000000000"), HasSubstr("smsim keeps for itself"));
}

class Capture : public Cli {
 protected:
  void SetUp() override {
    if (!fs::exists(client_)) GTEST_SKIP() << "the CUDA Toolkit is not installed";
  }

  Outcome capture(Words flags, const Words& actions) const {
    fs::remove_all(scratch_.path() / "out");
    flags.insert(flags.begin(), {"capture", "-o", "out"});
    flags.insert(flags.end(), {"--", client_});
    flags.insert(flags.end(), actions.begin(), actions.end());
    return smsim(flags);
  }
  std::vector<Record> launches() const { return Folder(scratch_.path() / "out").launches(); }
  std::vector<std::uint64_t> indices() const {
    std::vector<std::uint64_t> found;
    for (const Record& launch : launches()) found.push_back(launch.index);
    return found;
  }

  const std::string client_ = SMSIM_BINARY_DIR "/tests/capture_client";
  const testing::Variable driver_{"LD_LIBRARY_PATH", SMSIM_BINARY_DIR "/tests/traced_cuda"};
  const testing::Variable cupti_{"SMSIM_CUPTI", SMSIM_BINARY_DIR "/tests/traced_cuda/libcuda.so.1"};
  const testing::Variable leaks_{"ASAN_OPTIONS", "detect_leaks=0"};  // the mock frees no graph
};

TEST_F(Capture, TheProgramsResultsStayAndEveryLaunchReplays) {
  Words actions{"push step", "launch", "refused", "packed", "helper", "pop", "graph", "fail"};
  const Outcome outcome = capture({}, actions);
  actions.insert(actions.begin(), client_);
  EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(7, spawn(actions).out));
  EXPECT_THAT(outcome.err, HasSubstr("captured 5 of 5 launches"));
  const std::vector<Record> all = launches();
  ASSERT_THAT(indices(), ElementsAre(0, 2, 3, 4, 5));
  EXPECT_EQ(std::tuple(all[1].programmatic, all[1].stream, all[1].block.x), std::tuple(true, 2, 128));
  EXPECT_THAT(all[2].ranges, ElementsAre("step", "hélper"));
  EXPECT_EQ(std::tuple(all[4].in_graph, all[4].grid.x, all[4].ranges.size()), std::tuple(true, 3, 0));
  EXPECT_EQ(Folder(scratch_.path() / "out").regions(all[0]).size(), 2);  // the third was freed
  EXPECT_THAT(smsim({"run", "out"}).out, HasSubstr("5 of 5 wrote the GPU's bytes"));
}

TEST_F(Capture, KernelsOverlapWhereTheirOrderAllows) {
  const auto overlap = [&](const Words& actions, const Words& flags = {}) {
    capture(flags, actions);
    const json::value report = result({"out"});
    const json::array& kernels = report.at("kernels").as_array();
    return kernels.back().at("start_ns").as_int64() < kernels.front().at("end_ns").as_int64();
  };
  EXPECT_TRUE(overlap({"launch", "apart"}));
  EXPECT_THAT(smsim({"run", "out"}).out, HasSubstr("with kernels overlapping"));
  EXPECT_TRUE(overlap({"record", "launch", "wait", "apart"}));
  EXPECT_FALSE(overlap({"launch", "record", "wait", "apart"}));
  EXPECT_FALSE(overlap({"launch", "blocking"}));
  EXPECT_FALSE(overlap({"blocking", "launch"}));
  EXPECT_FALSE(overlap({"apart", "sync", "launch"}));
  EXPECT_FALSE(overlap({"graph"}));
  EXPECT_TRUE(overlap({"forked graph"}));
  capture({}, {"forked graph", "blocking"});
  EXPECT_EQ(launches()[2].after, (capture::LatestLaunches{{launches()[0].stream, 0}, {launches()[1].stream, 1}}));
  // The launch between them is left out, and still orders them.
  EXPECT_FALSE(
      overlap({"push in", "blocking", "pop", "launch", "record", "wait", "push in", "apart"}, {"--range", "in"}));
}

TEST_F(Capture, ALaunchHasItsStreamsPriorityItsCachePreferenceAndItsPrefetches) {
  capture({}, {"prefetch", "launch", "prefer l1", "apart"});
  const std::vector<Record> all = launches();
  EXPECT_EQ(std::tuple(all[0].priority, all[0].carve_out, all[0].prefetched.size()),
            std::tuple(0, std::optional<int>(), 1));
  EXPECT_EQ(std::tuple(all[1].priority, all[1].carve_out, all[1].prefetched.size()), std::tuple(-2, 0, 0));
}

TEST_F(Capture, OnlyACopyThatTouchesTheHostMakesItWait) {
  capture({}, {"launch", "copy", "unified copy", "fill", "apart", "unified download", "apart", "launch", "upload",
               "apart"});
  const std::vector<Record> all = launches();
  EXPECT_THAT(all[1].after, Optional(IsEmpty()));
  EXPECT_THAT(all[2].after, Optional(Contains(Pair(all[0].stream, 0))));
  EXPECT_THAT(all[4].after, Optional(Contains(Pair(all[0].stream, 3))));
}

TEST_F(Capture, AFillOnTheLegacyStreamAndAKernelsOwnEventOrderOtherStreams) {
  for (const Words& actions : {Words{"blocking", "fill", "new stream", "blocking"}, {"triggering", "wait", "apart"}}) {
    capture({}, actions);
    EXPECT_EQ(launches().at(1).after, (capture::LatestLaunches{{launches()[0].stream, 0}})) << actions[0];
  }
}

// The mock's nodes have -1, the graphs' stream 0, and the last launch's stream -2.
TEST_F(Capture, ANodesPriorityCountsOnlyWhereItsGraphAsksAndALaunchsAlways) {
  capture({}, {"graph", "ranked graph", "plain priority"});
  const std::vector<Record> all = launches();
  EXPECT_EQ(std::tuple(all.at(0).priority, all.at(2).priority, all.at(4).priority), std::tuple(0, -1, 0));
}

TEST_F(Capture, ALaunchHasItsFunctionsClusterABatchOfPrefetchesAndAnotherModulesVariable) {
  capture({}, {"cluster", "prefetch batch", "variable", "launch"});
  EXPECT_EQ(launches().at(0).cluster, (Dim3{2, 1, 1}));
  EXPECT_THAT(launches()[0].prefetched, ElementsAre(Pair(0x2000, 32), Pair(0x3000, 48)));
  EXPECT_EQ(Folder(scratch_.path() / "out").regions(launches()[0]).size(), 3);
}

TEST_F(Capture, OtherMemoryStandsInForAGraphsOwn) {
  EXPECT_EQ(capture({}, {"allocating graph"}).out, spawn({client_, "allocating graph"}).out);
  EXPECT_THAT(smsim({"run", "out"}).out, HasSubstr("2 of 2 wrote the GPU's bytes"));
}

TEST_F(Capture, OnlyTheChosenAreWritten) {
  const Words actions{"launch", "push a", "launch", "packed", "graph", "pop", "packed"};
  const std::string printed = capture({"--first", "1"}, actions).out;
  EXPECT_THAT(indices(), ElementsAre(0, 2, 4));
  EXPECT_EQ(capture({"--range", "a", "--kernel", "2-9"}, actions).out, printed);
  EXPECT_THAT(indices(), ElementsAre(2, 3, 4));
  const Outcome none = capture({"--kernel", "gemm"}, actions);
  EXPECT_EQ(std::tuple(none.status, none.out), std::tuple(2, printed));
  EXPECT_THAT(none.err, HasSubstr("captured 0 of 6 launches"));
  EXPECT_TRUE(fs::is_empty(scratch_.path() / "out"));
}

TEST_F(Capture, ChildProcessesShareTheNumbering) {
  const Outcome outcome =
      smsim({"capture", "-o", "out", "--", "sh", "-c", "cd /; \"$0\" launch; \"$0\" launch", client_});
  ASSERT_THAT(indices(), ElementsAre(0, 1)) << outcome.err;
  EXPECT_NE(launches()[0].process, launches()[1].process);
}

TEST_F(Capture, ALaunchThatCannotBeCapturedSaysWhy) {
  EXPECT_THAT(capture({}, {"host graph", "beside graph"}).err, HasSubstr("2 launches could not be captured"));
  EXPECT_THAT(smsim({"run", "out"}).out,
              AllOf(HasSubstr("Launch 1 failed: it was not captured: it follows a host function in its graph"),
                    HasSubstr("Launch 2 failed: it was not captured: another stream was being captured")));
}

TEST_F(Capture, AFaultOnTheGpuIsDiagnosedInTheReplay) {
  capture({}, {"null", "launch"});
  const Outcome outcome = smsim({"run", "out"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("launch 0 failed on the GPU: an illegal memory access"));
  EXPECT_THAT(outcome.out, HasSubstr("out-of-bounds read of 4 bytes at global address 0x0"));
}

TEST_F(Capture, AProgramThatIsKilledLeavesItsFinishedLaunches) {
  EXPECT_EQ(capture({}, {"launch", "die", "launch"}).status, 128 + SIGKILL);
  scratch_.write("out/launches/000001.json.1234.tmp", "{\"format\":1,");
  const Outcome outcome = smsim({"run", "out"});
  EXPECT_THAT(outcome.err, HasSubstr("was cut short"));
  EXPECT_THAT(outcome.out, HasSubstr("the same as the GPU's"));
}

TEST_F(Capture, ASignalToSmsimGoesToTheProgram) {
  const Outcome outcome =
      smsim({"capture", "-o", "out", "--", "sh", "-c", "\"$0\" launch; kill -TERM $PPID; exec sleep 60", client_});
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_THAT(outcome.err, HasSubstr("captured 1 of 1 launch in out"));
}

TEST_F(Capture, AFullDiskStopsTheCaptureAndNotTheProgram) {
  const Outcome outcome =
      smsim({"capture", "-o", "out", "--", "sh", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" graph launch", client_});
  EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, spawn({client_, "graph", "launch"}).out));
  EXPECT_THAT(outcome.err, HasSubstr("Make room, or capture less"));
}

TEST_F(Capture, WhatIsMissingIsNamed) {
  const auto refusal = [&](const Words& words) {
    const Outcome outcome = smsim(words);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal({"capture", "-o", "out"}), HasSubstr("name the program"));
  EXPECT_THAT(refusal({"capture", "-o", "out", "--", "./absent"}), HasSubstr("cannot run ./absent"));
  EXPECT_THAT(refusal({"capture", "-o", "out", "--", "true", "--help"}), HasSubstr("never started CUDA"));
  EXPECT_THAT(refusal({"capture", "-o", ".", "--", client_}), HasSubstr("is not empty"));
  const testing::Variable absent("SMSIM_CUPTI", "/nowhere/libcupti.so");
  EXPECT_THAT(refusal({"capture", "-o", "out", "--", client_, "launch"}), HasSubstr("set SMSIM_CUPTI"));
}

TEST_F(Capture, MeasureRunsItsLaunchesAtTheirAddresses) {
  capture({}, {"launch", "launch", "packed"});
  const testing::Variable driver("LD_LIBRARY_PATH", SMSIM_BINARY_DIR "/tests/mock_cuda");
  const testing::Variable profiler("SMSIM_NCU", SMSIM_SOURCE_DIR "/tests/mocks/ncu.sh");
  const Outcome outcome = smsim({"measure", "out", "--first", "1", "--cycles-only", "--runs", "3", "-o", "-"});
  ASSERT_THAT(outcome.err, IsEmpty());
  const json::value measured = json::parse(outcome.out).at("launches");
  EXPECT_EQ(measured.as_object().size(), 2);
  EXPECT_EQ(measured.at_pointer("/out_0002_saxpy/metrics/sm__cycles_active.max"), 4005);
  EXPECT_EQ(measured.at_pointer("/out_0002_saxpy/outputs/device_600000400000/repeatable"), true);

  const testing::Variable crowded("MOCK_CROWDED", "1");
  const Outcome again = smsim({"measure", "out", "--runs", "1"});
  EXPECT_EQ(std::tuple(again.status, again.err), std::tuple(0, ""));
  EXPECT_THAT(again.out, ContainsRegex("out_0002_saxpy +4001 +400 +4001"));
}

}  // namespace
}  // namespace smsim
