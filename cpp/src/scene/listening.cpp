#include "scene/listening.hpp"

#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr float kSilentPower = 1e-9f;  // signals arrive near unit power

// By band of 16 bins: [frame][channel].
Rows<Lanes> analyse(const Signals& signals, const Eigen::ArrayXf& gains, std::int64_t samples,
                    int length, int frames, int bands, Workers& workers) {
  const Kernels& kernels = choose_kernels();
  const int channels = static_cast<int>(signals.size());
  Starts starts;
  for (std::int64_t t = 0; t < frames; ++t) starts.push_back(t * length / 2 - length / 4);
  Rows<Lanes> spectra(bands, starts.size() * 2 * channels);
  const bool scaled = (gains != 1).any();
  Stft(signals, samples, Window::kSine, length, length / 2, workers)
      .visit(starts, [&](std::ptrdiff_t t, Frame frame, int) {
        kernels.split_bands(floats(Frame{frame.first + kFirstBin, frame.stride}), channels, bands,
                            spectra.length(), spectra[0] + t * 2 * channels);
        for (int band = 0; scaled && band < bands; ++band) {
          for (int i = 0; i < 2 * channels; ++i)
            array_of(spectra[band][t * 2 * channels + i]) *= gains[i / 2];
        }
      });
  return spectra;
}

// Each frame counts by how much of it is new and above the noise.
void add_sounds(const Table& powers, const Eigen::RowVectorXf& noise_floor, Heard& heard) {
  FrameSounds sounds = describe_frames(powers, noise_floor);
  const Eigen::ArrayXf voicing = find_voicing(sounds.cues);
  for (int t = 0; t < powers.rows(); ++t) {
    const Eigen::Array<float, 1, kListenedBins> inverse = powers.row(t).array().inverse();
    const float evidence = ((1 - noise_floor.array() * inverse).max(0.0f) *
                            (1 - powers.row(std::max(0, t - 1)).array() * inverse).max(0.0f))
                               .mean() /
                           kMomentFrames;
    const float voiced = evidence * voicing[t];
    Sighting& moment = heard.moments[t / kMomentFrames];
    moment.evidence += evidence;
    moment.voicing += voiced;
    moment.log_power += evidence * std::log(powers.row(t).mean());
    moment.cepstrum += voiced * sounds.cepstra.row(t).array();
    int pitch;
    const float clearness = std::max(0.0f, sounds.pitches.row(t).maxCoeff(&pitch));
    moment.pitches[pitch] += voiced * clearness * clearness;
  }
  heard.voicing_cues = std::move(sounds.cues);
}

}  // namespace

std::vector<int> spatial_channels(const std::vector<int>& channels) {
  const std::size_t count = std::min<std::size_t>(channels.size(), kMostSpatialChannels);
  std::vector<int> chosen;
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(channels[i * channels.size() / count]);
  return chosen;
}

Heard listen(const Signals& signals, const Eigen::ArrayXf& gains, std::int64_t samples,
             int sample_rate, Workers& workers) {
  const Kernels& kernels = choose_kernels();
  const int length = fft_length(kListeningSeconds * sample_rate),
            channels = static_cast<int>(signals.size()), entries = channels * channels;
  const int moments = static_cast<int>(samples / moment_samples(sample_rate)),
            frames = moments * kMomentFrames;
  if (moments == 0) return {};
  // At a low rate, the top groups stay empty.
  const int groups = std::min(kGroups, (length / 2 - kFirstBin) / (kPooledBins * kLanes));
  const Rows<Lanes> spectra =
      analyse(signals, gains, samples, length, frames, kPooledBins * groups, workers);

  Heard heard{std::vector<Sighting>(moments, {std::vector<Lanes>(kGroups * entries)}), {}};
  Table powers = Table::Constant(frames, kListenedBins, kSilentPower);
  Eigen::RowVectorXf noise_floor = Eigen::RowVectorXf::Constant(kListenedBins, 2 * kSilentPower);
  Rows<Lanes> band_powers(workers.count(), frames), sums(workers.count(), moments * entries);
  const auto add_band = [&](int band, int worker) {
    Lanes floor;
    kernels.onset_directions(spectra[band], channels, moments, kMomentFrames, band_powers[worker],
                             &floor, sums[worker]);
    noise_floor.segment<kLanes>(band * kLanes).array() += array_of(floor);
    powers.middleCols<kLanes>(band * kLanes) +=
        Table::Map(band_powers[worker]->lane, frames, kLanes);
    for (int i = 0; i < moments * entries; ++i) {
      Lanes& pooled =
          heard.moments[i / entries].directions[band / kPooledBins * entries + i % entries];
      array_of(pooled).segment<kLanes / kPooledBins>(band % kPooledBins * kLanes / kPooledBins) =
          Eigen::Array<float, kPooledBins, kLanes / kPooledBins>::Map(sums[worker][i].lane)
              .colwise()
              .sum();
    }
  };
  workers.run(in_batches(kPooledBins * groups, kPooledBins, add_band));
  add_sounds(powers, noise_floor, heard);
  return heard;
}

}  // namespace mbica::detail
