# One library stands in for both libcudart and libcuda. The Toolkit gives it its declarations, and the names of the calls.
find_package(CUDAToolkit 13.0 QUIET)
pkg_check_modules(liblz4 QUIET IMPORTED_TARGET liblz4)
if(NOT CUDAToolkit_VERSION_MAJOR EQUAL 13 OR NOT TARGET CUDA::cuda_driver OR NOT liblz4_FOUND)
  message(STATUS "No CUDA Toolkit 13, or no liblz4: `smsim exec` is left without its runtime")
  return()
endif()

execute_process(COMMAND "${CMAKE_NM}" -D --defined-only "${CUDA_cudart_LIBRARY}" "${CUDA_cuda_driver_LIBRARY}"
  OUTPUT_VARIABLE exported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T (__)?cu[A-Za-z0-9_]+" calls "${exported}")
list(TRANSFORM calls REPLACE " T " "")
list(REMOVE_DUPLICATES calls)
# A call for the per-thread default stream is the plain one under another name.
set(twins ${calls})
list(FILTER twins INCLUDE REGEX "_pt(ds|sz)$")
list(TRANSFORM calls REPLACE "_pt(ds|sz)$" "")
list(REMOVE_DUPLICATES calls)
list(TRANSFORM twins REPLACE "(.+)_pt(ds|sz)$" "\\0 = \\1")
list(TRANSFORM calls REPLACE ".+" "SMSIM_CALL(\\0)")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT twins.ld CONTENT "${twins};\n")
file(CONFIGURE OUTPUT cuda_calls.inc CONTENT "${calls}\n")

# Writes `row` for each line of a header that matches `pattern`.
function(smsim_tabulate header pattern row output)
  find_file(SMSIM_${output}_HEADER ${header} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
  file(STRINGS "${SMSIM_${output}_HEADER}" rows REGEX "${pattern}")
  list(TRANSFORM rows REPLACE "${pattern}" "${row}")
  list(JOIN rows "\n" rows)
  file(CONFIGURE OUTPUT ${output}.inc CONTENT "${rows}\n")
endfunction()
set(constant "[A-Za-z0-9_]+) += +[0-9]+,? *$")
smsim_tabulate(driver_types.h "^ +(cuda(Error|Succ)${constant}" "SMSIM_ERROR(\\1)" runtime_errors)
smsim_tabulate(cuda.h "^ +(CUDA_(ERROR|SUCC)${constant}" "SMSIM_ERROR(\\1)" driver_errors)
smsim_tabulate(cudaTypedefs.h "^.*[*]PFN_(cu[A-Za-z0-9_]+)_v([0-9]+)[)].*$" "{\"\\1\", \\2}," driver_versions)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources "${CMAKE_CURRENT_SOURCE_DIR}/driver_library.cpp")
add_library(smsim_runtime SHARED ${sources})
smsim_unite(smsim_runtime)
# It declares every call with no parameters.
set_source_files_properties(api/unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The folder goes on the program's LD_LIBRARY_PATH, so it holds nothing else.
set(folder "${PROJECT_BINARY_DIR}/runtime")
set_target_properties(smsim_runtime PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13 LIBRARY_OUTPUT_DIRECTORY "${folder}")
# Its time goes to the simulator's libraries.
target_compile_options(smsim_runtime PRIVATE -O1)
# A C program may pass any number for an enumeration, and gets an error for it.
target_compile_options(smsim_runtime PRIVATE $<$<BOOL:${SMSIM_SANITIZE}>:-fno-sanitize=enum>)
target_include_directories(smsim_runtime PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(smsim_runtime SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(smsim_runtime PRIVATE smsim_sim tomlplusplus::tomlplusplus PkgConfig::liblz4 ${CMAKE_DL_LIBS}
  "${CMAKE_CURRENT_BINARY_DIR}/twins.ld")
target_link_options(smsim_runtime PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:--no-undefined LINKER:-Bsymbolic-functions LINKER:-z,nodelete)

# libcuda only brings the other in. A link would become a second copy in a wheel, with a GPU of its own.
add_library(smsim_driver SHARED driver_library.cpp)
set_target_properties(smsim_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${folder}"
  INSTALL_RPATH "$ORIGIN")
target_link_libraries(smsim_driver PRIVATE smsim_runtime)
# As a filter it puts the other ahead of the C library, whose clocks that replaces.
target_link_options(smsim_driver PRIVATE LINKER:--no-as-needed LINKER:--filter=libcudart.so.13)

add_dependencies(smsim smsim_driver)
install(TARGETS smsim_runtime smsim_driver DESTINATION "${CMAKE_INSTALL_LIBDIR}/smsim/runtime")
