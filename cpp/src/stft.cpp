#include "stft.hpp"

namespace mbica::detail {
namespace {

constexpr int kFramesPerJob = 8;

// The part of a frame that lies inside the signal.
struct Overlap {
  Eigen::Index skipped, count;
  Overlap(std::int64_t start, std::int64_t length, std::int64_t samples)
      : skipped(std::max<std::int64_t>(0, -start)),
        count(std::min(length, samples - start) - skipped) {}
};

// The least-squares inverse of the analysis window at this hop.
Eigen::ArrayXf synthesis_window(const Eigen::ArrayXf& window, int hop) {
  Eigen::ArrayXf energy = Eigen::ArrayXf::Zero(hop), result = window;
  for (int i = 0; i < window.size(); ++i) energy[i % hop] += window[i] * window[i];
  for (int i = 0; i < window.size(); ++i) result[i] /= energy[i % hop];
  return result;
}

}  // namespace

Stft::Stft(Window window, int length, std::int64_t samples, Workers& workers)
    : window_(make_window(window, length)), samples_(samples), workers_(workers) {
  for (int worker = 0; worker < workers.count(); ++worker) ffts_.emplace_back(length);
}

void Stft::analyse_frame(const Signals& signals, std::int64_t start, int worker, Complex* spectra) {
  Fft& fft = ffts_[worker];
  const auto [skipped, count] = Overlap(start, window_.size(), samples_);
  if (count < window_.size()) fft.samples.setZero();
  for (const float* signal : signals) {
    fft.samples.segment(skipped, count) =
        window_.segment(skipped, count) * Eigen::ArrayXf::Map(signal + (start + skipped), count);
    fft.forward(spectra);
    spectra += bins();
  }
}

Rows<Stft::Complex> Stft::analyse(const Signals& signals, const Starts& starts) {
  Rows<Complex> spectra(starts.size(), signals.size() * bins());
  workers_.run(
      in_batches(static_cast<int>(starts.size()), kFramesPerJob, [&](int frame, int worker) {
        analyse_frame(signals, starts[frame], worker, spectra[frame]);
      }));
  return spectra;
}

Rows<float> Stft::filter(const Signals& signals, int hop, int outputs,
                         const FrameFilter& frame_filter) {
  const int length = static_cast<int>(window_.size());
  const Eigen::ArrayXf synthesis = synthesis_window(window_, hop);
  const Rows<Complex> inputs(workers_.count(), signals.size() * bins());
  const Rows<Complex> filtered(workers_.count(), static_cast<std::size_t>(outputs) * bins());
  Rows<float> result(outputs, samples_);
  std::fill(result.begin(), result.end(), 0.0f);

  const auto add_frame = [&](int frame, int worker) {
    const std::int64_t start = std::int64_t{frame + 1} * hop - length;
    analyse_frame(signals, start, worker, inputs[worker]);
    frame_filter(inputs[worker], filtered[worker], worker);
    const auto [skipped, count] = Overlap(start, length, samples_);
    for (std::ptrdiff_t i = 0; i < outputs; ++i) {
      ffts_[worker].inverse(filtered[worker] + i * bins());
      Eigen::ArrayXf::Map(result[i] + (start + skipped), count) +=
          (synthesis * ffts_[worker].samples).segment(skipped, count);
    }
  };
  // A batch overlaps only its neighbours, so the even ones run together, and then the odd ones.
  const int frames = static_cast<int>((samples_ + length - 1) / hop);
  const Step batches =
      in_batches(frames, std::max(kFramesPerJob, ceil_div(length, hop)), add_frame);
  for (const int parity : {0, 1}) {
    workers_.run({(batches.jobs + 1 - parity) / 2,
                  [&](int job, int worker) { batches.run(2 * job + parity, worker); }});
  }
  return result;
}

}  // namespace mbica::detail
