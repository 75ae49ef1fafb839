#include "bindings.hpp"

namespace mbica::bindings {
namespace {

template <class Fill>
Dense<float> make_sources(const Stream& stream, py::ssize_t samples, Fill fill) {
  Dense<float> sources({py::ssize_t{stream.n_sources()}, samples});
  const Output output = Output::planar(sources.mutable_data(), samples, stream.n_sources());
  detail::require(without_gil([&] { return fill(output); }), detail::Cause::kFormat,
                  "a block must have the shape (samples, ", stream.channels(), ")");
  return sources;
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Stream>(module, "Stream")
      .def(py::init<int, int, std::optional<int>, double>())
      .def_property_readonly("channels", &Stream::channels)
      .def_property_readonly("n_sources", &Stream::n_sources)
      .def_property_readonly("latency", &Stream::latency)
      .def("process",
           [](Stream& stream, const Strided<float>& array) {
             const Input block = as_input(array);
             return make_sources(stream, array.shape(0),
                                 [&](Output out) { return stream.process(block, out); });
           })
      .def("flush",
           [](Stream& stream) {
             return make_sources(stream, stream.latency(),
                                 [&](Output out) { return stream.flush(out); });
           })
      .def("reset", &Stream::reset);
}

}  // namespace mbica::bindings
