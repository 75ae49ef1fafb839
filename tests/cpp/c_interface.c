/* Uses the library from C99, through mbica.h alone. */
#include <math.h>
#include <mbica/mbica.h>
#include <stdio.h>
#include <stdlib.h>

enum { RATE = 8000, SAMPLES = 6 * RATE, SYLLABLE = RATE / 5, BLOCK = 32 };

#define CHECK(condition) \
  if (!(condition)) return printf("line %d: %s\n", __LINE__, #condition), 1

static float truth[2][SAMPLES], mixture[SAMPLES][2], found[8 * SAMPLES];

static float uniform(void) { return rand() / (float)RAND_MAX; }

/* Of the worse source over the second half, under the better pairing. */
static double sdr_db(const float* sources, int sample_step, int source_step, int latency) {
  double errors[2][2] = {{0}}, energies[2] = {0};
  for (int i = SAMPLES / 2; i < SAMPLES; ++i) {
    for (int n = 0; n < 2; ++n) {
      energies[n] += pow(truth[n][i - latency], 2);
      for (int j = 0; j < 2; ++j)
        errors[n][j] += pow(truth[n][i - latency] - sources[i * sample_step + j * source_step], 2);
    }
  }
  return 10 * log10(fmax(fmin(energies[0] / errors[0][0], energies[1] / errors[1][1]),
                         fmin(energies[0] / errors[0][1], energies[1] / errors[1][0])));
}

int main(void) {
  float levels[2];
  for (int i = 0; i < SAMPLES; ++i) {
    for (int n = 0; n < 2; ++n) {
      if (i % SYLLABLE == 0) levels[n] = powf(uniform(), 4);
      truth[n][i] = levels[n] * (uniform() - 0.5f);
    }
    mixture[i][0] = truth[0][i] + truth[1][i];
    mixture[i][1] = 0.8f * truth[0][i] - 0.9f * truth[1][i];
  }

  CHECK(mbica_separate(*mixture, SAMPLES, 2, RATE, NULL, found, 8) == 2);
  CHECK(sdr_db(found, 1, SAMPLES, 0) > 15);
  CHECK(mbica_separate(*mixture, SAMPLES, 2, RATE, NULL, found, 1) == MBICA_BUFFER_TOO_SMALL);
  CHECK(mbica_separate(*mixture, 50, 2, RATE, NULL, found, 8) == MBICA_TOO_SHORT);
  CHECK(mbica_separate(NULL, SAMPLES, 2, RATE, NULL, found, 8) == MBICA_BAD_ARGUMENT);
  const MbicaOptions one = {.n_sources = 1};
  CHECK(mbica_separate(*mixture, SAMPLES, 2, RATE, &one, found, 1) == 1);

  int error;
  CHECK(!mbica_stream_create(RATE, 2, 0, 0.001, &error) && error == MBICA_BAD_ARGUMENT);
  MbicaStream* stream = mbica_stream_create(RATE, 2, 0, 0.008, &error);
  CHECK(error == MBICA_OK && mbica_stream_sources(stream) == 2);
  CHECK(mbica_stream_latency(stream) == 64);
  for (int i = 0; i < SAMPLES; i += BLOCK)
    CHECK(mbica_stream_process(stream, mixture[i], found + 2 * i, BLOCK) == MBICA_OK);
  printf("stream: %.1f dB\n", sdr_db(found, 2, 1, 64));
  CHECK(sdr_db(found, 2, 1, 64) > 15);
  float delays_s[2][2];
  CHECK(mbica_stream_delays(stream, *delays_s) == MBICA_OK);
  CHECK(delays_s[0][0] == 0 && delays_s[1][0] == 0);

  CHECK(mbica_stream_set_denoise(stream, 0) == MBICA_OK);
  CHECK(mbica_stream_set_hold(stream, 1) == MBICA_OK);
  for (int i = 0; i < SAMPLES; i += BLOCK)
    CHECK(mbica_stream_process(stream, mixture[i], found + 2 * i, BLOCK) == MBICA_OK);
  CHECK(mbica_stream_flush(stream, found) == MBICA_OK);
  CHECK(fabsf(found[126] + found[127] - mixture[SAMPLES - 1][0]) < 1e-4f);
  int active[2] = {1, 1};
  CHECK(mbica_stream_active(stream, active) == MBICA_OK && !active[0] && !active[1]);
  CHECK(mbica_stream_active(stream, NULL) == MBICA_BAD_ARGUMENT);
  CHECK(mbica_stream_process(stream, NULL, found, BLOCK) == MBICA_BAD_ARGUMENT);
  CHECK(mbica_stream_reset(stream) == MBICA_OK && mbica_stream_reset(NULL) == MBICA_BAD_ARGUMENT);
  mbica_stream_destroy(stream);
  return 0;
}
