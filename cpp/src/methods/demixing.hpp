#pragma once

#include "methods/pairwise_ica.hpp"
#include "methods/stage.hpp"

namespace mbica::detail {

// The linear filters of the method that the settings name.
Matrices find_matrices(const Spectra& spectra, const Settings& settings, Workers& workers,
                       const IcaTuning& tuning = {});

void check_spectra(const Spectra& spectra);

// The spatial model with a microphone for each source: a fixed matrix in each bin.
class Demixing : public Stage {
 public:
  // Fits `matrices`, which the caller keeps.
  Demixing(const Settings& settings, int frames, const IcaTuning& tuning, Matrices& matrices);

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override;
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

 private:
  const Kernels& kernels_;
  Settings settings_;
  IcaTuning tuning_;
  Rows<std::complex<float>> frames_;
  Matrices& matrices_;
};

}  // namespace mbica::detail
