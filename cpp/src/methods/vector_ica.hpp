// AuxIVA and ILRMA: methods whose source model spans all bins, so that nothing needs aligning.
#pragma once

#include <complex>

#include "base/workers.hpp"
#include "bins/bin_matrices.hpp"

namespace mbica::detail {

// The demixing matrices of all bins, and the data that a source model projects them on.
class VectorIca {
 public:
  using Complex = std::complex<float>;

  virtual ~VectorIca() = default;
  virtual void iterate() = 0;

  // demixing: [bin][source][channel]. gains: [bin][source], which scale each source to its
  // least-squares image at the first channel.
  void write(Complex* demixing, Complex* gains);

  const Shape& shape() const { return bins_.shape; }

 protected:
  // start: [bin][source][channel].
  VectorIca(const Spectra& spectra, int sources, const Complex* start, const Options& options,
            std::size_t sums);

  // Calls body(tile, worker, its products, sums) for all tiles, and totals what they add to
  // the sums, in an order that no thread count changes.
  void sum_over_bins(const std::function<void(int, int, Products, Lanes*)>& body);
  // The multiplicative update, from the first totals: a numerator and a denominator for each.
  void update_factors(std::vector<float>& factors) const;

  Workers workers_;
  BinMatrices bins_;
  std::vector<float> totals_;

 private:
  Rows<Lanes> products_, partial_sums_;
};

class Auxiva : public VectorIca {
 public:
  Auxiva(const Spectra& spectra, int sources, const Complex* start, bool gaussian,
         const Options& options);
  void iterate() override;

 private:
  bool gaussian_;
};

class Ilrma : public VectorIca {
 public:
  Ilrma(const Spectra& spectra, int sources, const Complex* start, int components,
        const Options& options);
  void iterate() override;

 private:
  LowRankModel model(int tile, int source, Lanes* sums);
  void fit(int tile, Products products, Lanes* sums);

  int components_;
  Rows<Lanes> bases_;               // by tile: [source][component]
  std::vector<float> activations_;  // [source][frame][component]
};

}  // namespace mbica::detail
