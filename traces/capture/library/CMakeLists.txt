# This library is loaded into other people's processes. So it exports two functions, needs only the C library, and holds
# its own copy of all else.
find_package(CUDAToolkit 12.4 QUIET)
find_path(SMSIM_CUPTI_INCLUDE cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
find_library(SMSIM_STATIC_ZSTD libzstd.a HINTS ${libzstd_LIBRARY_DIRS})
if(NOT CUDAToolkit_FOUND OR NOT SMSIM_CUPTI_INCLUDE OR NOT SMSIM_STATIC_ZSTD)
  message(STATUS "No CUDA Toolkit 12.4 or later with CUPTI, or no libzstd.a: `smsim capture` is left without its library")
  return()
endif()

add_library(smsim_cuda_headers INTERFACE)
target_include_directories(smsim_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} "${SMSIM_CUPTI_INCLUDE}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(shared capture/choice capture/folder capture/record capture/record_json capture/tally
               support/cache support/compression support/files support/inputs support/limits support/text)
  list(APPEND sources "${PROJECT_SOURCE_DIR}/traces/${shared}.cpp")
endforeach()
add_library(smsim_capture MODULE ${sources})
smsim_unite(smsim_capture)
set_target_properties(smsim_capture PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
# Its time goes to the driver, to zstd and to the hash.
target_compile_options(smsim_capture PRIVATE -O1)
set_source_files_properties("${PROJECT_SOURCE_DIR}/traces/support/cache.cpp" PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(smsim_capture PRIVATE XXH_INLINE_ALL SMSIM_CUPTI_FOLDER="${SMSIM_CUPTI_INCLUDE}/../lib64")
target_include_directories(smsim_capture PRIVATE "${PROJECT_BINARY_DIR}/traces/include")
target_link_libraries(smsim_capture PRIVATE
  smsim_cuda_headers fmt::fmt-header-only Boost::headers "${SMSIM_STATIC_ZSTD}" Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(smsim_capture PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:--no-undefined LINKER:-z,nodelete)
install(TARGETS smsim_capture DESTINATION "${CMAKE_INSTALL_LIBDIR}/smsim")
