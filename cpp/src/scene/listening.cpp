#include "scene/listening.hpp"

#include "base/floors.hpp"
#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

// By band of 16 bins: [frame][channel].
Rows<Lanes> analyse(const Signals& signals, const Eigen::ArrayXf& gains, std::int64_t samples,
                    int length, int frames, int bands, Workers& workers) {
  const Kernels& kernels = choose_kernels();
  const int channels = static_cast<int>(signals.size());
  Starts starts;
  for (std::int64_t t = 0; t < frames; ++t) starts.push_back(t * length / 2 - length / 4);
  Rows<Lanes> spectra(bands, starts.size() * 2 * channels, workers.recycler());
  const bool scaled = (gains != 1).any();
  Stft(signals, samples, Window::kSine, length, length / 2, workers)
      .visit(starts, [&](std::ptrdiff_t t, Frame frame, int) {
        kernels.split_bands(floats(Frame{frame.first + kFirstBin, frame.stride}), channels,
                            bands * kLanes, spectra.length(), spectra[0] + t * 2 * channels);
        for (int band = 0; scaled && band < bands; ++band) {
          for (int i = 0; i < 2 * channels; ++i)
            array_of(spectra[band][t * 2 * channels + i]) *= gains[i / 2];
        }
      });
  return spectra;
}

void add_sounds(const Table& powers, const ListenedPowers& noise_floor, Heard& heard) {
  FrameSounds sounds(static_cast<int>(powers.rows()));
  sounds.describe(0, powers, noise_floor);
  sounds.find_voicing();
  for (int t = 0; t < powers.rows(); ++t) {
    const float evidence =
        onset_weights(powers.row(t), powers.row(std::max(0, t - 1)), noise_floor).mean();
    add_frame(sounds, t, evidence, std::log(powers.row(t).mean()),
              heard.moments[t / kMomentFrames]);
  }
  heard.voicing_cues = sounds.cues();
}

}  // namespace

ListenedPowers onset_weights(const ListenedPowers& powers, const ListenedPowers& before,
                             const ListenedPowers& noise_floor) {
  return (1 - noise_floor / powers).max(0.0f) * (1 - before / powers).max(0.0f);
}

void add_frame(const FrameSounds& sounds, int frame, float evidence, float log_power,
               Sighting& moment) {
  const float share = evidence / kMomentFrames, voiced = share * sounds.voicing()[frame];
  moment.evidence += share;
  moment.voicing += voiced;
  moment.log_power += share * log_power;
  moment.cepstrum += voiced * sounds.cepstra().row(frame).array();
  int pitch;
  const float clearness = std::max(0.0f, sounds.pitches().row(frame).maxCoeff(&pitch));
  moment.pitches[pitch] += voiced * clearness * clearness;
}

void pool_band(const Lanes* sums, int band, int entries, Sighting& moment) {
  constexpr int kPooled = kLanes / kPooledBins;
  for (int i = 0; i < entries; ++i) {
    array_of(moment.directions[band / kPooledBins * entries + i])
        .segment<kPooled>(band % kPooledBins * kPooled) =
        Eigen::Array<float, kPooledBins, kPooled>::Map(sums[i].lane).colwise().sum();
  }
}

int listened_bands(int frame_length) {
  return kPooledBins * std::min(kGroups, (frame_length / 2 - kFirstBin) / (kPooledBins * kLanes));
}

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
  const int bands = listened_bands(length);
  const Rows<Lanes> spectra = analyse(signals, gains, samples, length, frames, bands, workers);

  Heard heard{std::vector<Sighting>(moments, {std::vector<Lanes>(kGroups * entries)}), {}};
  Table powers = Table::Constant(frames, kListenedBins, kDigitalSilence);
  ListenedPowers noise_floor = ListenedPowers::Constant(2 * kDigitalSilence);
  Rows<Lanes> band_powers(workers.count(), frames), sums(workers.count(), moments * entries);
  const auto add_band = [&](int band, int worker) {
    Lanes floor;
    kernels.onset_directions(spectra[band], channels, moments, kMomentFrames, band_powers[worker],
                             &floor, sums[worker]);
    noise_floor.segment<kLanes>(band * kLanes) += array_of(floor);
    powers.middleCols<kLanes>(band * kLanes) +=
        Table::Map(band_powers[worker]->lane, frames, kLanes);
    for (int moment = 0; moment < moments; ++moment)
      pool_band(sums[worker] + moment * entries, band, entries, heard.moments[moment]);
  };
  workers.run(in_batches(bands, kPooledBins, add_band));
  add_sounds(powers, noise_floor, heard);
  return heard;
}

}  // namespace mbica::detail
