// Methods on the caller's own spectra.
#include "bindings.hpp"
#include "demix.hpp"
#include "estimate.hpp"
#include "joint.hpp"
#include "paper.hpp"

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
auto joint_method() {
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

  py::enum_<Stage>(module, "Stage")
      .value("whitening", Stage::kWhitening)
      .value("fastica", Stage::kFastica)
      .value("natural_gradient", Stage::kNaturalGradient)
      .value("coarse_clustering", Stage::kCoarseClustering)
      .value("local_correction", Stage::kLocalCorrection);
  module.def("chain_length", [](int bins) { return Tiling(bins).chain_length(); });
  module.def("estimate_as_in_paper",
             [](const Strided<Complex>& array, std::optional<int> n_sources,
                const SelectionTable& table, std::optional<int> threads, Stage last) {
               const Spectra spectra = as_spectra(array);
               check_spectra(spectra);
               const int sources = count_sources(n_sources, spectra.channels);
               Workers workers(interruptible(threads), array.size());
               return without_gil([&] {
                 return estimate_as_in_paper(spectra, sources, as_selection(table), workers, last);
               });
             });

  py::class_<JointMethod>(module, "JointMethod")
      .def("iterate", &JointMethod::iterate, py::call_guard<ReleasedGil>())
      .def("filters", [](const JointMethod& method) {
        const Shape& shape = method.shape();
        Dense<Complex> demixing({shape.bins, shape.sources, shape.channels});
        Dense<Complex> gains({shape.bins, shape.sources});
        method.write(demixing.mutable_data(), gains.mutable_data());
        return std::pair(demixing, gains);
      });
  py::class_<Auxiva, JointMethod>(module, "Auxiva").def(joint_method<Auxiva, bool>());
  py::class_<Ilrma, JointMethod>(module, "Ilrma").def(joint_method<Ilrma, int>());
  module.attr("MAX_COMPONENTS") = kMostComponents;
  module.def("demix", &demix_array<float>).def("demix", &demix_array<double>);
}

}  // namespace mbica::bindings
