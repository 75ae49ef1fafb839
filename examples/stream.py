"""Separate the example as if it were arriving live, 10 ms at a time."""

import numpy as np

import mbica

mixture, rate, images = mbica.example.load()
stream = mbica.Stream(rate, channels=2)

step = rate // 100
blocks = [stream.process(mixture[at : at + step]) for at in range(0, len(mixture), step)]
sources = np.concatenate([*blocks, stream.flush()], axis=1)[:, stream.latency :]

learnt = 2 * rate  # the stream needs a moment to find the talkers
scores = mbica.metrics.bss_eval_images(images[:, learnt:, 0], sources[:, learnt:])
print(f"latency {1000 * stream.latency / rate:.0f} ms, SDR {scores.sdr.mean():.1f} dB")
