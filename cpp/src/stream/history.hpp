#pragma once

#include <optional>

#include "methods/pairwise_ica.hpp"

namespace mbica::detail {

// The frames that a stream learns from: the last few seconds of sound, and for each source the
// latest that show it clearly, however old. So a talker keeps a filter through any pause.
class History {
 public:
  History(int channels, int sources, int bins);

  static int capacity(int sources);
  int frames() const { return frames_; }
  Spectra spectra() const;
  std::complex<float>* spectrum(int slot, int channel) { return rows_[slot] + channel * bins_; }

  void reset();
  // A slot for a new frame with this range of samples, if it is worth one.
  std::optional<int> admit(float range);

  // Between admissions: add the powers that ICA found in some tiles, then choose by their first
  // lanes.
  void add_powers(const Lanes* powers);
  void choose_keepsakes(int lanes);
  void drop_keepsakes() { std::fill(is_keepsake_.begin(), is_keepsake_.end(), false); }

 private:
  bool is_worth_keeping(float range);
  void rate(int lanes);
  void forget_powers();

  int channels_, sources_, bins_;
  Rows<std::complex<float>> rows_;      // by slot: [channel][bin]
  std::vector<Lanes> powers_;           // [source][slot]
  Eigen::ArrayXXd ratings_;             // (slots x sources)
  std::vector<std::int64_t> arrivals_;  // by slot, counted in frames
  std::vector<char> is_keepsake_;       // by slot
  int frames_, loud_frames_, tiles_;
  std::int64_t admitted_;
  float level_db_;
};

}  // namespace mbica::detail
