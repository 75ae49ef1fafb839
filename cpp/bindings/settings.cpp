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

  py::class_<Options>(module, "Options")
      .def(
          py::init([](Method method, std::optional<int> n_sources, std::optional<int> window_length,
                      std::optional<int> hop_length, std::optional<int> lateral_bins,
                      std::optional<int> subsample, bool linear, std::optional<int> threads) {
            return Options{method,     n_sources,    window_length,
                           hop_length, lateral_bins, subsample,
                           linear,     threads,      interruptible(threads).cancelled};
          }),
          "method"_a, "n_sources"_a, "window_length"_a, "hop_length"_a, "lateral_bins"_a,
          "subsample"_a, "linear"_a, "threads"_a)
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
