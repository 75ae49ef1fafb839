// Weighted prediction error: late echoes are what earlier frames predict of a frame.
#pragma once

#include "algebra.hpp"

namespace mbica::detail {
namespace {

using HalfVec = float __attribute__((vector_size(2 * kWidth)));
using DoubleVec = double __attribute__((vector_size(4 * kWidth)));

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
  void sum_statistics(const Lanes* weights, int first_frame) {
    constexpr int kFramesInCache = 32;
    constexpr int kWide = kWidth == 16 ? kPredictionBlock : 2;  // as many as the registers hold
    for (int i = 0; i < p_.stride * p_.stride; ++i) covariance_[i] = Number{};
    for (int i = 0; i < p_.stride * p_.channels; ++i) cross_[i] = Number{};
    for (int first = first_frame; first < p_.frames; first += kFramesInCache) {
      const int end = first + kFramesInCache < p_.frames ? first + kFramesInCache : p_.frames;
      for (int i = 0; i < p_.order; i += 2) {
        for (int j = 0; j <= i; j += kWide)
          add_block<2, kWide>(p_.past + 2 * i, j, weights, first, end, row(i));
      }
      for (int m = 0; m < p_.channels; ++m) {
        for (int j = 0; j < p_.order; j += kPredictionBlock)
          add_block<1, kPredictionBlock>(p_.errors + 2 * m, j, weights, first, end,
                                         cross_ + m * p_.stride);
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
      for (int m = 0; m < p_.channels; ++m) {
        Number sums[kPredictionBlock] = {};
        for (int j = 0; j < p_.order; ++j) {
          for (int i = 0; i < kPredictionBlock; ++i)
            sums[i].subtract(cross_[m * p_.stride + j], number(p_.past, (t + i) * p_.channels + j));
        }
        for (int i = 0; i < kPredictionBlock && t + i < p_.frames; ++i) {
          Lanes* error = p_.errors + 2 * ((t + i) * p_.channels + m);
          add(error[0], sums[i].re);
          add(error[1], sums[i].im);
        }
      }
    }
  }

  static constexpr int kCount = sizeof(Stored) / sizeof(float);

 private:
  struct Number {
    Real re, im;

    Number operator*(Real factor) const { return {re * factor, im * factor}; }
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

  // With frames in a row, a frame's past is `order` consecutive numbers. This adds, for a block of
  // them, the sum over t of weight(t) left(t)[i] conj(past(t)[column + j]).
  template <int Height, int Width>
  void add_block(const Lanes* left, int column, const Lanes* weights, int first, int end,
                 Number* sums) const {
    Number block[Height][Width];
    for (int i = 0; i < Height; ++i) {
      for (int j = 0; j < Width; ++j) block[i][j] = sums[i * p_.stride + column + j];
    }
    for (std::ptrdiff_t t = first; t < end; ++t) {
      Number weighted[Height];
      for (int i = 0; i < Height; ++i)
        weighted[i] = number(left, t * p_.channels + i) * -real(weights[t]);
      for (int j = 0; j < Width; ++j) {
        const Number other = number(p_.past, t * p_.channels + column + j).conjugate();
        for (int i = 0; i < Height; ++i) block[i][j].subtract(weighted[i], other);
      }
    }
    for (int i = 0; i < Height; ++i) {
      for (int j = 0; j < Width; ++j) sums[i * p_.stride + column + j] = block[i][j];
    }
  }

  const Prediction p_;
  int lane_;
  Number *covariance_, *cross_;
};

// It fits what the errors still hold of the past, so rounding in one round is mended in the next.
// A few frames can outweigh the others by more than floats resolve. Then it turns to doubles.
void predict_round(const Prediction& p, const Lanes* weights, int first_frame) {
  constexpr float kSafeInFloat = 5e-6f;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Predictor<Vec, Vec> quick(p, lane);
    quick.sum_statistics(weights, first_frame);
    if (quick.factorise(kSafeInFloat)) {
      quick.subtract_prediction();
      continue;
    }
    for (int half = 0; half < kWidth; half += kWidth / 2) {
      Predictor<DoubleVec, HalfVec> exact(p, lane + half);
      exact.sum_statistics(weights, first_frame);
      exact.factorise(kLeastEnergy);
      exact.subtract_prediction();
    }
  }
}

}  // namespace
}  // namespace mbica::detail
