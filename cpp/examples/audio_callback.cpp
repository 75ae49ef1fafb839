// A stream inside an audio callback. A loop plays the part of the audio driver, with two
// noise sources that swell and fade, and the program reports how well they come apart.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <mbica/mbica.hpp>
#include <random>
#include <vector>

namespace {

constexpr int kSampleRate = 48000;
constexpr int kBlockSamples = 256;

// What a driver calls. It may not allocate, lock or throw, and `process` does none of these.
void audio_callback(const float* const* inputs, float* const* outputs, int samples, void* user) {
  auto& stream = *static_cast<mbica::Stream*>(user);
  stream.process(mbica::Input::planar(inputs, samples, stream.channels()),
                 mbica::Output::planar(outputs, samples, stream.n_sources()));
}

std::vector<float> swelling_noise(int samples, double swells_per_second, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> noise(0, 0.1f);
  std::vector<float> signal(samples);
  for (int i = 0; i < samples; ++i) {
    signal[i] =
        noise(random) * std::pow(std::sin(3.14159 * swells_per_second * i / kSampleRate), 4);
  }
  return signal;
}

}  // namespace

int main() {
  const int samples = 1500 * kBlockSamples;
  const std::vector<float> a = swelling_noise(samples, 0.7, 1), b = swelling_noise(samples, 1.1, 2);
  std::vector<float> left(samples), right(samples), first(samples), second(samples);
  for (int i = 0; i < samples; ++i) {
    left[i] = a[i] + b[i];
    right[i] = 0.4f * a[i] + 1.5f * b[i];
  }

  mbica::Stream stream(kSampleRate, 2);  // allocates, so make it before the audio starts
  for (int at = 0; at < samples; at += kBlockSamples) {
    const float* inputs[] = {&left[at], &right[at]};
    float* outputs[] = {&first[at], &second[at]};
    audio_callback(inputs, outputs, kBlockSamples, &stream);
  }

  double energy = 0, errors[2] = {};
  for (int i = samples / 2; i < samples; ++i) {
    const float truth = a[i - stream.latency()];
    energy += truth * truth;
    errors[0] += std::pow(first[i] - truth, 2);
    errors[1] += std::pow(second[i] - truth, 2);
  }
  const double sdr_db = 10 * std::log10(energy / std::min(errors[0], errors[1]));
  std::cout << "latency " << stream.latency() << " samples, SDR " << sdr_db << " dB\n";
  return sdr_db > 10 ? 0 : 1;
}
