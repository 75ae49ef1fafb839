/* An LV2 plug-in: two microphones in, two talkers out. */
#include <lv2/core/lv2.h>
#include <mbica/mbica.h>
#include <stdlib.h>

enum { CHANNELS = 2, LATENCY_PORT = 2 * CHANNELS };

typedef struct {
  MbicaStream* stream;
  float* ports[LATENCY_PORT + 1]; /* in the order of plugin.ttl.in: microphones, talkers, latency */
} Plugin;

static LV2_Handle instantiate(double sample_rate, double latency_s) {
  Plugin* plugin = calloc(1, sizeof *plugin);
  if (!plugin) return NULL;
  plugin->stream = mbica_stream_create((int)sample_rate, CHANNELS, CHANNELS, latency_s, NULL);
  if (plugin->stream) return plugin;
  free(plugin);
  return NULL;
}

/* A stream's latency is fixed when it is made, so each one is a plug-in of its own. */
static const char kLiveUri[] = "urn:mbica:separate-8ms";

static LV2_Handle create(const LV2_Descriptor* descriptor, double sample_rate, const char* bundle,
                         const LV2_Feature* const* features) {
  (void)bundle, (void)features;
  return instantiate(sample_rate, descriptor->URI == kLiveUri ? 0.008 : 0.128);
}

static void connect_port(LV2_Handle handle, uint32_t port, void* data) {
  if (port <= LATENCY_PORT) ((Plugin*)handle)->ports[port] = data;
}

static void activate(LV2_Handle handle) { mbica_stream_reset(((Plugin*)handle)->stream); }

static void run(LV2_Handle handle, uint32_t samples) {
  Plugin* plugin = handle;
  const float* microphones[CHANNELS] = {plugin->ports[0], plugin->ports[1]};
  mbica_stream_process_planar(plugin->stream, microphones, plugin->ports + CHANNELS, samples);
  if (plugin->ports[LATENCY_PORT])
    *plugin->ports[LATENCY_PORT] = (float)mbica_stream_latency(plugin->stream);
}

static void cleanup(LV2_Handle handle) {
  mbica_stream_destroy(((Plugin*)handle)->stream);
  free(handle);
}

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(uint32_t index) {
  static const LV2_Descriptor descriptors[] = {
      {"urn:mbica:separate", create, connect_port, activate, run, NULL, cleanup, NULL},
      {kLiveUri, create, connect_port, activate, run, NULL, cleanup, NULL},
  };
  return index < sizeof descriptors / sizeof *descriptors ? &descriptors[index] : NULL;
}
