#include "dsp/framing.hpp"

namespace mbica::detail {
namespace {

// The part of a frame that lies inside the signal.
struct Overlap {
  Eigen::Index skipped, count;
  Overlap(std::int64_t start, std::int64_t length, std::int64_t samples)
      : skipped(std::max<std::int64_t>(0, -start)),
        count(std::min(length, samples - start) - skipped) {}
};

}  // namespace

Eigen::ArrayXf make_window(Window window, int length) {
  const float step = static_cast<float>(EIGEN_PI) / length;
  const Eigen::ArrayXf angles = step * Eigen::ArrayXf::LinSpaced(length, 0, length - 1);
  if (window == Window::kSine) return (angles + step / 2).sin();
  return 0.54f - 0.46f * (2 * angles).cos();
}

Starts all_frames(int length, int hop, std::int64_t samples) {
  Starts starts;
  for (std::int64_t start = hop - length; start < samples; start += hop) starts.push_back(start);
  return starts;
}

Framing::Framing(Window window, int length, int hop, std::int64_t samples)
    : fft_(length),
      analysis_(make_window(window, length)),
      synthesis_(length),
      hop_(hop),
      samples_(samples) {
  // The least-squares inverse: the window over the energy of all frames that share each sample.
  Eigen::ArrayXf energy = Eigen::ArrayXf::Zero(hop);
  for (int at = 0; at < length; at += hop) {
    const int count = std::min(hop, length - at);
    energy.head(count) += analysis_.segment(at, count).square();
  }
  synthesis_ = analysis_ / energy.replicate(length / hop + 1, 1).topRows(length);
}

void Framing::analyse(const float* signal, std::int64_t start, Fft::Complex* spectrum,
                      Scratch& scratch) const {
  const auto [skipped, count] = Overlap(start, length(), samples_);
  const float* frame = signal + (start + skipped);
  if (count < length()) {
    scratch.edge_frame.setZero().segment(skipped, count) = Eigen::ArrayXf::Map(frame, count);
    frame = scratch.edge_frame.data();
  }
  fft_.forward(frame, analysis_.data(), spectrum, scratch.fft);
}

void Framing::add(const Fft::Complex* spectrum, std::int64_t start, float* signal,
                  Scratch& scratch) const {
  // Most talkers are silent in most frames.
  if (spectrum[1] == 0.0f &&
      Eigen::ArrayXf::Map(floats(spectrum), 2 * bins()).abs().maxCoeff() == 0)
    return;
  const auto [skipped, count] = Overlap(start, length(), samples_);
  float* frame = signal + (start + skipped);
  if (count == length()) return fft_.add_inverse(spectrum, synthesis_.data(), frame, scratch.fft);
  fft_.add_inverse(spectrum, synthesis_.data(), scratch.edge_frame.setZero().data(), scratch.fft);
  Eigen::ArrayXf::Map(frame, count) += scratch.edge_frame.segment(skipped, count);
}

}  // namespace mbica::detail
