smsim_layer(smsim_traces)
target_link_libraries(smsim_traces
  PUBLIC fmt::fmt Boost::headers
  PRIVATE Boost::filesystem tomlplusplus::tomlplusplus Threads::Threads
          PkgConfig::libdw PkgConfig::libelf PkgConfig::libxxhash PkgConfig::libzstd)
