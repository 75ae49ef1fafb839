find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  framing.cpp module.cpp notes.cpp scene.cpp separation.cpp session.cpp settings.cpp spectral_methods.cpp stream.cpp)
target_link_libraries(_core PRIVATE mbica mbica_internal)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS _core DESTINATION mbica COMPONENT python EXCLUDE_FROM_ALL)
