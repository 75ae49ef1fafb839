#include "bindings.hpp"
#include "offline/requests.hpp"

namespace mbica::bindings {

using namespace detail;

void bind_settings(py::module_& module) {
  py::enum_<Method>(module, "Method")
      .value("auto", Method::kAuto)
      .value("fdica", Method::kFdica)
      .value("mbica", Method::kMbica)
      .value("submbica", Method::kSubmbica);

  py::class_<Talkers>(module, "Talkers")
      .def(py::init([](int version, int count, std::vector<float> levels, std::vector<int> listened,
                       const Dense<float>& sightings) {
        return Talkers{version,
                       count,
                       std::move(levels),
                       std::move(listened),
                       {sightings.data(), sightings.data() + sightings.size()}};
      }))
      .def_readonly("version", &Talkers::version)
      .def_readonly("count", &Talkers::count)
      .def_readonly("levels", &Talkers::levels)
      .def_readonly("listened", &Talkers::listened)
      .def_property_readonly("sightings", [](const Talkers& self) {
        return Dense<float>(self.sightings.size(), self.sightings.data());
      });
  module.def("find_delays_s", [](const Strided<float>& image, int sample_rate, int reference) {
    return without_gil([&] { return find_delays_s(as_input(image), sample_rate, reference); });
  });
  module.def("azimuth", &azimuth);

  py::class_<Options>(module, "Options")
      .def(py::init([] { return interruptible({}); }))
      .def_readwrite("method", &Options::method)
      .def_readwrite("n_sources", &Options::n_sources)
      .def_readwrite("channels", &Options::channels)
      .def_readwrite("denoise", &Options::denoise)
      .def_readwrite("dereverb", &Options::dereverb)
      .def_readwrite("window_length", &Options::window_length)
      .def_readwrite("hop_length", &Options::hop_length)
      .def_readwrite("lateral_bins", &Options::lateral_bins)
      .def_readwrite("subsample", &Options::subsample)
      .def_readwrite("linear", &Options::linear)
      .def_readwrite("threads", &Options::threads)
      .def_readwrite("talkers", &Options::talkers)
      .def("add_turn", [](Options& options, int source, double start_s,
                          double end_s) { options.turns.push_back({source, start_s, end_s}); })
      .def("check", [](const Options& options) { check_options(options); })
      .def("check_format", [](const Options& options, int channels, int sample_rate) {
        check_format(channels, sample_rate, options);
      });

  py::class_<Settings>(module, "Settings")
      .def_readonly("method", &Settings::method)
      .def_readonly("sample_rate", &Settings::sample_rate)
      .def_readonly("n_sources", &Settings::n_sources)
      .def_readonly("window", &Settings::window)
      .def_readonly("window_length", &Settings::window_length)
      .def_readonly("hop_length", &Settings::hop_length)
      .def_readonly("lateral_bins", &Settings::lateral_bins)
      .def_readonly("subsample", &Settings::subsample)
      .def_readonly("wiener_length", &Settings::wiener_length)
      .def_readonly("channels", &Settings::channels);
}

}  // namespace mbica::bindings
