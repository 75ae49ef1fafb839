// The Wiener stage: takes out what the linear stage left of each source in the others' images.
//
// It works on a short window, in which talkers overlap far less than in the linear stage's long
// one. Each part is modelled as its own source plus a leak from every other, with one leakage per
// pair and bin. A source's variance is its part's power. Each part is then shared out among the
// sources in proportion to what the model expects of them, so their sum stays as it was.
#pragma once

#include "methods/stage.hpp"

namespace mbica::detail {

constexpr double kWienerSeconds = 0.064;

// Its frames hold the sources' linear images and any residual. It never allocates once it is made.
class Wiener : public Stage {
 public:
  Wiener(int bins, StageOutputs parts, int channels, int slots, int workers);

  void observe(int slot, Frame frame, int worker) override;
  // Fits the leakage by expectation-maximisation.
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {sources_, false}; }
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

 private:
  void measure(Frame frame, float* levels) const;
  void start_leakage();
  void scale_leaks(float factor);
  WienerFrame model(const float* levels) const;

  const Kernels& kernels_;
  int bins_, stride_, parts_, sources_, channels_;
  // Levels are powers [part][bin], then variances [source][bin].
  Rows<float> memory_;          // levels, by slot
  Rows<float> scratch_;         // by worker: levels, then gains
  Rows<float> leakage_, sums_;  // by pair of part and source
};

}  // namespace mbica::detail
