// Dereverberation by weighted prediction error (Nakatani and others 2010). Speech is taken as
// Gaussian with a variance of its own in each frame, and late echoes as what earlier frames
// predict.
#pragma once

#include <limits>

#include "methods/observed_frames.hpp"
#include "methods/stage.hpp"

namespace mbica::detail {

struct WpeSettings {
  int taps = 10;
  int delay = 3;  // frames between the nearest tap and what it predicts
  int rounds = 3;
  int context = 0;             // frames to each side that share a variance
  bool whole_start = true;     // also learn from frames whose past is not all there
  float least_power = 1e-10f;  // of a bin's loudest frame
  // These save time. Rounds before the last only find the variances, which takes fewer taps. And
  // echoes die sooner at high frequencies: from this bin on, the taps fall with its root.
  float early_share = 1;
  int first_shortened_bin = std::numeric_limits<int>::max();
};

// `dry` has the strides of `spectra`, and may be the same memory.
void dereverberate(const Spectra& spectra, const WpeSettings& settings, std::complex<float>* dry,
                   Workers& workers);

// The same, but `least_power` is of the loudest frame of all bins, as in nara_wpe's `wpe`. Each
// round then waits for every bin, so it holds two more copies of the spectra.
void dereverberate_with_one_floor(const Spectra& spectra, const WpeSettings& settings,
                                  std::complex<float>* dry, Workers& workers);

// The window is short, so that the 50 ms that stay end sharply.
constexpr double kDereverbSeconds = 0.024;
constexpr int kDereverbHops = 3;  // in a window

// Observes every frame. Its one output is the mixture without late echoes.
class Dereverberation : public Stage {
 public:
  Dereverberation(int slots, int channels, int bins)
      : channels_(channels), bins_(bins), frames_(slots, channels, bins) {}

  void observe(int slot, Frame frame, int) override { frames_.keep(slot, frame); }
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {1, false}; }
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

 private:
  int channels_, bins_;
  ObservedFrames frames_;
};

}  // namespace mbica::detail
