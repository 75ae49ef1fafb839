#include "mbica/mbica.h"

#include <algorithm>

#include "mbica/mbica.hpp"
#include "offline/in_memory.hpp"

using mbica::Input;
using mbica::Output;

struct MbicaStream : mbica::Stream {
  using Stream::Stream;
};

namespace {

int error_for(mbica::Refusal::Kind kind) {
  using Kind = mbica::Refusal::Kind;
  if (kind == Kind::kNotFinite) return MBICA_NOT_FINITE;
  if (kind == Kind::kSilent) return MBICA_SILENT;
  if (kind == Kind::kTooShort) return MBICA_TOO_SHORT;
  return kind == Kind::kTooFewChannels ? MBICA_TOO_FEW_CHANNELS : MBICA_BAD_ARGUMENT;
}

template <class Call>
int guarded(Call call) noexcept {
  try {
    return call();
  } catch (const mbica::Refusal& refusal) {
    return error_for(refusal.kind());
  } catch (const std::bad_alloc&) {
    return MBICA_OUT_OF_MEMORY;
  } catch (...) {
    return MBICA_INTERNAL_ERROR;
  }
}

std::optional<int> unless_zero(int value) { return value ? std::optional(value) : std::nullopt; }

int status(bool accepted) { return accepted ? MBICA_OK : MBICA_BAD_ARGUMENT; }

}  // namespace

const char* mbica_strerror(int error) {
  switch (error) {
    case MBICA_BAD_ARGUMENT:
      return "an argument is null or out of range";
    case MBICA_NOT_FINITE:
      return "the recording holds NaN, infinite or enormous values";
    case MBICA_SILENT:
      return "the recording is silent";
    case MBICA_TOO_SHORT:
      return "the recording is too short";
    case MBICA_TOO_FEW_CHANNELS:
      return "too few of the channels are microphones of their own";
    case MBICA_BUFFER_TOO_SMALL:
      return "there are more sources than the buffer has room for";
    case MBICA_OUT_OF_MEMORY:
      return "out of memory";
    default:
      return error >= MBICA_OK ? "success" : "internal error";
  }
}

int mbica_separate(const float* mixture, size_t samples, int channels, int sample_rate,
                   const MbicaOptions* options, float* sources, int most_sources) {
  if (!sources) return MBICA_BAD_ARGUMENT;
  return guarded([&]() -> int {
    const MbicaOptions given = options ? *options : MbicaOptions{};
    mbica::Options chosen;
    chosen.n_sources = unless_zero(given.n_sources);
    chosen.denoise = !given.keep_noise;
    chosen.dereverb = given.dereverb;
    chosen.threads = unless_zero(given.threads);
    const mbica::Result result = mbica::detail::separate_sources(
        Input::interleaved(mixture, samples, channels), sample_rate, chosen);
    if (result.sources().channels() > most_sources) return MBICA_BUFFER_TOO_SMALL;
    std::copy(result.source_data.begin(), result.source_data.end(), sources);
    return result.sources().channels();
  });
}

MbicaStream* mbica_stream_create(int sample_rate, int channels, int n_sources, double latency_s,
                                 int* error) {
  MbicaStream* stream = nullptr;
  const int outcome = guarded([&] {
    stream = new MbicaStream(sample_rate, channels, unless_zero(n_sources), latency_s);
    return MBICA_OK;
  });
  if (error) *error = outcome;
  return stream;
}

void mbica_stream_destroy(MbicaStream* stream) { delete stream; }

int mbica_stream_sources(const MbicaStream* stream) {
  return stream ? stream->n_sources() : MBICA_BAD_ARGUMENT;
}

int mbica_stream_latency(const MbicaStream* stream) {
  return stream ? stream->latency() : MBICA_BAD_ARGUMENT;
}

int mbica_stream_process(MbicaStream* stream, const float* block, float* sources, size_t samples) {
  return status(stream &&
                stream->process(Input::interleaved(block, samples, stream->channels()),
                                Output::interleaved(sources, samples, stream->n_sources())));
}

int mbica_stream_process_planar(MbicaStream* stream, const float* const* block,
                                float* const* sources, size_t samples) {
  return status(stream && stream->process(Input::planar(block, samples, stream->channels()),
                                          Output::planar(sources, samples, stream->n_sources())));
}

int mbica_stream_flush(MbicaStream* stream, float* sources) {
  return status(stream && stream->flush(Output::interleaved(sources, stream->latency(),
                                                            stream->n_sources())));
}

int mbica_stream_reset(MbicaStream* stream) {
  if (stream) stream->reset();
  return status(stream);
}

int mbica_stream_active(const MbicaStream* stream, int* active) {
  if (!stream || !active) return MBICA_BAD_ARGUMENT;
  for (int n = 0; n < stream->n_sources(); ++n) active[n] = stream->active(n);
  return MBICA_OK;
}

int mbica_stream_delays(const MbicaStream* stream, float* delays_s) {
  if (!stream || !delays_s) return MBICA_BAD_ARGUMENT;
  for (int n = 0; n < stream->n_sources(); ++n) {
    for (int m = 0; m < stream->channels(); ++m) *delays_s++ = stream->delay_s(n, m);
  }
  return MBICA_OK;
}

int mbica_stream_set_denoise(MbicaStream* stream, int denoise) {
  if (stream) stream->set_denoise(denoise);
  return status(stream);
}

int mbica_stream_set_hold(MbicaStream* stream, int hold) {
  if (stream) stream->set_hold(hold);
  return status(stream);
}
