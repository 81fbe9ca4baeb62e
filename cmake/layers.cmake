option(SMSIM_WERROR "Treat compiler warnings as errors" OFF)

# Fusing a * b + c would change what the executor computes.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${SMSIM_WERROR}>:-Werror>)
# Clang calls GCC 12's own std::stable_sort deprecated.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

option(SMSIM_SANITIZE "Check addresses, undefined behaviour and indices; with Clang, build the fuzzer too" OFF)
if(SMSIM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS
    $<$<CXX_COMPILER_ID:Clang>:-fsanitize-coverage=inline-8bit-counters,pc-table>)
  add_link_options(${sanitizers})
  # The capture library and the stand-in runtime go into other programs, so the sanitizers' runtime is a shared one.
  set(runtime libasan.so)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
    add_link_options(-shared-libsan)
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${runtime}
    OUTPUT_VARIABLE SMSIM_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET SMSIM_SANITIZER_RUNTIME PARENT_PATH folder)
  add_link_options("LINKER:-rpath,${folder}")
endif()

# With CMAKE_UNITY_BUILD, each folder's sources are compiled and linted as one, since most of the time goes to the headers
# that they share. So the file-local names of a folder must differ. Sources with flags of their own stay apart.
function(smsim_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the current folder a library. Its include path holds a link to that folder alone, so code sees only the layers
# that it links to, and an include in the wrong direction does not build. EXCEPT names subfolders to leave out.
function(smsim_layer target)
  cmake_parse_arguments(LAYER "" "" "EXCEPT" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  foreach(folder IN LISTS LAYER_EXCEPT)
    file(GLOB_RECURSE left_out ${folder}/*.cpp)
    list(REMOVE_ITEM sources "" ${left_out})
  endforeach()
  get_filename_component(name "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/include")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/include/${name}" SYMBOLIC)
  add_library(${target} STATIC ${sources})
  smsim_unite(${target})
  # So that the same objects serve the program and the stand-in CUDA runtime, which is a shared library.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
endfunction()

# Defines smsim::`function`() in `target`, which gives the text of each file in `folder` with that extension.
function(smsim_embed target function folder extension)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.${extension}")
  set(embed "${PROJECT_SOURCE_DIR}/cmake/embed_configs.cmake")
  add_custom_command(OUTPUT ${function}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" -DEXTENSION=${extension} -DFUNCTION=${function} -P "${embed}"
    DEPENDS ${files} "${embed}" VERBATIM)
  target_sources(${target} PRIVATE ${function}.cpp)
endfunction()
