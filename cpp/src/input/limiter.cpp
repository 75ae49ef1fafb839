#include "input/limiter.hpp"

namespace mbica::detail {

void limit_images(const Recording& recording, const Eigen::ArrayXf& peaks, int sources,
                  float* images, Workers& workers) {
  const int chunks = count_chunks(recording.samples()), channels = recording.channels();
  const auto around = [&](const Eigen::ArrayXf& values, int first, int last) {
    return values(Eigen::seq(std::max(0, first), std::min(chunks - 1, last)));
  };
  const float share = 1.0f / sources;
  Eigen::ArrayXf kept = Eigen::ArrayXf::Ones(chunks);  // of each image's distance from a share
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const float input = around(recording.input_peaks, chunk - 1, chunk + 1).maxCoeff();
    if (peaks[chunk] <= kLargestGain * input) continue;
    kept[chunk] = (kLargestGain - share) * input / (peaks[chunk] + share * input);
  }
  if (kept.minCoeff() == 1) return;

  for_chunks(recording.samples(), workers, [&](Chunk own) {
    const auto [chunk, start, count] = own;
    const float first = around(kept, chunk - 1, chunk).minCoeff();
    const float last = around(kept, chunk, chunk + 1).minCoeff();
    if (std::min(first, last) == 1) return;
    const Eigen::ArrayXf ramp = Eigen::ArrayXf::LinSpaced(count, first, last).min(kept[chunk]);
    for (int c = 0; c < channels; ++c) {
      const Eigen::ArrayXf even = share * recording.original(own, c);
      for (int n = 0; n < sources; ++n) {
        Eigen::Map<Eigen::ArrayXf, 0, Eigen::InnerStride<>> image(
            images + (n * recording.samples() + start) * channels + c, count,
            Eigen::InnerStride<>(channels));
        image = even + ramp * (image - even);
      }
    }
  });
}

}  // namespace mbica::detail
