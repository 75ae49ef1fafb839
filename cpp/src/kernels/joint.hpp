// FastMNMF: the sources' covariances share one matrix that makes them all diagonal.
#pragma once

#include "projection.hpp"

namespace mbica::detail {
namespace {

// Calls body(first, count) for all components, with counts that fit in registers.
template <class Body>
void for_component_groups(int components, Body body) {
  int first = 0;
  for (; first + 4 <= components; first += 4) body(first, FixedSize<4>{});
  for (; first < components; ++first) body(first, FixedSize<1>{});
}

class JointStrip {
 public:
  JointStrip(const JointModel& model, int outputs, StripPicker strip)
      : model_(model), outputs_(outputs), frames_(model.frames), strip_(strip) {}

  Strip bases(int source) const { return strip_(model_.bases) + source * model_.components; }
  Strip gains(int source) const { return strip_(model_.gains) + source * outputs_; }
  Strip variances(int source) const { return strip_(model_.variances) + source * frames_; }
  Strip precisions(int output) const { return strip_(model_.precisions) + output * frames_; }
  Strip misfits(int output) const { return strip_(model_.misfits) + output * frames_; }
  std::ptrdiff_t activation(int source, int frame, int component) const {
    return (source * frames_ + frame) * model_.components + component;
  }

  void find_precisions() const {
    for (int n = 0; n < model_.sources; ++n) {
      const Strip own = variances(n);
      for_component_groups(model_.components, [&](int first, auto count) {
        Vec basis[count.kCapacity];
        for (int c = 0; c < count; ++c) basis[c] = bases(n)[first + c];
        const float* at = model_.activations + activation(n, 0, first);
        for (int t = 0; t < frames_; ++t, at += model_.components) {
          Vec sum = first ? own[t] : Vec{};
          for (int c = 0; c < count; ++c) sum += basis[c] * at[c];
          own[t] = sum;
        }
      });
    }
    for (int m = 0; m < outputs_; ++m) {
      for (int t = 0; t < frames_; ++t) {
        Vec sum = splat(kLeastVariance);
        for (int n = 0; n < model_.sources; ++n) sum += gains(n)[m] * variances(n)[t];
        precisions(m)[t] = 1.0f / sum;
      }
    }
  }

  template <class Size>
  void find_misfits(const Columns<Size>& columns, ConstStrip demixing) const {
    for (int m = 0; m < outputs_; ++m) {
      const OutputPower power(load_row(columns.n, demixing, m));
      const Strip precision = precisions(m), misfit = misfits(m);
      for (int t = 0; t < frames_; ++t) misfit[t] = power(columns[t]) * precision[t] * precision[t];
    }
  }

  // What a source's variance in a frame would be multiplied by, as a fraction.
  template <class Size>
  void pull(Size size, int source, int frame, Vec& above, Vec& below) const {
    above = below = Vec{};
    for (int m = 0; m < size; ++m) {
      above += gains(source)[m] * misfits(m)[frame];
      below += gains(source)[m] * precisions(m)[frame];
    }
  }

 private:
  const JointModel model_;
  int outputs_;
  std::ptrdiff_t frames_;
  StripPicker strip_;
};

// Leaves the rows at a mean squared length of one, and the precisions ready for `joint_fit`.
void joint_project(Products products, const JointModel& model, Lanes* demixing) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const JointStrip own(model, n, strip);
    const Columns columns(n, strip, products);
    own.find_precisions();
    Vec length = splat(kLeastDivisor);
    for (int m = 0; m < n; ++m) {
      const Strip precision = own.precisions(m);
      project_row(strip(demixing), n, m,
                  weighted_covariance(columns, [&](int t) { return precision[t]; }));
      length += load_row(n, strip(demixing), m).squared_norm() * (1.0f / n);
    }
    const Vec scale = rsqrt(length), power = scale * scale;
    for (int i = 0; i < 2 * n * n; ++i) strip(demixing)[i] *= scale;
    for (int i = 0; i < model.sources * model.components; ++i) strip(model.bases)[i] *= power;
    own.find_precisions();
  });
}

// The multiplicative Itakura-Saito updates: the bases' in full, and the others' sums.
void joint_fit(Products products, const JointModel& model, const Lanes* demixing, bool accelerate,
               Lanes* activation_sums, Lanes* gain_sums) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const JointStrip own(model, n, strip);
    const Columns columns(n, strip, products);
    const auto fit = [&](bool bases, bool activations) {
      own.find_misfits(columns, strip(demixing));
      for (int source = 0; source < model.sources; ++source) {
        for_component_groups(model.components, [&](int first, auto count) {
          Vec basis[count.kCapacity], aboves[count.kCapacity] = {}, belows[count.kCapacity] = {};
          for (int c = 0; c < count; ++c) basis[c] = own.bases(source)[first + c];
          for (int t = 0; t < columns.count; ++t) {
            Vec above, below;
            own.pull(n, source, t, above, below);
            const std::ptrdiff_t at = own.activation(source, t, first);
            for (int c = 0; c < count; ++c) {
              aboves[c] += above * model.activations[at + c];
              belows[c] += below * model.activations[at + c];
              if (!activations) continue;
              strip(activation_sums)[2 * (at + c)] += above * basis[c];
              strip(activation_sums)[2 * (at + c) + 1] += below * basis[c];
            }
          }
          for (int c = 0; bases && c < count; ++c) {
            own.bases(source)[first + c] =
                max(basis[c] * sqrt(aboves[c] / (belows[c] + kTiny)), kLeastFactor);
          }
        });
      }
    };
    fit(true, accelerate);
    if (!accelerate) own.find_precisions(), fit(false, true);
    for (int i = 0; i < model.sources * n; ++i) {
      const Strip variance = own.variances(i / n), misfit = own.misfits(i % n),
                  precision = own.precisions(i % n);
      Vec above{}, below = splat(kTiny);
      for (int t = 0; t < columns.count; ++t) {
        above += variance[t] * misfit[t];
        below += variance[t] * precision[t];
      }
      strip(gain_sums)[2 * i] += above;
      strip(gain_sums)[2 * i + 1] += below;
    }
  });
}

// Each output is shared out by the sources' variances, and mixed again.
void joint_images(const JointModel& model, int channels, const Lanes* outputs,
                  const Lanes* demixing, const Lanes* colouring_row, Lanes* images) {
  for_strips<kMostChannels>(channels, [&](auto n, auto strip) {
    const JointStrip own(model, n, strip);
    own.find_precisions();
    const Matrix w(n, n, strip(demixing));
    Row mixing(n);
    for (int m = 0; m < n; ++m)
      mixing[m] = load_row(n, strip(colouring_row), 0).dot(dual_row(w, m));
    for (std::ptrdiff_t t = 0; t < model.frames; ++t) {
      for (int source = 0; source < model.sources; ++source) {
        Complex sum{};
        for (int m = 0; m < n; ++m) {
          const Vec variance =
              own.gains(source)[m] * own.variances(source)[t] + kLeastVariance / model.sources;
          sum += mixing[m] * load(strip(outputs), t * n + m) * (variance * own.precisions(m)[t]);
        }
        store(strip(images), t * model.sources + source, sum);
      }
    }
  });
}

}  // namespace
}  // namespace mbica::detail
