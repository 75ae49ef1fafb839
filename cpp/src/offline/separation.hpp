#pragma once

#include "input/images.hpp"
#include "input/recording.hpp"
#include "offline/plan.hpp"

namespace mbica::detail {

// Another sound, which goes through the recording's filters.
struct Shadow {
  Recording recording;
  Images images;
};

// One conditioned stretch of a recording, which `prepare` analyses and plans. A driver
// then takes it through each pass with an STFT of its own:
//
//   begin(pass); observe inputs() at pass.observed; fit; filter inputs() into outputs(); end(pass).
class Separation {
 public:
  // Until it is prepared, it has no passes, and so no sources.
  Separation(Recording recording, Workers& workers);
  void prepare(int sample_rate, const Options& options, Scene scene, std::int64_t lead);

  const Recording& recording() const { return recording_; }
  const Plan& plan() const { return plan_; }
  const Scene& scene() const { return analysis_.scene; }
  // The images may hold nothing before this sample.
  std::int64_t lead() const { return analysis_.lead; }
  IcaTuning tuning;

  // None after the last. What one finds may change those that follow.
  std::optional<Pass> next_pass() const;
  Stage& begin(const Pass& pass);
  Signals inputs() const;
  // Room for what the fitted stage makes: [source][channel].
  Rows<float>& outputs(StageOutputs made);
  void end(const Pass& pass);
  // For a driver that finds them with a stage of its own.
  void set_matrices(Matrices matrices);

  // Before the passes.
  void expect(int sources) { plan_.count.expected = std::max(plan_.count.expected, sources); }
  void add_shadow(Recording shadow) { shadows_.push_back({std::move(shadow), {}}); }

  // After the last pass.
  const Images& images() const { return images_; }
  const std::vector<Shadow>& shadows() const { return shadows_; }
  const LinearFilters& filters() const { return filters_; }

 private:
  void filter_shadow(const Pass& pass, Shadow& shadow);
  void look_for_a_third();

  Workers& workers_;
  Recording recording_;
  Analysis analysis_;
  Plan plan_{};
  std::size_t passes_done_ = 0;
  std::optional<Options> for_three_;  // where ICA may turn out to have too few outputs
  Signals mixture_;                   // the recording's usable rows, or the dry ones
  Rows<float> dry_;
  std::unique_ptr<Stage> stage_;
  Images images_, next_images_;
  bool wants_residual_ = true;  // of the present pass
  StageOutputs made_{};         // by it
  std::vector<Shadow> shadows_;
  LinearFilters filters_;
};

}  // namespace mbica::detail
