#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr int kSamplesPerJob = 1 << 15;

}  // namespace

Stft::Stft(Signals signals, std::int64_t samples, Window window, int length, int hop,
           Workers& workers)
    : signals_(std::move(signals)),
      framing_(window, length, hop, samples),
      workers_(workers),
      spectra_(workers.count(), signals_.size() * bins()) {
  for (int worker = 0; worker < workers.count(); ++worker)
    scratch_.push_back(framing_.make_scratch());
}

Frame Stft::analyse(std::int64_t start, int worker) {
  for (std::size_t i = 0; i < signals_.size(); ++i) {
    framing_.analyse(signals_[i], start, spectra_[worker] + i * bins(), scratch_[worker]);
  }
  return {spectra_[worker], bins()};
}

void Stft::visit(const Starts& starts, const Visitor& visitor) {
  const int batch = ceil_div(kSamplesPerJob, framing_.length());
  workers_.run(in_batches(static_cast<int>(starts.size()), batch, [&](int index, int worker) {
    visitor(index, analyse(starts[index], worker), worker);
  }));
}

void Stft::filter(const Filter& frame_filter, int outputs, Rows<float>& rows,
                  std::int64_t wanted_from) {
  const int length = framing_.length(), hop = framing_.hop();
  const std::int64_t samples = framing_.samples();
  const Starts starts = all_frames(length, hop, samples);
  const int batch = std::max(ceil_div(kSamplesPerJob, length), ceil_div(length, hop));
  Rows<Fft::Complex> filtered(workers_.count(), static_cast<std::size_t>(outputs) * bins());

  const int skipped = static_cast<int>(
      std::upper_bound(starts.begin(), starts.end(), wanted_from - length) - starts.begin());
  const auto add_frame = [&](int count, int worker) {
    const std::int64_t start = starts[skipped + count];
    const OutputFrame frame{filtered[worker], bins()};
    frame_filter(skipped + count, analyse(start, worker), frame, worker);
    for (int i = 0; i < outputs; ++i) {
      const auto at = [&](std::int64_t t) {
        return rows[i] + std::clamp<std::int64_t>(t, 0, samples);
      };
      // Clears its own span and the next batch's, while in cache.
      if (count % (2 * batch) == 0)
        std::fill(at(start), at(start + std::int64_t{2} * batch * hop), 0.0f);
      framing_.add(frame[i], start, rows[i], scratch_[worker]);
    }
  };
  const Step batches = in_batches(static_cast<int>(starts.size()) - skipped, batch, add_frame);
  // A batch overlaps only its neighbours, so the even ones run together, and then the odd ones.
  for (const int parity : {0, 1}) {
    workers_.run({(batches.jobs + 1 - parity) / 2,
                  [&](int job, int worker) { batches.run(2 * job + parity, worker); }});
  }
}

}  // namespace mbica::detail
