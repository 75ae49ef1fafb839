#include "base/cores.hpp"
#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace mbica;
  using namespace mbica::bindings;
  bind_notes(module);
  module.attr("MAX_CHANNELS") = kMaxChannels;
  module.attr("MAX_SOURCES") = kMaxSources;
  module.def("available_threads", &detail::available_threads);
  module.def("has_kernels", [](const char* name) { return detail::find_kernels(name) != nullptr; });
  bind_framing(module);
  bind_settings(module);
  bind_scene(module);
  bind_separation(module);
  bind_session(module);
  bind_spectral_methods(module);
  bind_stream(module);
}
