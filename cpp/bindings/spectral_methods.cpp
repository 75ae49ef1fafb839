// Methods on the caller's own spectra.
#include "bindings.hpp"
#include "methods/demix.hpp"
#include "methods/demixing.hpp"
#include "methods/fastmnmf.hpp"
#include "methods/paper_ica.hpp"
#include "methods/wpe.hpp"

namespace mbica::bindings {
namespace {

using namespace detail;

// (sources, channels, bins), without a copy.
template <std::vector<Complex> Matrices::* Member>
Dense<Complex> matrices_view(const py::object& self) {
  const auto& matrices = self.cast<const Matrices&>();
  return Dense<Complex>({matrices.sources, matrices.channels, matrices.bins},
                        (matrices.*Member).data(), self);
}

template <class Method, class Model>
auto vector_ica() {
  return py::init([](const Strided<Complex>& array, const Dense<Complex>& start, Model model,
                     std::optional<int> threads) {
    const Spectra spectra = as_spectra(array);
    check_spectra(spectra);
    const auto sources = static_cast<int>(start.shape(1));
    return without_gil([&] {
      return std::make_unique<Method>(spectra, sources, start.data(), model,
                                      interruptible(threads));
    });
  });
}

template <class Real>
auto demix_array(const Dense<std::complex<Real>>& spectra,
                 const Dense<std::complex<Real>>& matrices, std::optional<int> threads) {
  const auto size = [](const auto& array, int axis) { return static_cast<int>(array.shape(axis)); };
  const Shape shape{size(spectra, 0), size(spectra, 1), size(spectra, 2), size(matrices, 1)};
  Dense<std::complex<Real>> outputs({shape.frames, shape.bins, shape.sources});
  Workers workers(interruptible(threads), spectra.size());
  without_gil(
      [&] { demix(spectra.data(), matrices.data(), shape, outputs.mutable_data(), workers); });
  return outputs;
}

}  // namespace

void bind_spectral_methods(py::module_& module) {
  py::class_<Matrices>(module, "Matrices")
      .def(py::init<int, int, int>(), "bins"_a, "sources"_a, "channels"_a)
      .def_property_readonly("demixing", &matrices_view<&Matrices::demixing_data>)
      .def_property_readonly("mixing", &matrices_view<&Matrices::mixing_data>);

  py::enum_<PaperPhase>(module, "PaperPhase")
      .value("whitening", PaperPhase::kWhitening)
      .value("fastica", PaperPhase::kFastica)
      .value("natural_gradient", PaperPhase::kNaturalGradient)
      .value("coarse_clustering", PaperPhase::kCoarseClustering)
      .value("local_correction", PaperPhase::kLocalCorrection);
  module.def("chain_length", [](int bins) { return Tiling(bins).chain_length(); });
  module.def("paper_ica", [](const Strided<Complex>& array, std::optional<int> n_sources,
                             const SelectionTable& table, Workers& workers, PaperPhase last) {
    const Spectra spectra = as_spectra(array);
    check_spectra(spectra);
    const int sources = one_per_channel_unless(n_sources, spectra.channels);
    return without_gil(
        [&] { return paper_ica(spectra, sources, as_selection(table), workers, last); });
  });

  py::class_<VectorIca>(module, "VectorIca")
      .def("iterate", &VectorIca::iterate, py::call_guard<ReleasedGil>())
      .def("filters", [](VectorIca& method) {
        const Shape& shape = method.shape();
        Dense<Complex> demixing({shape.bins, shape.sources, shape.channels});
        Dense<Complex> gains({shape.bins, shape.sources});
        method.write(demixing.mutable_data(), gains.mutable_data());
        return std::pair(demixing, gains);
      });
  py::class_<Auxiva, VectorIca>(module, "Auxiva").def(vector_ica<Auxiva, bool>());
  py::class_<Ilrma, VectorIca>(module, "Ilrma").def(vector_ica<Ilrma, int>());
  py::class_<Fastmnmf, VectorIca>(module, "Fastmnmf")
      .def(py::init([](const Strided<Complex>& array, const Dense<Complex>& start, int sources,
                       int components, bool shared_gains, bool accelerate,
                       std::optional<int> threads) {
        const Spectra spectra = as_spectra(array);
        check_spectra(spectra);
        const FastmnmfSettings settings{sources, components, shared_gains, accelerate};
        return without_gil([&] {
          return std::make_unique<Fastmnmf>(spectra, start.data(), settings,
                                            interruptible(threads));
        });
      }))
      .def("images", [](Fastmnmf& method, const Strided<Complex>& array, int microphone) {
        const Spectra spectra = as_spectra(array);
        Dense<Complex> images({spectra.frames, spectra.bins, method.sources()});
        without_gil([&] { method.write_images(spectra, microphone, images.mutable_data()); });
        return images;
      });
  // In place. spectra: (bins, channels, frames).
  module.def("dereverberate", [](Dense<Complex> array, int taps, int delay, int rounds, int context,
                                 bool whole_start, std::optional<int> threads) {
    const auto size = [&](int axis) { return static_cast<int>(array.shape(axis)); };
    const Spectra spectra{array.data(), size(2), size(0), size(1), 1, array.shape(1) * size(2),
                          size(2)};
    Workers workers(interruptible(threads), array.size() * taps);
    Complex* dry = array.mutable_data();
    const WpeSettings settings{taps, delay, rounds, context, whole_start};
    without_gil([&] { dereverberate_with_one_floor(spectra, settings, dry, workers); });
  });
  module.attr("MAX_COMPONENTS") = kMostComponents;
  module.def("demix", &demix_array<float>).def("demix", &demix_array<double>);
}

}  // namespace mbica::bindings
