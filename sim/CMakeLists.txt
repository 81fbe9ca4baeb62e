smsim_layer(smsim_sim EXCEPT cli explain runtime study)
target_link_libraries(smsim_sim PUBLIC smsim_models PRIVATE Boost::json tomlplusplus::tomlplusplus)
smsim_embed(smsim_sim builtin_configs "${PROJECT_SOURCE_DIR}/configs" toml)

file(GLOB study CONFIGURE_DEPENDS study/*.cpp)
add_library(smsim_study STATIC ${study})
smsim_unite(smsim_study)
target_link_libraries(smsim_study PUBLIC smsim_sim PRIVATE tomlplusplus::tomlplusplus)
# Its time goes to the simulator.
target_compile_options(smsim_study PRIVATE -O1)

file(GLOB cli CONFIGURE_DEPENDS cli/*.cpp)
add_executable(smsim ${cli})
target_compile_options(smsim PRIVATE -O1)
smsim_unite(smsim)
set_target_properties(smsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_definitions(smsim PRIVATE SMSIM_VERSION="${PROJECT_VERSION}")

# The measured sets lie at a fixed path from the installed program, and behind a link beside the built one.
file(RELATIVE_PATH sets "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/smsim/validate")
set_source_files_properties(cli/shipped.cpp PROPERTIES COMPILE_DEFINITIONS SMSIM_INSTALLED_SETS="${sets}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/validate" "${PROJECT_BINARY_DIR}/measured_sets" SYMBOLIC)
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/smsim")
set_source_files_properties(cli/capture_command.cpp cli/exec_command.cpp
  PROPERTIES COMPILE_DEFINITIONS SMSIM_INSTALLED_LIBRARIES="${libraries}")
if(SMSIM_SANITIZE)
  set_property(SOURCE cli/exec_command.cpp APPEND PROPERTY COMPILE_DEFINITIONS SMSIM_SANITIZER_RUNTIME="${SMSIM_SANITIZER_RUNTIME}")
endif()
target_link_libraries(smsim PRIVATE smsim_explain smsim_study smsim_validate Boost::program_options)
add_custom_command(TARGET smsim POST_BUILD COMMAND smsim --manual > smsim.1)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/smsim.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES cli/completion.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME smsim)

add_subdirectory(explain)
add_subdirectory(runtime)

# The Python package as a wheel lays it out, around this build's program: PYTHONPATH=build/python.
set(package "${PROJECT_BINARY_DIR}/python/smsim")
file(MAKE_DIRECTORY "${package}/bin")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/smsim" "${package}/bin/smsim" SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/python/smsim" python/smsim/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/python/smsim/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
