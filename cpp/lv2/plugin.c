/* An LV2 plug-in: two or four microphones in, and as many talkers out. */
#include <lv2/core/lv2.h>
#include <mbica/mbica.h>
#include <stdlib.h>

enum { MOST_CHANNELS = 4 };
/* In the order of plugin.ttl.in, after the microphones and the talkers. */
enum { LATENCY, RESET, HOLD, KEEP_NOISE, CONTROLS };

/* A stream's channels and latency are fixed when it is made, so each form is a plug-in of its own.
 */
typedef struct {
  LV2_Descriptor descriptor;
  int channels;
  double latency_s;
} Form;

typedef struct {
  MbicaStream* stream;
  int channels, reset_was_on;
  float* ports[2 * MOST_CHANNELS + CONTROLS];
} Plugin;

static LV2_Handle create(const LV2_Descriptor* descriptor, double sample_rate, const char* bundle,
                         const LV2_Feature* const* features) {
  (void)bundle, (void)features;
  const Form* form = (const Form*)descriptor;
  Plugin* plugin = calloc(1, sizeof *plugin);
  if (!plugin) return NULL;
  plugin->channels = form->channels;
  plugin->stream = mbica_stream_create((int)sample_rate, form->channels, 0, form->latency_s, NULL);
  if (plugin->stream) return plugin;
  free(plugin);
  return NULL;
}

static void connect_port(LV2_Handle handle, uint32_t port, void* data) {
  Plugin* plugin = handle;
  if (port < 2u * plugin->channels + CONTROLS) plugin->ports[port] = data;
}

static void activate(LV2_Handle handle) { mbica_stream_reset(((Plugin*)handle)->stream); }

static int is_on(const float* control) { return control && *control > 0; }

static void run(LV2_Handle handle, uint32_t samples) {
  Plugin* plugin = handle;
  float* const* controls = plugin->ports + 2 * plugin->channels;
  /* Not every host sets a trigger back. */
  if (is_on(controls[RESET]) && !plugin->reset_was_on) mbica_stream_reset(plugin->stream);
  plugin->reset_was_on = is_on(controls[RESET]);
  mbica_stream_set_hold(plugin->stream, is_on(controls[HOLD]));
  mbica_stream_set_denoise(plugin->stream, !is_on(controls[KEEP_NOISE]));
  mbica_stream_process_planar(plugin->stream, (const float* const*)plugin->ports,
                              plugin->ports + plugin->channels, samples);
  if (controls[LATENCY]) *controls[LATENCY] = (float)mbica_stream_latency(plugin->stream);
}

static void cleanup(LV2_Handle handle) {
  mbica_stream_destroy(((Plugin*)handle)->stream);
  free(handle);
}

#define DESCRIPTOR(uri) {uri, create, connect_port, activate, run, NULL, cleanup, NULL}

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(uint32_t index) {
  static const Form forms[] = {
      {DESCRIPTOR("urn:mbica:separate"), 2, 0.128},
      {DESCRIPTOR("urn:mbica:separate-8ms"), 2, 0.008},
      {DESCRIPTOR("urn:mbica:separate4"), 4, 0.128},
      {DESCRIPTOR("urn:mbica:separate4-8ms"), 4, 0.008},
  };
  return index < sizeof forms / sizeof *forms ? &forms[index].descriptor : NULL;
}
