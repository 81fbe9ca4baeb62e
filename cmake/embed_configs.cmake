# Writes OUTPUT, a C++ file that holds the text of every configuration in FOLDER.
file(GLOB files "${FOLDER}/*.toml")
set(entries "")
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WLE)
  file(READ "${file}" text)
  string(APPEND entries "    {\"${name}\", R\"config(${text})config\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"sim/config/builtin.h\"

std::span<const smsim::BuiltinConfig> smsim::builtin_configs() {
  static constexpr BuiltinConfig kAll[] = {\n${entries}  };
  return kAll;
}
")
