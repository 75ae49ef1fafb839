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

Dense<bool> find_active(const Stream& stream) {
  Dense<bool> active(stream.n_sources());
  for (int n = 0; n < stream.n_sources(); ++n) active.mutable_at(n) = stream.active(n);
  return active;
}

Dense<double> find_delays(const Stream& stream) {
  Dense<double> delays_s({stream.n_sources(), stream.channels()});
  for (int n = 0; n < stream.n_sources(); ++n) {
    for (int m = 0; m < stream.channels(); ++m) delays_s.mutable_at(n, m) = stream.delay_s(n, m);
  }
  return delays_s;
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Stream>(module, "Stream")
      .def(py::init<int, int, std::optional<int>, double, bool>())
      .def_property_readonly("channels", &Stream::channels)
      .def_property_readonly("n_sources", &Stream::n_sources)
      .def_property_readonly("latency", &Stream::latency)
      .def_property_readonly("active", find_active)
      .def_property_readonly("delays_s", find_delays)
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
