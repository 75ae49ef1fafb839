#pragma once

#include <algorithm>
#include <cmath>
#include <mbica/mbica.hpp>
#include <random>
#include <vector>

// Bursts of noise that reach each microphone with their own gain and delay.
struct Scene {
  static constexpr int kRate = 8000;

  int sources, channels;
  std::size_t samples;
  std::vector<float> mixture;             // interleaved
  std::vector<std::vector<float>> truth;  // each source at the first microphone

  Scene(int source_count, int channel_count, double seconds)
      : sources(source_count),
        channels(channel_count),
        samples(static_cast<std::size_t>(seconds * kRate)),
        mixture(samples * channels),
        truth(sources, std::vector<float>(samples)) {
    std::mt19937 random(7);
    std::normal_distribution<float> normal;
    for (int n = 0; n < sources; ++n) {
      float loudness = 0;
      for (std::size_t i = 0; i < samples; ++i) {
        if (i % (kRate / 5 + 170 * n) == 0)
          loudness = 0.02f * std::pow(std::abs(normal(random)), 2.0f);
        truth[n][i] = loudness * normal(random);
      }
      for (int m = 0; m < channels; ++m) {
        const float gain = m == 0 ? 1 : m == n ? 1.0f : -0.8f - 0.1f * n;
        const std::size_t delay = m * (n + 1) % 4;
        for (std::size_t i = delay; i < samples; ++i)
          mixture[i * channels + m] += gain * truth[n][i - delay];
      }
    }
    for (float& sample : mixture) sample += 3e-4f * normal(random);
  }

  mbica::Input input() const {
    return mbica::Input::interleaved(mixture.data(), samples, channels);
  }

  // The worst source's SDR from `start` on, against the output that suits it best.
  double worst_sdr_db(mbica::Input outputs, std::size_t start = 0, std::size_t delay = 0) const {
    double worst = 1e9;
    for (const std::vector<float>& source : truth) {
      double best = -1e9;
      for (int n = 0; n < outputs.channels(); ++n) {
        double energy = 0, error = 0;
        for (std::size_t i = start; i + delay < outputs.samples(); ++i) {
          energy += source[i] * source[i];
          error += std::pow(outputs(i + delay, n) - source[i], 2);
        }
        best = std::max(best, 10 * std::log10(energy / error));
      }
      worst = std::min(worst, best);
    }
    return worst;
  }
};
