smsim_layer(smsim_sim EXCEPT cli)
target_link_libraries(smsim_sim PUBLIC smsim_models PRIVATE Boost::json tomlplusplus::tomlplusplus)
