# Spells out each fitted network's file as a list of 16-bit numbers, for scene/network.cpp.
foreach(name voicing judge crowd)
  set(file ${PROJECT_SOURCE_DIR}/cpp/src/scene/${name}.weights)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(....)" "0x\\1," words "${digits}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/weights/${name}.inc CONTENT "${words}")
endforeach()
target_include_directories(mbica PRIVATE ${PROJECT_BINARY_DIR}/weights)
