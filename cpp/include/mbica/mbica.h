/* The C interface: blind separation of sound sources recorded by two or more microphones.
 *
 * Samples are floats in the caller's buffers. A call returns MBICA_OK or a count, or else a
 * negative error. No exception leaves it. */
#ifndef MBICA_H
#define MBICA_H

#include <stddef.h>

#include "mbica/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  MBICA_OK = 0,
  MBICA_BAD_ARGUMENT = -1,
  MBICA_NOT_FINITE = -2,
  MBICA_SILENT = -3,
  MBICA_TOO_SHORT = -4,
  MBICA_TOO_FEW_CHANNELS = -5,
  MBICA_BUFFER_TOO_SMALL = -6,
  MBICA_OUT_OF_MEMORY = -7,
  MBICA_INTERNAL_ERROR = -8
};

MBICA_API const char* mbica_strerror(int error);

/* Zero everywhere gives the defaults. */
typedef struct {
  int n_sources;  /* 0 counts them */
  int keep_noise; /* shares it among the sources */
  int dereverb;
  int threads;
} MbicaOptions;

/* Returns the number of sources. mixture: [sample][channel]. sources: [source][sample], with room
 * for `most_sources`; eight is always enough. `options` may be null. */
MBICA_API int mbica_separate(const float* mixture, size_t samples, int channels, int sample_rate,
                             const MbicaOptions* options, float* sources, int most_sources);

/* Separates talkers as the samples arrive. Only create and destroy allocate. The other
 * calls are safe on an audio thread, from one thread at a time. */
typedef struct MbicaStream MbicaStream;

/* n_sources: room for 1 to 8 talkers, or 0 for one per channel. latency_s: from 0.004 up; 0.128 is
 * usual. Returns null on failure. `error` may be null. */
MBICA_API MbicaStream* mbica_stream_create(int sample_rate, int channels, int n_sources,
                                           double latency_s, int* error);
MBICA_API void mbica_stream_destroy(MbicaStream* stream);

MBICA_API int mbica_stream_sources(const MbicaStream* stream);
MBICA_API int mbica_stream_latency(const MbicaStream* stream); /* samples */

/* block: [sample][channel]. sources: [sample][source]. They may be the same memory. */
MBICA_API int mbica_stream_process(MbicaStream* stream, const float* block, float* sources,
                                   size_t samples);
/* The same with a pointer for each channel and source. */
MBICA_API int mbica_stream_process_planar(MbicaStream* stream, const float* const* block,
                                          float* const* sources, size_t samples);
/* Writes the last `latency` samples, [sample][source]. What was learnt is kept until reset. */
MBICA_API int mbica_stream_flush(MbicaStream* stream, float* sources);
MBICA_API int mbica_stream_reset(MbicaStream* stream);

/* active: [source], 1 where someone speaks in the last samples that came out. */
MBICA_API int mbica_stream_active(const MbicaStream* stream, int* active);
/* delays_s: [source][channel], how much later a talker's direct sound now arrives than in the first
 * live channel. NaN for an output that nobody has, and for a dead channel. */
MBICA_API int mbica_stream_delays(const MbicaStream* stream, float* delays_s);

/* A new stream takes the noise out. With 0, the talkers share it. */
MBICA_API int mbica_stream_set_denoise(MbicaStream* stream, int denoise);
/* While held, it learns nothing: the talkers and their places stay as they are. */
MBICA_API int mbica_stream_set_hold(MbicaStream* stream, int hold);

#ifdef __cplusplus
}
#endif

#endif
