#include "framing.hpp"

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

Framing::Framing(Window window, int length, int hop, std::int64_t samples)
    : analysis_(make_window(window, length)), synthesis_(length), hop_(hop), samples_(samples) {
  // The least-squares inverse: the window over the energy of all frames that share each sample.
  Eigen::ArrayXf energy = Eigen::ArrayXf::Zero(hop);
  for (int at = 0; at < length; at += hop) {
    const int count = std::min(hop, length - at);
    energy.head(count) += analysis_.segment(at, count).square();
  }
  synthesis_ = analysis_ / energy.replicate(length / hop + 1, 1).topRows(length);
}

void Framing::cut(const float* signal, std::int64_t start, float* frame) const {
  const auto [skipped, count] = Overlap(start, length(), samples_);
  if (count < length()) std::fill_n(frame, length(), 0.0f);
  Eigen::ArrayXf::Map(frame + skipped, count) =
      analysis_.segment(skipped, count) * Eigen::ArrayXf::Map(signal + (start + skipped), count);
}

void Framing::add(const float* frame, std::int64_t start, float* signal) const {
  const auto [skipped, count] = Overlap(start, length(), samples_);
  Eigen::ArrayXf::Map(signal + (start + skipped), count) +=
      synthesis_.segment(skipped, count) * Eigen::ArrayXf::Map(frame + skipped, count);
}

}  // namespace mbica::detail
