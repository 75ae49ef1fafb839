#include "input/restoration.hpp"

#include "input/limiter.hpp"

namespace mbica::detail {
namespace {

auto samples_of(const float* row, Chunk chunk) {
  return Eigen::ArrayXf::Map(row + chunk.start, chunk.samples);
}

// What no part holds: the offset, rounding, and of a left-out channel all that the usable ones do
// not predict. Mended clipping is taken back through it.
Eigen::ArrayXf unclaimed(const Recording& recording, const Images& images, Chunk chunk,
                         int channel) {
  Eigen::ArrayXf rest = recording.original(chunk, channel);
  for (int u = 0; u < images.channels; ++u) {
    const float weight = recording.weight(channel, u);
    for (int part = 0; part < images.parts() && weight != 0; ++part) {
      rest -= weight * samples_of(images.row(part, u), chunk);
    }
  }
  return rest;
}

}  // namespace

Order loudest_first(const Recording& recording, const Images& images, Workers& workers) {
  Eigen::ArrayXXd energies =
      Eigen::ArrayXXd::Zero(images.sources, count_chunks(recording.samples()));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    for (int n = 0; n < images.sources; ++n) {
      for (int u = 0; u < images.channels; ++u) {
        const double level = recording.levels[recording.usable()[u]];
        energies(n, chunk.index) +=
            level * level * samples_of(images.row(n, u), chunk).square().sum();
      }
    }
  });
  const Eigen::ArrayXd totals = energies.rowwise().sum();
  Order order = kUnchanged;
  std::stable_sort(order.begin(), order.begin() + images.sources,
                   [&](int a, int b) { return totals[a] > totals[b]; });
  return order;
}

void restore_images(const Recording& recording, const Images& images, const Order& order,
                    float* restored, Workers& workers) {
  const int channels = recording.channels();
  Eigen::ArrayXf peaks = Eigen::ArrayXf::Zero(count_chunks(recording.samples()));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    Eigen::ArrayXf image;
    for (int c = 0; c < channels; ++c) {
      const Eigen::ArrayXf share = unclaimed(recording, images, chunk, c) / images.sources;
      for (int n = 0; n < images.sources; ++n) {
        image = share;
        for (int u = 0; u < images.channels; ++u) {
          const float weight = recording.weight(c, u);
          if (weight != 0) image += weight * samples_of(images.row(order[n], u), chunk);
        }
        peaks[chunk.index] = std::max(peaks[chunk.index], image.abs().maxCoeff());
        float* first = restored + (n * recording.samples() + chunk.start) * channels + c;
        Eigen::ArrayXf::Map(first, chunk.samples, Eigen::InnerStride<>(channels)) = image;
      }
    }
  });
  limit_images(recording, peaks, images.sources, restored, workers);
}

void restore_demixing(const Recording& recording, const Matrices& matrices, const Order& order,
                      std::complex<float>* demixing) {
  const std::vector<int>& usable = recording.usable();
  const std::ptrdiff_t row = recording.channels(), matrix = row * matrices.sources;
  std::fill_n(demixing, matrices.bins * matrix, 0.0f);
  for (int n = 0; n < matrices.sources; ++n) {
    for (int u = 0; u < matrices.channels; ++u) {
      const auto gain =
          static_cast<float>(recording.levels[usable[0]] / recording.levels[usable[u]]);
      for (int k = 0; k < matrices.bins; ++k) {
        demixing[k * matrix + n * row + usable[u]] =
            gain * matrices.mixing(k, 0, order[n]) * matrices.demixing(k, order[n], u);
      }
    }
  }
}

}  // namespace mbica::detail
