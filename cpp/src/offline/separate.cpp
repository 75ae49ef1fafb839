// The driver for programs without Python. python/mbica/_arrays/driver.py is its twin.
#include "mbica/separate.hpp"

#include "base/refusals.hpp"
#include "dsp/stft.hpp"
#include "mbica/debleed.hpp"
#include "offline/in_memory.hpp"
#include "offline/requests.hpp"
#include "offline/session.hpp"

namespace mbica {
namespace {

using namespace detail;

constexpr std::size_t kPieceSamples = 1 << 16;

void run_passes(Separation& separation, Workers& workers) {
  const Recording& recording = separation.recording();
  while (const std::optional<Pass> next = separation.next_pass()) {
    const Pass& pass = *next;
    Stage& stage = separation.begin(pass);
    Stft stft(separation.inputs(), recording.samples(), pass.window, pass.length, pass.hop,
              workers);
    stft.visit(pass.observed, [&](auto... frame) { stage.observe(frame...); });
    stage.fit(static_cast<int>(pass.observed.size()), workers);
    const int rows = stage.outputs().written * static_cast<int>(recording.usable().size());
    stft.filter([&](auto... frame) { stage.apply(frame...); }, rows,
                separation.outputs(stage.outputs()), pass.wanted_from);
    separation.end(pass);
  }
}

// After the survey. read(start) gives the piece of the recording from there on.
template <class Read>
void run_segments(Session& session, int channels, Parts parts, Read read,
                  const std::function<void(Sound&)>& write, Workers& workers) {
  for (std::size_t fed = 0; !session.is_finished();) {
    if (Separation* separation = session.next()) {
      run_passes(*separation, workers);
      const auto [sources, samples] = session.settle();
      Sound piece;
      session.write(make_room(piece, sources, samples, channels, session.shadows(), parts));
      write(piece);
    } else {
      const Input piece = read(fed);
      require(piece.samples() > 0, Cause::kFormat,
              "the recording was shorter at its second reading");
      session.feed(piece);
      fed += piece.samples();
    }
  }
}

// Copies a piece into place. Sources that are new in it were silent before.
void place(const Sound& piece, std::size_t start, std::size_t samples, Parts parts, Sound& whole) {
  const int sources = piece.sources().channels();
  const int shadows = static_cast<int>(piece.shadow_data.size() / piece.source_data.size());
  const std::size_t before = whole.source_data.size();
  make_room(whole, sources, samples, piece.channels, shadows, parts);
  for (int i = shadows - 1; i > 0 && before < whole.source_data.size(); --i) {
    const auto old = whole.shadow_data.begin() + i * before;
    std::rotate(old, old + before,
                whole.shadow_data.begin() + i * whole.source_data.size() + before);
  }
  const auto copy = [&](const std::vector<float>& from, int rows, std::size_t width,
                        std::vector<float>& to) {
    for (int n = 0; n < rows; ++n)
      std::copy_n(&from[n * piece.samples * width], piece.samples * width,
                  &to[(n * samples + start) * width]);
  };
  copy(piece.source_data, sources, 1, whole.source_data);
  copy(piece.shadow_data, shadows * sources, 1, whole.shadow_data);
  if (parts == Parts::kSources) return;
  copy(piece.images, sources, piece.channels, whole.images);
  copy(piece.residual_data, 1, piece.channels, whole.residual_data);
}

// By exchanges, to need no second copy.
void reorder(std::vector<int> order, Sound& sound) {
  for (std::size_t n = 0; n < order.size(); ++n) {
    const auto exchange = [&](float* rows, std::size_t size) {
      const auto row = [&](std::size_t i) { return rows + i * (size / order.size()); };
      if (order[n] != static_cast<int>(n)) std::swap_ranges(row(n), row(n + 1), row(order[n]));
    };
    const std::size_t size = sound.source_data.size();
    exchange(sound.images.data(), sound.images.size());
    exchange(sound.source_data.data(), size);
    for (std::size_t at = 0; at < sound.shadow_data.size(); at += size)
      exchange(&sound.shadow_data[at], size);
    *std::find(order.begin() + n, order.end(), static_cast<int>(n)) = order[n];
  }
}

Result separate_in_memory(Input mixture, int sample_rate, const Options& options, Parts parts) {
  Workers workers(options, mixture.samples() * mixture.channels());
  Session session(mixture.channels(), sample_rate, options, {/*in_memory=*/true}, workers);
  session.survey(mixture, true);
  Sound sound;
  std::size_t written = 0;
  const auto read = [&](std::size_t start) {
    return mixture.part(start, std::min(kPieceSamples, mixture.samples() - start));
  };
  run_segments(
      session, mixture.channels(), parts, read,
      [&](Sound& piece) {
        if (piece.samples == mixture.samples()) return void(sound = std::move(piece));
        place(piece, written, mixture.samples(), parts, sound);
        written += piece.samples;
      },
      workers);
  OrderedSummary summary = session.summarise();
  reorder(summary.order, sound);
  return {std::move(summary), std::move(sound)};
}

OrderedSummary run_in_pieces(const Reader& read, int channels, int sample_rate, const Writer& write,
                             const Options& options, Delivery delivery) {
  Workers workers(options, std::numeric_limits<int>::max());
  Session session(channels, sample_rate, options, delivery, workers);
  std::vector<float> buffer(kPieceSamples * channels);
  const auto read_piece = [&](std::size_t start) {
    const std::size_t samples =
        read(start, Output::interleaved(buffer.data(), kPieceSamples, channels));
    return Input::interleaved(buffer.data(), std::min(samples, kPieceSamples), channels);
  };
  std::size_t start = 0;
  for (bool last = false; !last;) {
    const Input piece = read_piece(start);
    session.survey(piece, last = piece.samples() == 0);
    start += piece.samples();
  }
  run_segments(session, channels, Parts::kAll, read_piece, write, workers);
  return session.summarise();
}

// As much as fits. Returns how many samples that is.
std::size_t copy(Input from, Output to) {
  const std::size_t samples = std::min(from.samples(), to.samples());
  for (int c = 0; c < from.channels(); ++c) {
    for (std::size_t i = 0; i < samples; ++i) to(i, c) = from(i, c);
  }
  return samples;
}

}  // namespace

Result separate(Input mixture, int sample_rate, const Options& options) {
  return separate_in_memory(mixture, sample_rate, options, Parts::kAll);
}

Result detail::separate_sources(Input mixture, int sample_rate, const Options& options) {
  return separate_in_memory(mixture, sample_rate, options, Parts::kSources);
}

OrderedSummary separate_in_pieces(const Reader& read, int channels, int sample_rate,
                                  const Writer& write, const Options& options) {
  return run_in_pieces(read, channels, sample_rate, write, options, {});
}

std::vector<Note> debleed_in_pieces(const Reader& read, int channels, int sample_rate,
                                    const std::function<void(Input piece)>& write,
                                    const DebleedOptions& options) {
  Options general;
  general.denoise = options.denoise;
  general.threads = options.threads;
  general.cancelled = options.cancelled;
  Delivery delivery;
  delivery.tracks = true;
  return run_in_pieces(
             read, channels, sample_rate, [&](const Sound& piece) { write(piece.residual()); },
             general, delivery)
      .notes;
}

std::vector<Note> debleed(Input tracks, int sample_rate, Output cleaned,
                          const DebleedOptions& options) {
  require(!tracks.is_null() && !cleaned.is_null() && cleaned.samples() == tracks.samples() &&
              cleaned.channels() == tracks.channels(),
          Cause::kFormat, "the output must have the shape of the tracks");
  std::size_t written = 0;
  return debleed_in_pieces(
      [&](std::size_t start, Output buffer) {
        return copy(tracks.part(start, tracks.samples() - start), buffer);
      },
      tracks.channels(), sample_rate,
      [&](Input piece) { written += copy(piece, cleaned.part(written, piece.samples())); },
      options);
}

Settings separate(Input mixture, int sample_rate, Output sources, Options options) {
  require(!sources.is_null() && sources.samples() == mixture.samples(), Cause::kFormat,
          "the output must be as long as the mixture");
  require(options.n_sources.value_or(sources.channels()) == sources.channels(), Cause::kFormat,
          "the output must have one channel for each of {n_sources}");
  options.n_sources = sources.channels();
  const Result result = separate_sources(mixture, sample_rate, options);
  copy(result.sources(), sources);
  return result.settings;
}

Matrices estimate_matrices(Spectra spectra, int sample_rate, const Options& options) {
  check_spectra(spectra);
  check_sample_rate(sample_rate);
  Settings settings = choose_method(options);
  settings.sample_rate = sample_rate;
  settings.n_sources = one_per_channel_unless(options.n_sources, spectra.channels);
  Workers workers(options, std::size_t{1} * spectra.frames * spectra.bins);
  return find_matrices(spectra, settings, workers);
}

}  // namespace mbica
