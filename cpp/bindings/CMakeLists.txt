find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  framing.cpp module.cpp notes.cpp scene.cpp separation.cpp session.cpp settings.cpp spectral_methods.cpp stream.cpp)
target_link_libraries(_core PRIVATE mbica mbica_internal)
target_precompile_headers(_core PRIVATE bindings.hpp)
install(TARGETS _core DESTINATION mbica COMPONENT python EXCLUDE_FROM_ALL)
