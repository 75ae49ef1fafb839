// What the binding files share: array types, and views of them for the core.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <complex>

#include "base/refusals.hpp"
#include "bins/tiling.hpp"
#include "gil.hpp"
#include "mbica/mbica.hpp"

namespace mbica::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

using Complex = std::complex<float>;
template <class T>
using Strided = py::array_t<T, 0>;
template <class T>
using Dense = py::array_t<T, py::array::c_style>;
using SelectionTable = std::vector<std::pair<int, int>>;

template <class T>
std::ptrdiff_t stride(const Strided<T>& array, int axis) {
  return array.strides(axis) / static_cast<std::ptrdiff_t>(sizeof(T));
}

// (samples, channels)
template <class Sample>
AudioView<const Sample> as_input(const Strided<Sample>& array) {
  return AudioView<const Sample>::strided(array.data(), array.shape(0),
                                          static_cast<int>(array.shape(1)), stride(array, 0),
                                          stride(array, 1));
}

// (frames, bins, channels)
inline Spectra as_spectra(const Strided<Complex>& array) {
  const auto size = [&](int axis) { return static_cast<int>(array.shape(axis)); };
  return {array.data(),     size(0),          size(1),         size(2),
          stride(array, 0), stride(array, 1), stride(array, 2)};
}

inline detail::Selection as_selection(const SelectionTable& table) {
  detail::Selection selection;
  for (const auto& [offset, frame_step] : table) selection.push_back({offset, frame_step});
  return selection;
}

// Options under which Ctrl-C stops a call that has released the GIL.
inline Options interruptible(std::optional<int> threads) {
  using Clock = std::chrono::steady_clock;
  Options options;
  options.threads = threads;
  options.cancelled = [last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return false;
    call_python([] { return PyErr_CheckSignals() == 0; });
    last = Clock::now();
    return false;
  };
  return options;
}

template <class Call>
auto without_gil(Call call) {
  const ReleasedGil released;
  return call();
}

void bind_framing(py::module_& module);
void bind_notes(py::module_& module);
void bind_scene(py::module_& module);
void bind_settings(py::module_& module);
void bind_separation(py::module_& module);
void bind_spectral_methods(py::module_& module);
void bind_session(py::module_& module);
void bind_stream(py::module_& module);

}  // namespace mbica::bindings
