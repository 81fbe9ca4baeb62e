smsim_layer(smsim_traces)
target_link_libraries(smsim_traces
  PUBLIC fmt::fmt Boost::headers
  PRIVATE Boost::filesystem tomlplusplus::tomlplusplus PkgConfig::libelf PkgConfig::libzstd Threads::Threads)
