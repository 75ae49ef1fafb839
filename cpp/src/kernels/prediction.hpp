// Weighted prediction error: late echoes are what earlier frames predict of a frame.
#pragma once

#include "algebra.hpp"

namespace mbica::detail {
namespace {

// The lanes from `lane` on that fill one `Real`. `Stored` holds the same lanes as floats.
template <class Real, class Stored>
class Predictor {
 public:
  Predictor(const Prediction& prediction, int lane)
      : p_(prediction),
        lane_(lane),
        covariance_(reinterpret_cast<Number*>(p_.covariance)),
        cross_(reinterpret_cast<Number*>(p_.cross)) {}

  // The past's weighted covariance, of which the lower triangle counts, and its products with the
  // errors.
  void sum_statistics(const Lanes* weights) {
    const int block = p_.channels <= 2 ? 64 : p_.channels <= 4 ? 32 : 16;  // frames in the cache
    constexpr int kMost = kWidth == 16 ? kWeightMargin : 5;  // as many sums as the registers hold
    const int step = p_.channels;
    for (int i = 0; i < p_.stride * p_.stride; ++i) covariance_[i] = Number{};
    for (int i = 0; i < p_.stride * p_.channels; ++i) cross_[i] = Number{};
    for (int first = 0; first < p_.frames + kMost; first += block) {
      for (int j = 0; j < step; ++j) {
        for (int i = j; i < p_.order; ++i) {
          for (int shift = 0; i + shift < p_.order; shift += kMost * step)
            add_diagonal<kMost>(i + shift, j + shift, weights, first, first + block);
        }
      }
      for (int m = 0; m < p_.channels; m += kRows) {
        for (int j = 0; j < p_.order; j += kPredictionBlock) {
          m + kRows <= p_.channels ? add_cross<kRows>(m, j, weights, first, first + block)
                                   : add_cross<1>(m, j, weights, first, first + block);
        }
      }
    }
  }

  // As L D L^H, with the reciprocals of D on the diagonal. A direction that holds less than this
  // share of anything new is dropped. Returns whether none was.
  bool factorise(float least_share) {
    bool whole = true;
    for (int i = 0; i < p_.order; ++i) {
      Number* own = row(i);
      const Real diagonal = own[i].re;
      eliminate(own, i);
      Real pivot = diagonal;
      for (int j = 0; j < i; ++j) {
        pivot -= (own[j].re * own[j].re + own[j].im * own[j].im) * row(j)[j].re;
        own[j] = own[j] * row(j)[j].re;
      }
      const auto kept = pivot > least_share * diagonal + kTiny;
      own[i].re = kept ? 1 / (kept ? pivot : 1) : 0;
      for (int l = 0; l < kCount; ++l) whole = whole && (kept[l] || diagonal[l] <= kTiny);
    }
    return whole;
  }

  // Turns each row of `cross_` into taps, and takes what they predict out of the errors.
  void subtract_prediction() {
    for (int m = 0; m < p_.channels; ++m) {
      Number* taps = cross_ + m * p_.stride;
      eliminate(taps, p_.order);
      for (int j = 0; j < p_.order; ++j) taps[j] = taps[j] * row(j)[j].re;
      for (int j = p_.order - 1; j > 0; --j) {
        for (int k = 0; k < j; ++k) taps[k].subtract(taps[j], row(j)[k]);
      }
    }
    for (std::ptrdiff_t t = 0; t < p_.frames; t += kPredictionBlock) {
      for (int m = 0; m < p_.channels; m += kRows)
        m + kRows <= p_.channels ? subtract_block<kRows>(m, t) : subtract_block<1>(m, t);
    }
  }

  static constexpr int kCount = sizeof(Stored) / sizeof(float);

 private:
  static constexpr int kRows = kWidth == 16 ? 2 : 1;  // channels whose sums the registers hold

  struct Number {
    Real re, im;

    Number operator*(Real factor) const { return {re * factor, im * factor}; }
    Number operator*(Number b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
    void operator+=(Number b) { re += b.re, im += b.im; }
    Number conjugate() const { return {re, -im}; }
    void subtract(Number a, Number b) {
      re = re - a.re * b.re + a.im * b.im;
      im = im - a.re * b.im - a.im * b.re;
    }
  };

  Real real(const Lanes& lanes) const {
    return __builtin_convertvector(*reinterpret_cast<const Stored*>(lanes.lane + lane_), Real);
  }
  void add(Lanes& lanes, Real value) const {
    *reinterpret_cast<Stored*>(lanes.lane + lane_) =
        __builtin_convertvector(real(lanes) + value, Stored);
  }
  Number number(const Lanes* lanes, std::ptrdiff_t i) const {
    return {real(lanes[2 * i]), real(lanes[2 * i + 1])};
  }
  Number* row(int i) const { return covariance_ + i * p_.stride; }

  // Times the inverse of L^H.
  void eliminate(Number* values, int count) const {
    for (int j = 0; j < count; ++j) {
      Number rest = values[j];
      for (int k = 0; k < j; ++k) rest.subtract(values[k], row(j)[k].conjugate());
      values[j] = rest;
    }
  }

  // With frames in a row, a frame's past is `order` consecutive numbers, and one tap further on it
  // is the next frame's. So Count entries, a tap apart from (i, j) on, share their products:
  //   entry k = sum over t of weight(t - k) past(t)[i] conj(past(t)[j]).
  template <int Count>
  void add_diagonal(int i, int j, const Lanes* weights, int first, int end) const {
    const int step = p_.channels;
    if constexpr (Count > 1) {
      if (i + (Count - 1) * step >= p_.order)
        return add_diagonal<Count - 1>(i, j, weights, first, end);
    }
    Number sums[Count] = {};
    if (end > p_.frames + Count - 1) end = p_.frames + Count - 1;
    for (std::ptrdiff_t t = first; t < end; ++t) {
      const Number product =
          number(p_.past, t * step + i) * number(p_.past, t * step + j).conjugate();
#pragma GCC unroll 16
      for (int k = 0; k < Count; ++k) sums[k] += product * real(weights[t - k]);
    }
#pragma GCC unroll 16
    for (int k = 0; k < Count; ++k) row(i + k * step)[j + k * step] += sums[k];
  }

  // For some channels from m on and a block of taps from j on, the sum over t of
  // weight(t) error(t)[m] conj(past(t)[j]).
  template <int Rows>
  void add_cross(int m, int j, const Lanes* weights, int first, int end) const {
    Number sums[Rows][kPredictionBlock] = {};
    for (std::ptrdiff_t t = first; t < end && t < p_.frames; ++t) {
      for (int row = 0; row < Rows; ++row) {
        const Number error = number(p_.errors, t * p_.channels + m + row) * -real(weights[t]);
        for (int k = 0; k < kPredictionBlock; ++k)
          sums[row][k].subtract(error, number(p_.past, t * p_.channels + j + k).conjugate());
      }
    }
    for (int row = 0; row < Rows; ++row) {
      for (int k = 0; k < kPredictionBlock; ++k)
        cross_[(m + row) * p_.stride + j + k] += sums[row][k];
    }
  }

  template <int Rows>
  void subtract_block(int m, std::ptrdiff_t t) const {
    Number sums[Rows][kPredictionBlock] = {};
    for (int j = 0; j < p_.order; ++j) {
      for (int i = 0; i < kPredictionBlock; ++i) {
        const Number past = number(p_.past, (t + i) * p_.channels + j);
        for (int row = 0; row < Rows; ++row)
          sums[row][i].subtract(cross_[(m + row) * p_.stride + j], past);
      }
    }
    for (int i = 0; i < kPredictionBlock && t + i < p_.frames; ++i) {
      for (int row = 0; row < Rows; ++row) {
        Lanes* error = p_.errors + 2 * ((t + i) * p_.channels + m + row);
        add(error[0], sums[row][i].re);
        add(error[1], sums[row][i].im);
      }
    }
  }

  const Prediction p_;
  int lane_;
  Number *covariance_, *cross_;
};

// It fits what the errors still hold of the past, so rounding in one round is mended in the next.
// A few frames can outweigh the others by more than floats resolve. Then it turns to doubles.
void predict_round(const Prediction& p, const Lanes* weights) {
  constexpr float kSafeInFloat = 5e-6f;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Vec total{};
    for (int t = 0; t < p.frames; ++t) total += StripPicker{lane}(weights)[t];
    if (!any_above_zero(total)) continue;
    Predictor<Vec, Vec> quick(p, lane);
    quick.sum_statistics(weights);
    if (quick.factorise(kSafeInFloat)) {
      quick.subtract_prediction();
      continue;
    }
    for (int half = 0; half < kWidth; half += kWidth / 2) {
      Predictor<DoubleVec, HalfVec> exact(p, lane + half);
      exact.sum_statistics(weights);
      exact.factorise(kLeastEnergy);
      exact.subtract_prediction();
    }
  }
}

}  // namespace
}  // namespace mbica::detail
