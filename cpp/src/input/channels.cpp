#include "input/channels.hpp"

namespace mbica::detail {
namespace {

// Powers, relative to the loudest channel's.
constexpr double kSilent = 1e-7;
constexpr double kWeak = 1e-2;
// A weak microphone still follows the room's loudness. Hiss or hum on an open input does not.
constexpr double kLeastEnvelopeCorrelation = 0.3;
// What the earlier channels must leave unexplained. A dithered 16-bit copy leaves less.
constexpr double kLeastNovelty = 1e-6;

double correlation(const Eigen::ArrayXd& a, const Eigen::ArrayXd& b) {
  return (a - a.mean()).matrix().normalized().dot((b - b.mean()).matrix().normalized());
}

}  // namespace

std::string join_messages(const std::vector<Note>& notes) {
  std::string text;
  for (const Note& note : notes) text += (text.empty() ? "" : "; ") + note.message;
  return text;
}

ChannelChoice choose_channels(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& envelopes) {
  const int channels = static_cast<int>(covariance.rows());
  int loudest;
  const double most = covariance.diagonal().maxCoeff(&loudest);
  ChannelChoice choice;
  // Gram-Schmidt: row c combines the channels into what is new in channel c.
  Eigen::MatrixXd novelty = Eigen::MatrixXd::Identity(channels, channels);
  for (int c = 0; c < channels; ++c) {
    const auto leave_out = [&](Note::Kind kind, const char* fault) {
      choice.notes.push_back(
          {kind, c, "channel " + std::to_string(c + 1) + fault + ", and is left out"});
    };
    const double power = covariance(c, c);
    if (power <= kSilent * most ||
        (power < kWeak * most &&
         correlation(envelopes.col(c), envelopes.col(loudest)) < kLeastEnvelopeCorrelation)) {
      leave_out(Note::Kind::kDeadChannel, " is dead");
      continue;
    }
    for (const int earlier : choice.usable) {
      const Eigen::VectorXd weighted = covariance * novelty.row(earlier).transpose();
      novelty.row(c) -=
          novelty.row(c).dot(weighted) / novelty.row(earlier).dot(weighted) * novelty.row(earlier);
    }
    if (novelty.row(c).dot(covariance * novelty.row(c).transpose()) < kLeastNovelty * power) {
      leave_out(Note::Kind::kDuplicateChannel, " duplicates what comes before it");
    } else {
      choice.usable.push_back(c);
    }
  }
  choice.prediction = Eigen::MatrixXd::Identity(channels, channels) - novelty;
  for (const int c : choice.usable)
    choice.prediction.row(c) = Eigen::RowVectorXd::Unit(channels, c);
  return choice;
}

}  // namespace mbica::detail
