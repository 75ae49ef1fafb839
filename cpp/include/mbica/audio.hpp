#pragma once

#include <cstddef>

namespace mbica {

// A view of the caller's float samples. It owns nothing, and is cheap to copy.
template <class Sample>
class AudioView {
 public:
  // data[sample * channels + channel]
  static AudioView interleaved(Sample* data, std::size_t samples, int channels) noexcept {
    return strided(data, samples, channels, channels, 1);
  }
  // data[channel * samples + sample]
  static AudioView planar(Sample* data, std::size_t samples, int channels) noexcept {
    return strided(data, samples, channels, 1, static_cast<std::ptrdiff_t>(samples));
  }
  // data[channel][sample]
  static AudioView planar(Sample* const* data, std::size_t samples, int channels) noexcept {
    return {nullptr, data, samples, channels, 1, 0};
  }
  // data[sample * sample_stride + channel * channel_stride]
  static AudioView strided(Sample* data, std::size_t samples, int channels,
                           std::ptrdiff_t sample_stride, std::ptrdiff_t channel_stride) noexcept {
    return {data, nullptr, samples, channels, sample_stride, channel_stride};
  }

  std::size_t samples() const noexcept { return samples_; }
  int channels() const noexcept { return channels_; }
  bool is_null() const noexcept { return !data_ && !rows_; }

  // `count` samples from `start` on.
  AudioView part(std::size_t start, std::size_t count) const noexcept {
    AudioView view = *this;
    view.first_ += start;
    view.samples_ = count;
    return view;
  }

  Sample& operator()(std::size_t sample, int channel) const noexcept {
    Sample* row = rows_ ? rows_[channel] : data_ + channel * channel_stride_;
    return row[static_cast<std::ptrdiff_t>(first_ + sample) * sample_stride_];
  }

 private:
  AudioView(Sample* data, Sample* const* rows, std::size_t samples, int channels,
            std::ptrdiff_t sample_stride, std::ptrdiff_t channel_stride) noexcept
      : data_(data),
        rows_(rows),
        samples_(samples),
        channels_(channels),
        sample_stride_(sample_stride),
        channel_stride_(channel_stride) {}

  Sample* data_;
  Sample* const* rows_;
  std::size_t first_ = 0, samples_;
  int channels_;
  std::ptrdiff_t sample_stride_, channel_stride_;
};

using Input = AudioView<const float>;
using Output = AudioView<float>;

}  // namespace mbica
