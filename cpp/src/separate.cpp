// Samples in, samples out, for programs without Python. python/mbica/_separate.py is its twin.
#include "mbica/separate.hpp"

#include "checks.hpp"
#include "estimate.hpp"
#include "results.hpp"
#include "stft.hpp"
#include "wiener.hpp"

namespace mbica {
namespace {

using namespace detail;
using Complex = std::complex<float>;

Matrices estimate_from_samples(Stft& stft, const Stft::Signals& mixture, const Plan& plan,
                               Workers& workers) {
  const Rows<Complex> frames = stft.analyse(mixture, plan.estimation_frames);
  const Spectra spectra{frames[0],       static_cast<int>(plan.estimation_frames.size()),
                        stft.bins(),     static_cast<int>(mixture.size()),
                        frames.length(), 1,
                        stft.bins()};
  const Settings& settings = plan.settings;
  return estimate(spectra, settings, select_bins(settings.lateral_bins, settings.subsample),
                  workers);
}

// The minimal distortion principle: an image is a source times its mixing column.
Rows<float> linear_images(Stft& stft, const Stft::Signals& mixture, const Matrices& matrices,
                          const Plan& plan) {
  const int channels = matrices.channels;
  const auto at = [&](auto* first, std::ptrdiff_t row = 0) {
    return Eigen::ArrayXcf::Map(first + row * matrices.bins, matrices.bins);
  };
  return stft.filter(
      mixture, plan.linear_outputs * channels, [&](const Complex* inputs, Complex* images, int) {
        for (int n = 0; n < plan.linear_outputs; ++n) {
          auto source = at(images, n * channels);  // becomes its image at the first channel, last
          source.setZero();
          for (int m = 0; m < channels; ++m)
            source += at(&matrices.demixing(0, n, m)) * at(inputs, m);
          for (int m = channels - 1; m >= 0; --m) {
            at(images, n * channels + m) = at(&matrices.mixing(0, m, n)) * source;
          }
        }
      });
}

Rows<float> wiener_images(const Rows<float>& linear, const Stft::Signals& mixture, const Plan& plan,
                          Workers& workers) {
  const int channels = static_cast<int>(mixture.size()), sources = plan.settings.n_sources;
  const int length = plan.settings.wiener_length,
            slots = static_cast<int>(plan.wiener_frames.size());
  Stft::Signals parts;
  for (int row = 0; row < plan.linear_outputs * channels; ++row) parts.push_back(linear[row]);
  parts.insert(parts.end(), mixture.begin(), mixture.end());

  Stft stft(Window::kSine, length, length / 2, linear.length(), workers);
  Wiener wiener(stft.bins(), plan.linear_outputs + 1, sources, channels, slots);
  const Rows<Complex> examples = stft.analyse(parts, plan.wiener_frames);
  for (int slot = 0; slot < slots; ++slot) wiener.remember({examples[slot], stft.bins()}, slot);
  wiener.learn(slots);

  std::vector<Buffer<float>> scratch;
  for (int worker = 0; worker < workers.count(); ++worker) scratch.push_back(wiener.make_scratch());
  return stft.filter(parts, (sources - 1) * channels,
                     [&](Complex* inputs, Complex* images, int worker) {
                       wiener.filter({inputs, stft.bins()}, {images, stft.bins()}, scratch[worker]);
                     });
}

}  // namespace

Result separate(Input mixture, int sample_rate, const Options& options) {
  check_request(mixture.samples(), mixture.channels(), sample_rate, options);
  Workers workers(options, mixture.samples() * mixture.channels());
  Recording recording(mixture, workers);
  const Plan plan = make_plan(recording, sample_rate, options, workers);
  const Settings& settings = plan.settings;
  Stft::Signals usable;
  for (const int channel : recording.usable()) usable.push_back(recording.row(channel));

  Stft stft(settings.window, settings.window_length, plan.filter_hop, recording.samples(), workers);
  const Matrices matrices = estimate_from_samples(stft, usable, plan, workers);
  Rows<float> images = linear_images(stft, usable, matrices, plan);
  int given = plan.linear_outputs;
  if (settings.wiener_length > 0) {
    images = wiener_images(images, usable, plan, workers);
    given = settings.n_sources - 1;
  }

  Result result{settings, mixture.samples(), mixture.channels(), {}, {}};
  result.images.resize(result.samples * result.channels * settings.n_sources);
  result.demixing.resize(std::size_t{1} * matrices.bins * settings.n_sources * result.channels);
  const Order order =
      write_images(recording, images[0], given, settings.n_sources, result.images.data(), workers);
  write_demixing(recording, matrices, order, result.demixing.data());
  return result;
}

Settings separate(Input mixture, int sample_rate, Output sources, Options options) {
  require(!sources.is_null() && sources.samples() == mixture.samples(),
          "the output must be as long as the mixture");
  require(options.n_sources.value_or(sources.channels()) == sources.channels(),
          "the output must have one channel for each of n_sources");
  options.n_sources = sources.channels();
  const Result result = separate(mixture, sample_rate, options);
  const Input found = result.sources();
  for (int n = 0; n < found.channels(); ++n) {
    for (std::size_t i = 0; i < found.samples(); ++i) sources(i, n) = found(i, n);
  }
  return result.settings;
}

}  // namespace mbica
