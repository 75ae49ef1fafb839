#include "offline/tracks.hpp"

#include "methods/track_finish.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {
namespace {

// Between the treated rows, as finish_tracks takes it.
Eigen::MatrixXf even_powers(const Bleed& bleed, const Recording& recording,
                            const std::vector<int>& treated) {
  constexpr double kWidestLead = 1e3;  // of both owners together; a guest's track hears nobody
  return Eigen::MatrixXf::NullaryExpr(
      treated.size(), treated.size(), [&](Eigen::Index i, Eigen::Index j) {
        const int a = treated[i], b = treated[j];
        const double own = bleed.owners(a, a) / bleed.owners(a, b),
                     other = bleed.owners(b, a) / bleed.owners(b, b),
                     even = std::min(std::sqrt(own * other), other * std::sqrt(kWidestLead));
        return static_cast<float>((a != b) * even *
                                  std::pow(recording.levels[b] / recording.levels[a], 2));
      });
}

}  // namespace

Bleed find_bleed(const Findings& findings) {
  const Eigen::ArrayXXd& energies = findings.solo_energies;
  Bleed bleed;
  bleed.foreign.setConstant(energies.rows(), energies.cols(), false);
  bleed.owners.setZero(energies.cols(), energies.cols());
  const std::vector<int> microphones = with_role(findings.roles, Role::kMicrophone);
  if (microphones.empty()) return bleed;
  const SourceLevels advantages =
      advantages_db(energies(Eigen::seqN(0, energies.rows()), microphones));
  const auto foreign = ((advantages.colwise() - advantages.rowwise().maxCoeff()) < -kOwnDb).eval();
  for (int m = 0; m < foreign.cols(); ++m) {
    const Eigen::ArrayXd owns = (foreign.rowwise().any() && !foreign.col(m)).cast<double>();
    if (owns.sum() == 0) continue;
    const Eigen::ArrayXd heard = (energies.colwise() * owns).colwise().sum();
    bleed.foreign.col(microphones[m]) = foreign.col(m);
    bleed.owners.row(microphones[m]) =
        heard.max(1e-6 * heard.maxCoeff()) * findings.levels.square();
  }
  return bleed;
}

Tracks::Tracks(const Separation& separation, const std::vector<int>& talkers, const Bleed& bleed,
               bool denoise, int sample_rate, Workers& workers)
    : recording_(separation.recording()), lead_(separation.lead()) {
  const Images& images = separation.images();
  std::vector<int> rows;  // of the images
  for (int u = 0; u < images.channels; ++u) {
    if (!bleed.foreign.col(recording_.usable()[u]).any()) continue;
    rows.push_back(u);
    treated_.push_back(recording_.usable()[u]);
  }
  if (treated_.empty()) return;
  const std::int64_t samples = recording_.samples() - lead_;
  Rows<float> rough(treated_.size(), samples, workers.recycler()),
      quiet(denoise * treated_.size(), samples, workers.recycler());
  Signals before;
  for (std::size_t i = 0; i < treated_.size(); ++i)
    before.push_back(denoise ? quiet[i] : recording_.rows[treated_[i]] + lead_);
  for_chunks(samples, workers, [&](Chunk chunk) {
    const auto at = [&](auto* row) {
      return Eigen::ArrayXf::Map(row + chunk.start, chunk.samples);
    };
    for (std::size_t i = 0; i < treated_.size(); ++i) {
      const auto image = [&](int n) { return at(images.row(n, rows[i]) + lead_); };
      if (denoise) at(quiet[i]).setZero();
      for (int n = 0; denoise && n < images.sources; ++n) at(quiet[i]) += image(n);
      at(rough[i]) = at(before[i]);
      for (int n = 0; n < images.sources; ++n) {
        if (talkers[n] < bleed.foreign.rows() && bleed.foreign(talkers[n], treated_[i]))
          at(rough[i]) -= image(n);
      }
    }
  });
  // The lead has the best pauses.
  const Eigen::ArrayXXf tones = denoise ? Eigen::ArrayXXf()
                                        : measure_tones(recording_.rows_of(treated_),
                                                        recording_.samples(), sample_rate, workers);
  cleaned_ = Rows<float>(treated_.size(), samples, workers.recycler());
  finish_tracks(before, rough, even_powers(bleed, recording_, treated_), tones, sample_rate,
                cleaned_, workers);
}

void Tracks::write(std::int64_t start, std::int64_t samples, float* tracks,
                   Workers& workers) const {
  constexpr float kCopyShare = 0.99f;  // of a duplicate's amplitude
  const int channels = recording_.channels();
  for_chunks(recording_.samples(), workers, [&](Chunk chunk) {
    const std::int64_t first = std::max(chunk.start, start),
                       end = std::min(chunk.start + chunk.samples, start + samples);
    if (end <= first) return;
    const auto at = [&](const float* row) { return Eigen::ArrayXf::Map(row + first, end - first); };
    Eigen::ArrayXf track;
    for (int c = 0; c < channels; ++c) {
      recording_.original({chunk.index, first, static_cast<int>(end - first)}, c, track);
      // A track that was saved as stereo is treated twice.
      const auto change = [&](int row, const auto& by) {
        const double weight =
            (row == c ? 1 : recording_.choice.prediction(c, row)) * recording_.levels[row];
        if (recording_.choice.roles[c] != Role::kMix &&
            std::abs(std::abs(weight) / recording_.levels[c] - 1) < 1 - kCopyShare)
          track += static_cast<float>(weight) * by;
      };
      for (const auto& [row, echo] : recording_.echoes) change(row, -at(echo.data()));
      for (std::size_t i = 0; i < treated_.size(); ++i)
        change(treated_[i], Eigen::ArrayXf::Map(cleaned_[i] + (first - lead_), end - first) -
                                at(recording_.rows[treated_[i]]));
      for (std::int64_t i = first; i < end; ++i)
        tracks[(i - start) * channels + c] = track[i - first];
    }
  });
}

}  // namespace mbica::detail
