#include "results.hpp"

#include "limiter.hpp"

namespace mbica::detail {
namespace {

using Samples = Eigen::Map<const Eigen::ArrayXf>;

// A chunk of every source's normalised image at the usable channels.
class Chunk {
 public:
  Chunk(const Recording& recording, const float* estimates, int given, std::int64_t start,
        int count)
      : recording_(recording),
        estimates_(estimates),
        given_(given),
        start_(start),
        rest_(count, recording.usable().size()) {
    for (int u = 0; u < rest_.cols(); ++u) {
      rest_.col(u) = channel(recording.usable()[u]);
      for (int n = 0; n < given; ++n) rest_.col(u) -= image(n, u);
    }
  }

  Samples channel(int c) const { return {recording_.row(c) + start_, rest_.rows()}; }
  Samples image(int source, int u) const {
    if (source == given_) return {rest_.col(u).data(), rest_.rows()};
    return {estimates_ + (source * rest_.cols() + u) * recording_.samples() + start_, rest_.rows()};
  }

 private:
  const Recording& recording_;
  const float* estimates_;
  int given_;
  std::int64_t start_;
  Eigen::ArrayXXf rest_;
};

Order loudest_first(const Recording& recording, const float* estimates, int given, int sources,
                    Workers& workers) {
  Eigen::ArrayXXd energies = Eigen::ArrayXXd::Zero(sources, recording.chunks());
  recording.for_chunks(workers, [&](int index, std::int64_t start, int count) {
    const Chunk chunk(recording, estimates, given, start, count);
    for (int n = 0; n < sources; ++n) {
      for (std::size_t u = 0; u < recording.usable().size(); ++u) {
        const double level = recording.level(recording.usable()[u]);
        energies(n, index) += level * level * chunk.image(n, u).square().sum();
      }
    }
  });
  const Eigen::ArrayXd totals = energies.rowwise().sum();
  Order order = kUnchanged;
  std::stable_sort(order.begin(), order.begin() + sources,
                   [&](int a, int b) { return totals[a] > totals[b]; });
  return order;
}

}  // namespace

Order write_images(const Recording& recording, const float* estimates, int given, int sources,
                   float* images, Workers& workers) {
  const Order order = loudest_first(recording, estimates, given, sources, workers);
  const std::vector<int>& usable = recording.usable();
  const int channels = recording.channels();
  Eigen::ArrayXf peaks = Eigen::ArrayXf::Zero(recording.chunks());
  recording.for_chunks(workers, [&](int index, std::int64_t start, int count) {
    const Chunk chunk(recording, estimates, given, start, count);
    for (int n = 0; n < sources; ++n) {
      for (int c = 0; c < channels; ++c) {
        Eigen::Map<Eigen::ArrayXf, 0, Eigen::InnerStride<>> out(
            images + (n * recording.samples() + start) * channels + c, count,
            Eigen::InnerStride<>(channels));
        // What belongs to no source is shared equally, so that the images add up to the mixture.
        const float share = 1.0f / sources;
        const auto offset = static_cast<float>(recording.offset(c) * share);
        const auto level = static_cast<float>(recording.level(c));
        if (const auto at = std::find(usable.begin(), usable.end(), c); at != usable.end()) {
          out = offset + level * chunk.image(order[n], at - usable.begin());
          for (const Peak& peak : recording.added_peaks(index, c)) {
            out[peak.sample - start] -= level * share * peak.excess;
          }
          continue;
        }
        // A left-out channel follows the usable ones as far as they predict it.
        out = offset + level * share * chunk.channel(c);
        for (std::size_t u = 0; u < usable.size(); ++u) {
          const double weight =
              recording.choice().prediction(c, usable[u]) * recording.level(usable[u]);
          out += static_cast<float>(weight) *
                 (chunk.image(order[n], u) - share * chunk.channel(usable[u]));
        }
      }
      const Samples written(images + (n * recording.samples() + start) * channels,
                            count * channels);
      peaks[index] = std::max(peaks[index], written.abs().maxCoeff());
    }
  });
  limit_images(recording, peaks, sources, images, workers);
  return order;
}

void write_demixing(const Recording& recording, const Matrices& matrices, const Order& order,
                    std::complex<float>* demixing) {
  const std::vector<int>& usable = recording.usable();
  const std::ptrdiff_t row = recording.channels(), matrix = row * matrices.sources;
  std::fill_n(demixing, matrices.bins * matrix, 0.0f);
  for (int n = 0; n < matrices.sources; ++n) {
    for (int u = 0; u < matrices.channels; ++u) {
      const auto gain = static_cast<float>(recording.level(usable[0]) / recording.level(usable[u]));
      for (int k = 0; k < matrices.bins; ++k) {
        demixing[k * matrix + n * row + usable[u]] =
            gain * matrices.mixing(k, 0, order[n]) * matrices.demixing(k, order[n], u);
      }
    }
  }
}

}  // namespace mbica::detail
