// The filter of the full-rank model. Lanes run along the adjacent bins of one frame.
#pragma once

#include "mixture.hpp"
#include "spectra.hpp"

namespace mbica::detail {
namespace {

// Of an array that holds `count` Lanes for each band, those of the bins from `first` on.
template <class Element>
auto at_bin(Element* bands, unsigned first, std::ptrdiff_t count) {
  return StripPicker{static_cast<int>(first % kLanes)}(bands + first / kLanes * count);
}

// A Hermitian matrix, packed in anything that takes an index, times a column.
template <class Packed, class Size>
[[gnu::always_inline]] inline Row<Size> hermitian_times(const Packed& matrix,
                                                        const Row<Size>& column) {
  const int n = column.n;
  Row<Size> result(column.n);
#pragma GCC unroll 8
  for (int i = 0; i < n; ++i) {
    Complex sum = column[i] * matrix[i * n + i];
#pragma GCC unroll 8
    for (int j = 0; j < i; ++j) sum.add({matrix[j * n + i], -matrix[i * n + j]}, column[j]);
#pragma GCC unroll 8
    for (int j = i + 1; j < n; ++j) sum.add({matrix[i * n + j], matrix[j * n + i]}, column[j]);
    result[i] = sum;
  }
  return result;
}

// Some groups of bins in a row. Each step is done for all of them before the next, since one
// group's steps would each wait for the last.
template <class Size>
class Points {
 public:
  static constexpr int kGroups = Size::kCapacity <= 2 ? 8 : Size::kCapacity <= 4 ? 4 : 1;

  Points(Size n, const FullRankModel& model, const Lanes* frame)
      : n_(n), model_(model), frame_(frame) {
    for (int k = 0; k < model.varying; ++k) {
      if (!(model.silent >> k & 1)) sounding_[count_++] = k;
    }
  }

  // Calls body(its first bin, how many groups) for each run of them.
  template <class Body>
  void for_runs(Body body) const {
    for_blocks<kGroups>((model_.bins + kWidth - 1) / kWidth,
                        [&](int first, int groups) { body(first * kWidth, groups); });
  }
  template <class Body>
  void for_sounding(Body body) const {
    for (int i = 0; i < count_; ++i) body(sounding_[i]);
  }

  ConstStrip of_class(const Lanes* matrices, int k, int bin) const {
    return at_bin(matrices, bin, model_.classes * n_ * n_) + k * n_ * n_;
  }
  ConstStrip shape(int k, int bin) const { return of_class(model_.shapes, k, bin); }
  Row<Size> z(int bin) const { return load_row(n_, at_bin(frame_, bin, 2 * n_), 0); }

  // The noise's covariance plus each source's. A source's variance is its power in the bins around.
  void find_covariance(VarianceRows rows, int bin, Vec* variances, Hermitian<Size>& total) const {
    for_sounding([&](int k) {
      const float* at = rows.first + k * rows.stride + bin;
      Vec sum = read(at);
      for (int d = 1; d <= kVarianceReach; ++d) sum += read(at - d) + read(at + d);
      variances[k] = sum * (1.0f / (2 * kVarianceReach + 1));
    });
    total.n = n_;
    in_register_blocks(n_ * n_, [&](int first, auto count) {
      Vec sums[count.kCapacity];
      const ConstStrip noise = at_bin(model_.noise, bin, n_ * n_) + first;
      for (int i = 0; i < count; ++i) sums[i] = noise[i];
      for_sounding([&](int k) {
        for (int i = 0; i < count; ++i) sums[i] += variances[k] * (shape(k, bin) + first)[i];
      });
      for (int i = 0; i < count; ++i) total.packed[first + i] = sums[i];
    });
  }

 private:
  Size n_;
  const FullRankModel model_;
  const Lanes* frame_;
  int sounding_[kMostClasses], count_ = 0;
};

void whiten_frame(const FullRankModel& model, SpectrumRows<const float> frame, Lanes* whitened) {
  with_channels(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      Row x(n);
      for (int m = 0; m < n; ++m) x[m] = group.get(frame, m);
      store_row(at_bin(whitened, group.first, 2 * n), 0,
                lower_times(at_bin(model.whitener, group.first, 2 * n * n), x));
    });
  });
}

void first_variances(const FullRankModel& model, const Lanes* frame, const float* priors,
                     VarianceRows out) {
  with_channels(model.channels, [&](auto n) {
    const Points points(n, model, frame);
    constexpr int kGroups = Points<decltype(n)>::kGroups;
    points.for_runs([&](int first, int groups) {
      Vec products[kGroups][n.kCapacity * n.kCapacity];
      Vec found[kMostClasses * kGroups], weights[kMostClasses * kGroups];
      const auto bin = [&](int g) { return first + g * kWidth; };
      for (int g = 0; g < groups; ++g) pack_outer_product(points.z(bin(g)), products[g]);
      classify<kGroups>(
          n, model.classes, groups,
          [&](int k, int g) {
            return trace_of_product(n, points.of_class(model.scaled, k, bin(g)), products[g]);
          },
          [&](int k, int g) { return priors[bin(g) / kLanes * model.classes + k]; }, &found[0],
          &weights[0], kGroups);
      for (int g = 0; g < groups; ++g) {
        Vec power{};
        for (int m = 0; m < n; ++m) power += products[g][m * n + m];
        for (int k = 0; k < model.varying; ++k)
          write(out.first + k * out.stride + bin(g), found[k * kGroups + g] * (power * (1.0f / n)));
      }
    });
  });
}

// With S the modelled covariance and u = inverse(S) z, the multiplicative update
//   v_k <- v_k (u^H R_k u) / trace(inverse(S) R_k).
void improve_variances(const FullRankModel& model, const Lanes* frame, VarianceRows in,
                       VarianceRows out) {
  with_channels(model.channels, [&](auto n) {
    const Points points(n, model, frame);
    constexpr int kGroups = Points<decltype(n)>::kGroups;
    points.for_runs([&](int first, int groups) {
      Vec variances[kGroups][kMostClasses], determinant;
      Vec products[kGroups][n.kCapacity * n.kCapacity];
      Hermitian<decltype(n)> matrices[kGroups];
      const auto bin = [&](int g) { return first + g * kWidth; };
      for (int g = 0; g < groups; ++g)
        points.find_covariance(in, bin(g), variances[g], matrices[g]);
      for (int g = 0; g < groups; ++g) invert_in_place(matrices[g], determinant);
      for (int g = 0; g < groups; ++g)
        pack_outer_product(hermitian_times(matrices[g].packed, points.z(bin(g))), products[g]);
      points.for_sounding([&](int k) {
        for (int g = 0; g < groups; ++g) {
          const ConstStrip shape = points.shape(k, bin(g));
          const Vec variance = variances[g][k] *
                               max(trace_of_product(n, shape, products[g]), 0.0f) /
                               max(trace_of_product(n, shape, matrices[g].packed), kLeastDivisor);
          write(out.first + k * out.stride + bin(g), variance > kTiny ? variance : Vec{});
        }
      });
    });
  });
}

// The multichannel Wiener filter: an image is v_k R_k inverse(S) z, coloured again.
void full_rank_images(const FullRankModel& model, const Lanes* frame, VarianceRows in,
                      SpectrumRows<float> images) {
  for (int row = 0; row < model.sources * model.channels; ++row) {
    if (model.silent >> row / model.channels & 1)
      __builtin_memset(images.first + row * images.stride, 0, 2 * model.bins * sizeof(float));
  }
  with_channels(model.channels, [&](auto n) {
    const Points points(n, model, frame);
    constexpr int kGroups = Points<decltype(n)>::kGroups;
    points.for_runs([&](int first, int groups) {
      Vec variances[kGroups][kMostClasses];
      Hermitian<decltype(n)> matrices[kGroups];
      Row<decltype(n)> solutions[kGroups];
      const auto bin = [&](int g) { return first + g * kWidth; };
      for (int g = 0; g < groups; ++g) {
        points.find_covariance(in, bin(g), variances[g], matrices[g]);
        solutions[g] = points.z(bin(g));
      }
      solve_in_place<kGroups>(matrices, solutions, groups);
      points.for_sounding([&](int k) {
        for (int g = 0; g < groups && k < model.sources; ++g) {
          auto image = hermitian_times(points.shape(k, bin(g)), solutions[g]);
          if (model.colouring)
            image = lower_times(at_bin(model.colouring, bin(g), 2 * n * n), image);
          const BinGroup group = group_at(bin(g), model.bins);
          for (int m = 0; m < n; ++m) group.put(images, k * n + m, image[m] * variances[g][k]);
        }
      });
    });
  });
}

}  // namespace
}  // namespace mbica::detail
