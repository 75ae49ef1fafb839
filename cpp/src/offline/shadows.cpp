#include "offline/shadows.hpp"

#include "base/refusals.hpp"

namespace mbica::detail {

// An offset and mended peaks belong to no part, so each takes the share that it has of the mixture.
Recording condition_like(const Recording& recording, Input shadow) {
  const std::int64_t samples = recording.samples(),
                     lead = samples - static_cast<std::int64_t>(shadow.samples());
  Recording like{Rows<float>(recording.channels(), samples),
                 recording.offsets,
                 recording.levels,
                 recording.gate,
                 recording.choice,
                 recording.input_peaks,
                 {},
                 {},
                 recording.added_peaks};
  Eigen::ArrayXf mixture;
  for (int c = 0; c < recording.channels(); ++c) {
    auto row = Eigen::ArrayXf::Map(like.rows[c], samples).setZero();
    for (std::int64_t i = lead; i < samples; ++i) row[i] = shadow(i - lead, c);
    require(row.allFinite(), Cause::kNotFinite,
            "one of the {shadows} holds NaN or infinite samples");
    double product = 0, energy = std::numeric_limits<double>::min();
    for (int index = static_cast<int>(lead / kChunkSamples); index < count_chunks(samples);
         ++index) {
      const std::int64_t start = std::max(lead, index * kChunkSamples);
      recording.original(
          {index, start, static_cast<int>(std::min(samples, (index + 1) * kChunkSamples) - start)},
          c, mixture);
      product += (mixture.cast<double>() * row.segment(start, mixture.size()).cast<double>()).sum();
      energy += mixture.cast<double>().square().sum();
    }
    like.offsets[c] *= product / energy;
    row = (row - static_cast<float>(like.offsets[c])) / static_cast<float>(like.levels[c]);
    for (int index = 0; index < count_chunks(samples); ++index) {
      for (Peak& peak : like.added_peaks[index * recording.channels() + c])
        row[peak.sample] += peak.excess *= static_cast<float>(product / energy);
    }
  }
  return like;
}

}  // namespace mbica::detail
