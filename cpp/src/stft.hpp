// The STFT for programs without Python.
#pragma once

#include "fft.hpp"
#include "framing.hpp"
#include "plan.hpp"

namespace mbica::detail {

class Stft {
 public:
  using Complex = std::complex<float>;
  using Signals = std::vector<const float*>;
  // Takes one frame's input spectra [signal][bin], which it may overwrite, to its output spectra.
  using FrameFilter = std::function<void(Complex* inputs, Complex* outputs, int worker)>;

  Stft(Window window, int length, int hop, std::int64_t samples, Workers& workers);

  int bins() const { return framing_.bins(); }

  // Returns [frame][signal][bin].
  Rows<Complex> analyse(const Signals& signals, const Starts& starts);

  // Analyses, filters and overlap-adds. Returns [output][sample].
  Rows<float> filter(const Signals& signals, int outputs, const FrameFilter& frame_filter);

 private:
  void analyse_frame(const Signals& signals, std::int64_t start, int worker, Complex* spectra);

  Framing framing_;
  Workers& workers_;
  std::vector<Framing::Scratch> scratch_;  // by worker
};

}  // namespace mbica::detail
