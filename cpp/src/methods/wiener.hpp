// The Wiener stage: takes out the noise, and what the linear stage left of each source in the
// others' images.
//
// It works on a short window, in which talkers overlap far less than in the linear stage's long
// one. Each part is modelled as its own source, a leak from every other, and steady noise:
//   power(part) = variance(own source) + sum of leakage(part, source) spill(source) + noise(part).
// A source's variance is its part's power above the noise, and its spill is that variance with a
// tail, because much of what leaks is echo. Each part is shared out in those proportions.
#pragma once

#include "methods/stage.hpp"

namespace mbica::detail {

constexpr double kWienerSeconds = 0.064;  // its window, at half overlap

// Its frames hold the sources' linear images and any residual. It never allocates once it is made.
class Wiener : public Stage {
 public:
  enum class Timing {
    kWhole,  // every frame is observed, then fitted, then filtered
    kLive,   // each is filtered as soon as it is observed, in a ring of slots; noise is not sought
  };

  struct Room {
    float reverberation;  // as measure_reverberation() gives it: the more, the more leaks
    int rumble_bins;      // the lowest, which count as noise whatever they hold
  };

  Wiener(Timing timing, int bins, StageOutputs parts, int channels, Room room, int slots,
         int workers);
  Wiener(const Wiener&) = delete;  // the bands point back here

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {sources_, timing_ == Timing::kWhole}; }
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

  // The jobs of `fit`, for a stream to spread out.
  int bands() const { return static_cast<int>(bands_.size()); }
  void fit_band(int band, int slots, int worker);
  void reset();

 private:
  Lanes* powers(int band, int part) { return powers_[band] + part * slots_; }
  void find_noise(int band, int part, int worker);
  void model_noise(int band, int worker);
  void find_variances(int band, int source);
  void follow(int band, int source, int slot, int previous);
  void scale_leaks(int band, float into_sources, float into_residual);

  const Kernels& kernels_;
  Timing timing_;
  int bins_, parts_, sources_, channels_;
  Room room_;
  std::ptrdiff_t slots_;
  Rows<Lanes> powers_, variances_, spills_, leakage_, noise_;  // by band
  Rows<float> swells_;                                         // by band
  std::vector<WienerBand> bands_;
  Rows<float> scratch_;       // by worker
  Rows<int> chosen_;          // by worker
  std::vector<char> sounds_;  // by slot
};

}  // namespace mbica::detail
