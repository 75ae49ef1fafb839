// The STFT for programs without Python. python/mbica/_arrays/stft.py is its twin.
#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"

namespace mbica::detail {

class Stft {
 public:
  using Visitor = std::function<void(int index, Frame frame, int worker)>;
  using Filter = std::function<void(int index, Frame inputs, OutputFrame outputs, int worker)>;

  Stft(Signals signals, std::int64_t samples, Window window, int length, int hop, Workers& workers);

  int bins() const { return framing_.bins(); }

  // Analyses the frames at `starts`, several at once.
  void visit(const Starts& starts, const Visitor& visitor);

  // Analyses all frames, filters them, and overlap-adds them into the first `outputs` rows.
  // Frames that end by sample `wanted_from` are passed over.
  void filter(const Filter& frame_filter, int outputs, Rows<float>& rows,
              std::int64_t wanted_from = 0);

 private:
  Frame analyse(std::int64_t start, int worker);

  Signals signals_;
  Framing framing_;
  Workers& workers_;
  std::vector<Framing::Scratch> scratch_;  // by worker
  Rows<Fft::Complex> spectra_;             // by worker
};

}  // namespace mbica::detail
