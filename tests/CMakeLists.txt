find_package(GTest REQUIRED)
include(GoogleTest)

# One program for each folder of tests, so that work on one layer rebuilds little.
function(smsim_tests folder)
  string(REPLACE "/" "_" target "test_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE -O1)
  target_compile_definitions(${target} PRIVATE SMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
endfunction()

smsim_tests(traces/format smsim_traces)
smsim_tests(models/memory smsim_sim)
smsim_tests(sim/config smsim_sim)
