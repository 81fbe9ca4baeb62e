find_package(GTest REQUIRED)
include(GoogleTest)

# One program for each folder of tests, so that work on one layer rebuilds little.
function(smsim_tests folder)
  string(REPLACE "/" "_" target "test_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  smsim_unite(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE SMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
endfunction()

smsim_tests(traces/format smsim_traces)
smsim_tests(traces/exec smsim_traces Boost::json)
smsim_tests(models/memory smsim_sim)
smsim_tests(models/async smsim_validate)
smsim_tests(models/tensor smsim_validate)
smsim_tests(sim/config smsim_sim)
smsim_tests(traces/launch smsim_traces)
smsim_tests(traces/sass smsim_traces)
smsim_tests(traces/support smsim_traces)
smsim_tests(sim/report smsim_sim)
smsim_tests(sim/pipeline smsim_sim)
smsim_tests(models/core smsim_validate)
smsim_tests(models/lsu smsim_validate)
smsim_tests(sim/gpu smsim_validate smsim_explain)
smsim_tests(validate smsim_validate Boost::json)
smsim_tests(validate/calibration smsim_validate)
smsim_tests(fuzz smsim_validate smsim_explain smsim_study)
add_library(fuzz_mutator OBJECT EXCLUDE_FROM_ALL fuzz/libfuzzer/mutator.cpp)  # in every build, for the linter
set_target_properties(fuzz_mutator PROPERTIES UNITY_BUILD OFF)
if(SMSIM_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(fuzzer fuzz/executor.cpp fuzz/readers.cpp)
  target_compile_definitions(fuzzer PRIVATE SMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(fuzzer PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(fuzzer PRIVATE -fsanitize=fuzzer -static-libsan fuzz_mutator smsim_validate smsim_explain smsim_study)
  if(TARGET smsim_runtime)
    target_sources(fuzzer PRIVATE ../sim/runtime/fat_binary.cpp)
    target_compile_definitions(fuzzer PRIVATE SMSIM_FAT_BINARIES)
    target_link_libraries(fuzzer PRIVATE smsim_cuda_headers lz4)
  endif()
endif()
smsim_tests(sim/cli smsim_traces Boost::json)
add_library(mock_cuda SHARED mocks/libcuda.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock_cuda)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mock_cuda")
file(CREATE_LINK libcuda.so.1 "${CMAKE_CURRENT_BINARY_DIR}/mock_cuda/libnvidia-ml.so.1" SYMBOLIC)
add_dependencies(test_sim_cli smsim mock_cuda)
target_compile_definitions(test_sim_cli PRIVATE
  SMSIM_PROGRAM="$<TARGET_FILE:smsim>" SMSIM_CMAKE="${CMAKE_COMMAND}" SMSIM_BINARY_DIR="${PROJECT_BINARY_DIR}")

# The reference kernels' outputs, and the mean and worst cycle errors in percent that each set may reach.
find_package(Python3 3.11 REQUIRED)
set(validate "${PROJECT_SOURCE_DIR}/validate")
set(folders probes apps tensor waits textures)
set(limits 1 3.5 4 17 8.5)
set(worsts 13 12 12 48 20)
foreach(folder limit worst IN ZIP_LISTS folders limits worsts)
  add_test(NAME score.${folder} COMMAND smsim validate ${folder} --threads 1 --max-mean ${limit} --max-worst ${worst})
endforeach()
add_test(NAME score.recursion COMMAND smsim validate held_out --only nqueens --threads 1 --max-worst 12)
add_test(NAME outputs.blackwell COMMAND smsim validate blackwell --gpu b200 --threads 1)

# The views. Their pages need a browser.
find_program(SMSIM_CHROMIUM NAMES chromium-headless-shell chromium)
foreach(view explain loop timeline page)
  add_test(NAME views.${view} COMMAND Python3::Interpreter -B -m unittest ${view}_test
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/sim/explain")
  set_tests_properties(views.${view} PROPERTIES ENVIRONMENT "SMSIM=$<TARGET_FILE:smsim>;CHROMIUM=${SMSIM_CHROMIUM}")
endforeach()
if(NOT SMSIM_CHROMIUM)
  set_tests_properties(views.page PROPERTIES DISABLED ON)
endif()
add_test(NAME views.savings COMMAND Python3::Interpreter -B "${validate}/advice/fix_savings.py" $<TARGET_FILE:smsim>
  --only fragments ramp_fill table_walk oscillators ring logistic walkers mixer reuse_sgemm)
add_test(NAME views.trips COMMAND Python3::Interpreter -B "${validate}/advice/loop_cycles.py" compare $<TARGET_FILE:smsim>
  --only pipe_shfl_rate_w16 pipe_popc_latency_w1 bank_two_even_w4 reuse_sgemm_stripped_w8 yield_stall3_w8 mma_f16_rate_w8)

add_test(NAME docs.opcodes COMMAND Python3::Interpreter -B "${validate}/opcodes/opcode_page.py" $<TARGET_FILE:decode> --check)

# A part of the check of other architectures' code, which docs/conformance.md describes.
find_program(SMSIM_NVCC nvcc)
execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import numpy" RESULT_VARIABLE lacks_numpy ERROR_QUIET)
function(smsim_architecture architecture)
  add_test(NAME conformance.sm_${architecture} COMMAND Python3::Interpreter -B "${validate}/conformance/architectures.py"
    $<TARGET_FILE:execute> --jobs 1 --architectures ${architecture} --only ${ARGN})
  set_tests_properties(conformance.sm_${architecture} PROPERTIES ENVIRONMENT "PYTHONPATH=${validate}")
  if(NOT SMSIM_NVCC OR lacks_numpy)
    set_tests_properties(conformance.sm_${architecture} PROPERTIES DISABLED ON)
  endif()
endfunction()
smsim_architecture(75 half conversion access matrices control)
smsim_architecture(80 access atomic matrices lu_tile)
smsim_architecture(89 matrices)
smsim_architecture(100a float warp)
smsim_architecture(120a scalar scalar_uniform integer conversion_uniform access matrices microscaling)

if(SMSIM_NVCC)
  add_test(NAME microbench.textures COMMAND Python3::Interpreter -B "${validate}/microbench/textures/texture_bench.py"
    compare $<TARGET_FILE:smsim>)
endif()

# `smsim capture`, on a mock of the driver and of CUPTI.
if(TARGET smsim_capture)
  add_library(traced_cuda SHARED mocks/traced_cuda.cpp)
  set_target_properties(traced_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY traced_cuda)
  target_compile_definitions(traced_cuda PRIVATE SMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(traced_cuda PUBLIC smsim_cuda_headers ${CMAKE_DL_LIBS})
  add_executable(capture_client mocks/capture_client.cpp)
  target_link_libraries(capture_client PRIVATE traced_cuda Threads::Threads)
  add_dependencies(test_sim_cli smsim_capture capture_client)
endif()

if(TARGET smsim_runtime AND SMSIM_NVCC)
  add_test(NAME exec COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/sim/runtime/exec_test.py"
    $<TARGET_FILE:smsim> "${SMSIM_NVCC}" "${CUDA_cudart_LIBRARY}")
  # One case loads the runtime into Python itself, and one crashes on purpose.
  set_tests_properties(exec PROPERTIES ENVIRONMENT ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0:handle_segv=0)
endif()

execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import importlib.util as u; assert all(map(u.find_spec, ['pandas', 'distributed', 'tomli_w']))"
  RESULT_VARIABLE lacks_packages ERROR_QUIET)
foreach(part package sample sweep parameters promises limits failures docs)
  add_test(NAME python.${part} COMMAND Python3::Interpreter -B -m unittest ${part}_test WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/python")
  set_tests_properties(python.${part} PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;SANITIZED=${SMSIM_SANITIZE}"
    DISABLED ${lacks_packages})
endforeach()
