#pragma once

#include <complex>

#include "base/workers.hpp"
#include "bins/bin_matrices.hpp"

namespace mbica::detail {

// outputs[frame][bin][source] = matrices[bin][source][channel] * spectra[frame][bin][channel]
template <class Real>
void demix(const std::complex<Real>* spectra, const std::complex<Real>* matrices, Shape shape,
           std::complex<Real>* outputs, Workers& workers) {
  const auto run = [&](auto channels) {
    workers.run(in_batches(shape.frames, 8, [&](std::ptrdiff_t frame, int) {
      const std::complex<Real>*x = spectra + frame * shape.bins * channels, *w = matrices;
      std::complex<Real>* y = outputs + frame * shape.bins * shape.sources;
      for (int k = 0; k < shape.bins; ++k, x += channels) {
        for (int n = 0; n < shape.sources; ++n, w += channels) {
          std::complex<Real> sum = w[0] * x[0];
          for (int m = 1; m < channels; ++m) sum += w[m] * x[m];
          *y++ = sum;
        }
      }
    }));
  };
  if (shape.channels == 2) return run(std::integral_constant<int, 2>{});
  run(shape.channels);
}

}  // namespace mbica::detail
