#include "stft.hpp"

namespace mbica::detail {
namespace {

constexpr int kFramesPerJob = 8;

}  // namespace

Stft::Stft(Window window, int length, int hop, std::int64_t samples, Workers& workers)
    : framing_(window, length, hop, samples), workers_(workers) {
  for (int worker = 0; worker < workers.count(); ++worker) {
    scratch_.push_back(framing_.make_scratch());
  }
}

void Stft::analyse_frame(const Signals& signals, std::int64_t start, int worker, Complex* spectra) {
  for (const float* signal : signals) {
    framing_.analyse(signal, start, spectra, scratch_[worker]);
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

Rows<float> Stft::filter(const Signals& signals, int outputs, const FrameFilter& frame_filter) {
  const int length = framing_.length(), hop = framing_.hop();
  const Rows<Complex> inputs(workers_.count(), signals.size() * bins());
  const Rows<Complex> filtered(workers_.count(), static_cast<std::size_t>(outputs) * bins());
  Rows<float> result(outputs, framing_.samples());
  std::fill(result.begin(), result.end(), 0.0f);

  const auto add_frame = [&](int frame, int worker) {
    const std::int64_t start = std::int64_t{frame + 1} * hop - length;
    analyse_frame(signals, start, worker, inputs[worker]);
    frame_filter(inputs[worker], filtered[worker], worker);
    for (std::ptrdiff_t i = 0; i < outputs; ++i) {
      framing_.add(filtered[worker] + i * bins(), start, result[i], scratch_[worker]);
    }
  };
  // A batch overlaps only its neighbours, so the even ones run together, and then the odd ones.
  const int frames = static_cast<int>((framing_.samples() + length - 1) / hop);
  const Step batches =
      in_batches(frames, std::max(kFramesPerJob, ceil_div(length, hop)), add_frame);
  for (const int parity : {0, 1}) {
    workers_.run({(batches.jobs + 1 - parity) / 2,
                  [&](int job, int worker) { batches.run(2 * job + parity, worker); }});
  }
  return result;
}

}  // namespace mbica::detail
