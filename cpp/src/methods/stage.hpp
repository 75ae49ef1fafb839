#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"

namespace mbica::detail {

// What a stage makes of its frames: [source][channel] spectra.
struct StageOutputs {
  int sources;
  bool leaves_residual;   // or else the sources add up to the mixture
  int written = sources;  // of them; the last may be left out, as what the others leave
};

// One step of a separation. It observes some frames, fits a model to them, and applies that to
// every frame. A frame holds [part][channel] spectra: the mixture, or what the stage before made.
// The drivers and the stream run stages without knowing which they are.
class Stage {
 public:
  virtual ~Stage() = default;

  // Calls of `observe`, and of `apply`, may run at once for different frames and workers.
  virtual void observe(int slot, Frame frame, int worker) = 0;
  // To the frames in the first `slots`.
  virtual void fit(int slots, Workers& workers) = 0;
  // Known once it is fitted.
  virtual StageOutputs outputs() const = 0;
  // `index` counts all frames of the recording, observed or not.
  virtual void apply(int index, Frame frame, OutputFrame images, int worker) = 0;
  // Gives `frame` the very filter that `mixture` gets. Few stages' filters depend on the frame.
  virtual void apply_as_to(int index, Frame /*mixture*/, Frame frame, OutputFrame images,
                           int worker) {
    apply(index, frame, images, worker);
  }
};

}  // namespace mbica::detail
