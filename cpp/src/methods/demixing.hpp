#pragma once

#include "methods/dominance.hpp"
#include "methods/linear_filters.hpp"
#include "methods/observed_frames.hpp"
#include "methods/ownership.hpp"
#include "methods/stage.hpp"

namespace mbica::detail {

// A source's image is the sum of its shares of the outputs' images.
struct SharedOutputs {
  Matrices outputs;
  Shares shares;

  int sources() const { return static_cast<int>(shares.cols()) / outputs.sources; }
};

// The linear filters of the method that the settings name.
Matrices find_matrices(const Spectra& spectra, const Settings& settings, Workers& workers);

void check_spectra(const Spectra& spectra);

// With a source for each channel, a subtraction saves the last one's inverse transforms.
StageOutputs linear_outputs(int sources, int channels);

// The spatial model with a microphone for each source: a fixed matrix in each bin.
class Demixing : public Stage {
 public:
  // Fitting sets `filters`. Of the `settings.n_sources` outputs, it keeps as many
  // as are sources, within `count`.
  Demixing(const Settings& settings, CountRange count, int frames, const IcaTuning& tuning,
           LinearFilters& filters);

  // One that is fitted already.
  Demixing(Matrices matrices, LinearFilters& filters);

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override;
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

 private:
  SharedOutputs find_sources(const Spectra& spectra, Workers& workers) const;

  const Kernels& kernels_;
  Settings settings_;
  CountRange count_;
  IcaTuning tuning_;
  ObservedFrames frames_;
  std::shared_ptr<const SharedOutputs> model_;
  LinearFilters& filters_;
};

}  // namespace mbica::detail
