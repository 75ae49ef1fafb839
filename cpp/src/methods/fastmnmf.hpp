// Multichannel non-negative matrix factorisation with jointly diagonalisable covariances (Sekiguchi
// and others 2019 and 2020). It allows more sources than channels.
#pragma once

#include "methods/vector_ica.hpp"

namespace mbica::detail {

struct FastmnmfSettings {
  int sources, components;
  bool shared_gains;  // between all bins, which makes it FastMNMF2
  bool accelerate;    // update bases and activations from the same variances
};

class Fastmnmf : public VectorIca {
 public:
  // start: [bin][channel][channel].
  Fastmnmf(const Spectra& spectra, const Complex* start, const FastmnmfSettings& settings,
           const Options& options);
  void iterate() override;

  int sources() const { return settings_.sources; }
  // Of the spectra that it was made from. images: [frame][bin][source].
  void write_images(const Spectra& spectra, int microphone, Complex* images);

 private:
  JointModel model(int tile, int worker);

  FastmnmfSettings settings_;
  Rows<Lanes> bases_, gains_;       // by tile
  std::vector<float> activations_;  // [source][frame][component]
  Rows<Lanes> scratch_;             // by worker
};

}  // namespace mbica::detail
