smsim_layer(smsim_models)
# The inner loops take a whole folder inline, which they can only where it is compiled as one.
set_target_properties(smsim_models PROPERTIES UNITY_BUILD ON)
target_link_libraries(smsim_models PUBLIC smsim_traces)
