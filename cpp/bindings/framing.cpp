#include "dsp/framing.hpp"

#include "bindings.hpp"
#include "dsp/fft.hpp"

namespace mbica::bindings {

using detail::Framing;
using Starts = Dense<std::int64_t>;

void bind_framing(py::module_& module) {
  py::enum_<Window>(module, "Window")
      .value("hamming", Window::kHamming)
      .value("sine", Window::kSine);

  module.def("all_frames", [](int length, int hop, std::int64_t samples) {
    const detail::Starts starts = detail::all_frames(length, hop, samples);
    return Starts(starts.size(), starts.data());
  });
  module.def("coarse_fft_length", &detail::coarse_fft_length);

  py::class_<Framing>(module, "Framing")
      .def(py::init<Window, int, int, std::int64_t>(), "window"_a, "length"_a, "hop"_a, "samples"_a)
      .def("analyse",
           [](const Framing& framing, const std::vector<Dense<float>>& signals,
              const Starts& starts) {
             std::vector<const float*> rows;
             for (const auto& signal : signals) {
               for (py::ssize_t i = 0; i < signal.shape(0); ++i) rows.push_back(signal.data(i));
             }
             Dense<Complex> spectra(
                 {py::ssize_t(rows.size()), starts.size(), py::ssize_t{framing.bins()}});
             const ReleasedGil released;
             Framing::Scratch scratch = framing.make_scratch();
             Complex* spectrum = spectra.mutable_data();
             for (const float* row : rows) {
               for (py::ssize_t t = 0; t < starts.size(); ++t, spectrum += framing.bins()) {
                 framing.analyse(row, starts.data()[t], spectrum, scratch);
               }
             }
             return spectra;
           })
      .def("add", [](const Framing& framing, const Dense<Complex>& spectra, const Starts& starts,
                     Dense<float>& signals) {
        const ReleasedGil released;
        Framing::Scratch scratch = framing.make_scratch();
        for (py::ssize_t i = 0; i < spectra.shape(0); ++i) {
          for (py::ssize_t t = 0; t < starts.size(); ++t) {
            framing.add(spectra.data(i, t), starts.data()[t], signals.mutable_data(i), scratch);
          }
        }
      });
}

}  // namespace mbica::bindings
