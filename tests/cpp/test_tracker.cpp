#include "scene.hpp"
#include "stream/tracker.hpp"
#include "testing.hpp"

using namespace mbica::detail;

TEST_CASE("the convolver is a plain convolution, and fades between filters") {
  const StreamTiming timing(8000, 2, 0.006);
  Convolver convolver(timing, 1, 1);
  SampleRing input(convolver.span(), 1);
  const Eigen::ArrayXf taps = Eigen::ArrayXf::Random(timing.taps), other = -taps;
  const Eigen::ArrayXf signal = Eigen::ArrayXf::Random(400 * timing.hop);
  convolver.prepare(0, taps.data());
  convolver.change(true);
  const int change = 200 * timing.hop, fade = timing.fade_hops * timing.hop;
  for (int start = 0; start < signal.size(); start += timing.hop) {
    if (start == change) convolver.prepare(0, other.data()), convolver.change();
    input.push(signal.segment(start, timing.hop));
    const Eigen::ArrayXXf& found = convolver.filter(input);
    for (int i = start; i < start + timing.hop; ++i) {
      const int count = std::min(i + 1, timing.taps);
      const float plain = (taps.head(count) * signal.segment(i + 1 - count, count).reverse()).sum();
      const float gain = 1 - 2 * std::clamp((i + 1.0f - change) / fade, 0.0f, 1.0f);
      REQUIRE(std::abs(found(i - start, 0) - gain * plain) < 1e-3);
    }
  }
}

TEST_CASE("the tracker learns filters that pass one source and null the other") {
  for (const int rate : {4000, 16000}) {
    const StreamTiming timing(rate, 2, 0.008);
    Convolver convolver(timing, 2, 2);
    Tracker tracker(timing, 2, 2, convolver);
    SampleRing input(tracker.span(), 2);
    const Eigen::Matrix2f mixing{{1, 1}, {0.8f, -0.9f}};
    Eigen::Array2f levels{0, 0};
    for (int i = 0; i < 6 * rate; ++i) {
      if (i % (rate / 3) == 0) levels = Eigen::Array2f::Random().cube();
      const Eigen::Vector2f sources = levels * Eigen::Array2f::Random();
      input.push((mixing * sources).eval().transpose().array());
      tracker.tick(input, false);
    }
    const Eigen::ArrayXXcf& filters = tracker.targets().filters();
    const auto gain = [&](int output, int source) {
      return (filters.col(2 * output) * mixing(0, source) +
              filters.col(2 * output + 1) * mixing(1, source))
          .abs()
          .mean();
    };
    const int first = gain(0, 0) < gain(1, 0);
    for (const int source : {0, 1}) {
      CHECK(std::abs(gain(first ^ source, source) - 1) < 0.15);
      CHECK(gain(first ^ source, 1 - source) < 0.15);
    }
  }
}

TEST_CASE("the history keeps a silent source's frames") {
  History history(2, 2, 1);
  const int capacity = History::capacity(2);
  std::vector<Lanes> powers(2 * capacity);
  for (int frame = 0; frame < 20 * capacity; ++frame) {
    *history.spectrum(history.admit(1).value(), 0) = frame < 8;
    const int frames = history.frames();
    for (int t = 0; t < frames; ++t) {
      const bool early = history.spectrum(t, 0)->real() > 0;
      std::fill_n(powers[t].lane, kLanes, early ? 5.0f : 0.1f);
      std::fill_n(powers[frames + t].lane, kLanes, early ? 0.1f : 1.0f);
    }
    history.add_powers(powers.data());
    history.choose_keepsakes(kLanes);
  }
  float kept = 0;
  for (int t = 0; t < capacity; ++t) kept += history.spectrum(t, 0)->real();
  CHECK(kept == 8);
}
