#include "offline/outputs.hpp"

#include "base/assignment.hpp"
#include "offline/requests.hpp"
#include "scene/turns.hpp"

namespace mbica::detail {
namespace {

constexpr int kStepsPerJob = 64;
constexpr float kHardlyHeard = 0.03f;  // of what the best microphone hears: 15 dB down

bool fails(const Findings& findings, int channel) {
  return std::any_of(findings.outages.begin(), findings.outages.end(), [&](const Outage& outage) {
    return outage.channel == channel && !outage.muted;
  });
}

// A microphone that fails on the way comes last.
std::vector<int> preferred_microphones(const Findings& findings, int first) {
  std::vector<int> all = with_role(findings.roles, Role::kMicrophone);
  std::stable_partition(all.begin(), all.end(), [&](int c) { return c == first; });
  std::stable_partition(all.begin(), all.end(), [&](int c) { return !fails(findings, c); });
  return all;
}

}  // namespace

Outputs::Outputs(const Findings& findings, int sample_rate, const Options& options,
                 int first_microphone)
    : findings_(findings),
      sample_rate_(sample_rate),
      step_samples_(moment_samples(sample_rate) / kMomentFrames),
      automatic_(options.method == Method::kAuto),
      numbered_(has_numbers(options)),
      preferred_(preferred_microphones(findings, first_microphone)),
      settings_(choose_method(options)) {
  for (const int c : with_role(findings.roles, Role::kIsolated)) choices_.push_back({c, true});
  settings_.sample_rate = sample_rate;
  isolated_ = count();
  grow(std::max(count(), options.n_sources.value_or(numbered_ ? findings.scene.talkers() : 0)));
}

void Outputs::grow(int outputs) {
  const std::size_t size = std::max(outputs, count());
  choices_.resize(size, {kNobody, false});
  energies_.resize(size, std::vector<float>(steps_));
  totals_.resize(size);
  filters_.resize(size);
}

// energies: (sources x all channels)
std::vector<MicrophoneChoice> Outputs::choose(const Eigen::ArrayXXd& energies,
                                              const std::vector<int>& channels) const {
  std::vector<MicrophoneChoice> chosen(energies.rows(), {0, false});
  if (automatic_) {
    // Only a conversation surely has pauses to show the noise.
    const bool sure_noise = findings_.scene.talkers() > 1 && findings_.scene.has_turns();
    const Eigen::ArrayXd units = findings_.levels(channels).square();
    chosen = choose_microphones(
        energies(Eigen::seqN(0, energies.rows()), channels).rowwise() * units.transpose(),
        findings_.pause_powers(channels) * units, sure_noise);
  }
  for (MicrophoneChoice& choice : chosen) choice.microphone = channels[choice.microphone];
  return chosen;
}

// By the survey, which has heard all of them. But somebody without a track among hosts may have
// spoken only under those. If that was mostly in these steps, their image tells more.
// heard: (talkers x all channels)
void Outputs::place_talkers(const Eigen::ArrayXXd& heard, Eigen::Index steps) {
  const Scene& scene = findings_.scene;
  const std::int64_t first = static_cast<std::int64_t>(steps_) * step_samples_;
  const Eigen::ArrayXf here =
      scene.part(first, first + steps * step_samples_).presence.colwise().sum();
  Eigen::ArrayXXd energies = findings_.solo_energies;
  for (int n = 0; n < scene.talkers() && any_track(scene.tracks); ++n) {
    if (scene.track_of(n) < 0 && 2 * here[n] > scene.presence.col(n).sum())
      energies.row(n) = heard.row(n) / (kMomentFrames * step_samples_);
  }
  const std::vector<MicrophoneChoice> chosen = choose(energies, preferred_);
  for (int n = 0; n < scene.talkers(); ++n) {
    MicrophoneChoice& choice = choices_[isolated_ + n];
    if (choice.microphone == kNobody && !energies.row(n).isZero(0)) choice = chosen[n];
  }
}

// Energies: ([channel][output] x steps).
Eigen::ArrayXXf Outputs::measure(const Separation& separation, const std::vector<Routing>& routings,
                                 std::int64_t first, std::int64_t last, Workers& workers) const {
  const Recording& recording = separation.recording();
  const Images& images = separation.images();
  const int steps = static_cast<int>(ceil_div<std::int64_t>(last - first, step_samples_));
  // Against each channel's first level, so that segments compare and gains do not count.
  const Eigen::ArrayXd scales =
      (findings_.levels > 0).select(recording.levels / findings_.levels, 0).square();
  Eigen::ArrayXXf by_step = Eigen::ArrayXXf::Zero(recording.channels() * count(), steps);
  const auto measure_steps = [&](int job, int) {
    const auto add = [&](int output, int channel, const float* row) {
      for (int step = job * kStepsPerJob; step < std::min(steps, (job + 1) * kStepsPerJob);
           ++step) {
        const std::int64_t start = first + std::int64_t{step} * step_samples_;
        const auto samples =
            Eigen::ArrayXf::Map(row + start, std::min<std::int64_t>(step_samples_, last - start));
        by_step(channel * count() + output, step) +=
            static_cast<float>(scales[channel] * samples.square().sum());
      }
    };
    for (int n = 0; n < isolated_; ++n)
      add(n, choices_[n].microphone, recording.rows[choices_[n].microphone]);
    for (int u = 0; u < images.channels; ++u) {
      for (int n = isolated_; n < count(); ++n) {
        for (const int part : routings[n].parts) add(n, recording.usable()[u], images.row(part, u));
      }
    }
  };
  workers.run({ceil_div(steps, kStepsPerJob), measure_steps});
  return by_step;
}

void Outputs::record(const Eigen::ArrayXXf& by_step, const std::vector<Routing>& routings) {
  const Eigen::ArrayXd units = findings_.levels.square();
  for (const auto step : by_step.colwise()) {
    const auto energies = Eigen::ArrayXXf::Map(step.data(), count(), units.size());
    if (steps_++ % kMomentFrames == 0) kept_powers_.push_back(0);
    for (int n = 0; n < count(); ++n) {
      const double total = (energies.row(n).transpose().cast<double>() * units).sum();
      const int microphone = routings[n].microphone;
      energies_[n].push_back(energies.row(n).sum());
      totals_[n] += total;
      kept_powers_.back() += energies(n, microphone) / (kMomentFrames * step_samples_);
      if (energies(n, microphone) < kHardlyHeard * energies.row(n).maxCoeff())
        misplaced_energy_ += total;
    }
  }
}

std::vector<Routing> Outputs::add(const Separation& separation, const std::vector<int>& talkers,
                                  std::int64_t first, std::int64_t last, Workers& workers) {
  const bool guided = separation.plan().guided;
  if (guided) grow(isolated_ + findings_.scene.talkers());
  for (const int talker : talkers) grow(isolated_ + talker + 1);
  grow(isolated_ + !preferred_.empty());
  std::vector<Routing> routings(count());
  for (std::size_t part = 0; part < talkers.size(); ++part)
    routings[isolated_ + talkers[part]].parts.push_back(static_cast<int>(part));

  const Eigen::ArrayXXf by_step = measure(separation, routings, first, last, workers);
  const Eigen::ArrayXXd energies =
      by_step.cast<double>().rowwise().sum().reshaped(count(), Eigen::AutoSize);
  if (guided) place_talkers(energies.bottomRows(count() - isolated_), by_step.cols());
  std::vector<int> working;
  for (const int c : preferred_) {
    if (index_of(c, separation.recording().usable()) != kNobody) working.push_back(c);
  }
  if (working.empty()) working = preferred_;
  const int separated = count() - isolated_;
  const auto best_now = separated > 0 ? choose(energies.bottomRows(separated), working) : choices_;
  for (int n = 0; n < count(); ++n) {
    int& microphone = choices_[n].microphone;
    if (microphone == kNobody && !routings[n].parts.empty()) choices_[n] = best_now[n - isolated_];
    routings[n].isolated = n < isolated_;
    // A host's own may be merely silent here, and then so are they.
    const bool works = routings[n].isolated || index_of(microphone, working) != kNobody ||
                       (choices_[n].own && !fails(findings_, microphone));
    routings[n].microphone = works ? microphone : best_now[n - isolated_].microphone;
  }
  record(by_step, routings);
  if (!talkers.empty()) keep_filters(separation, routings);
  return routings;
}

// The latest segment's stand for the whole recording.
void Outputs::keep_filters(const Separation& separation, const std::vector<Routing>& routings) {
  const Recording& recording = separation.recording();
  const std::vector<int>& usable = recording.usable();
  settings_ = separation.plan().settings;
  for (int n = isolated_; n < count(); ++n) {
    const int microphone = routings[n].microphone;
    if (routings[n].parts.empty() || index_of(microphone, usable) == kNobody) continue;
    filters_[n].setZero(settings_.window_length / 2 + 1, recording.channels());
    for (int u = 0; u < static_cast<int>(usable.size()); ++u) {
      auto gains = filters_[n].col(usable[u]);
      for (const int part : routings[n].parts)
        separation.filters()(part, index_of(microphone, usable), u, gains.data());
      gains =
          gains * static_cast<float>(recording.levels[microphone] / recording.levels[usable[u]]);
    }
  }
}

std::vector<int> Outputs::order() const {
  return numbered_ ? count_up(count()) : order_sources(totals_, choices_);
}

Eigen::ArrayXXf Outputs::powers() const {
  Eigen::ArrayXXf found(steps_ / kMomentFrames, count());
  int column = 0;
  for (const int n : order())
    found.col(column++) =
        Eigen::ArrayXXf::Map(energies_[n].data(), kMomentFrames, found.rows()).colwise().sum();
  return found;
}

Summary Outputs::summarise() const {
  Summary summary{settings_, {}, {}, {}, {}, {}};
  Settings& settings = summary.settings;
  settings.n_sources = count();
  settings.channels.clear();
  const int channels = static_cast<int>(findings_.roles.size()),
            bins = settings.window_length / 2 + 1;
  for (int c = 0; c < channels; ++c) {
    if (findings_.roles[c] == Role::kMicrophone || findings_.roles[c] == Role::kIsolated)
      settings.channels.push_back(c);
  }
  summary.demixing.resize(std::size_t{1} * bins * count() * channels);
  std::vector<std::vector<float>> energies;
  for (const int n : order()) {
    auto filter = Eigen::ArrayXXcf::Map(&summary.demixing[energies.size() * channels], channels,
                                        bins, Eigen::OuterStride<>(count() * channels));
    if (n < isolated_) filter.row(choices_[n].microphone).setOnes();
    if (filters_[n].rows() == bins) filter = filters_[n].transpose();
    summary.microphones.push_back(choices_[n].microphone == kNobody ? first_channel()
                                                                    : choices_[n].microphone);
    energies.push_back(energies_[n]);
  }
  summary.turns = find_turns(energies, static_cast<double>(step_samples_) / sample_rate_,
                             static_cast<double>(findings_.samples) / sample_rate_);
  return summary;
}

}  // namespace mbica::detail
