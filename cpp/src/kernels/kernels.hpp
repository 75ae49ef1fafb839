// The loops over frames, behind one table of functions per instruction set.
//
// A kernel works on a tile: 16 bins at once, one in each lane. The small-matrix algebra is
// therefore as parallel as the passes over frames, and nothing is summed across lanes.
//
// This header is compiled under every instruction set, so it must hold no inline function: the
// linker could keep an AVX2 copy for all callers.
#pragma once

#include <cstddef>

namespace mbica::detail {

constexpr int kLanes = 16;

// One real number for each bin of a tile. A complex number is two: real, then imaginary.
// Matrices are complex and row-major.
struct alignas(64) Lanes {
  float lane[kLanes];
};

struct DoubleLanes {
  double lane[kLanes];
};

// z z^H of each whitened column z, packed into size * size reals: entry (i, j) holds the real
// part for i <= j, and entry (j, i) the imaginary part. Every pass is linear in these.
struct Products {
  const Lanes* data;
  int columns;
  int size;
};

// Bins to each side whose powers make up a source's variance in `refine`.
constexpr int kNeighbours = 6;

// Microphones that a spatial signature looks at: their products fill one Lanes.
constexpr int kSignatureChannels = 4;

// What the kernels have room for.
constexpr int kMostChannels = 32;
constexpr int kMostSources = 8;
constexpr int kMostComponents = 256;

// A multiplicative update could never leave zero. Variances lie near one.
constexpr float kLeastFactor = 1e-9f;

// One source's share of the low-rank model, variance = bases * activations.
struct LowRankModel {
  int components;
  Lanes* bases;              // [component], updated in place
  const float* activations;  // [frame][component]
  Lanes* activation_sums;    // [frame][component][numerator, denominator], added to
};

// One frame of the Wiener stage. Rows of reals hold `stride` bins, a multiple of kLanes.
struct WienerFrame {
  int parts;  // the linear stage's images, then any remainder
  int sources;
  int stride;
  const float* leakage;    // [part][source][bin]
  const float* variances;  // [source][bin]
};

// Complex numbers, with their real and imaginary parts apart.
struct Split {
  float* re;
  float* im;
};

// For a complex FFT of N = 16 * rows points. With w(n) = exp(-2 pi i / n):
struct FftTables {
  int rows;
  Split row_roots;   // w(rows)^a
  Split lane_roots;  // [k][lane]: w(N)^(k * lane)
  Split half_roots;  // w(2 N)^k
};

// Spectra of interleaved complex numbers, `stride` floats apart.
template <class Float>
struct SpectrumRows {
  Float* first;
  std::ptrdiff_t stride;
};

struct Kernels {
  // These overwrite both `data` and `spare`. The complex one returns which holds its result.
  Split (*complex_fft)(const FftTables& tables, Split data, Split spare);
  void (*real_fft)(const FftTables& tables, const float* samples, const float* window, Split data,
                   Split spare, float* spectrum);
  void (*add_real_ifft)(const FftTables& tables, const float* spectrum, const float* window,
                        Split data, Split spare, float* samples);

  // samples: [column][channel]. covariance: packed like Products.
  void (*covariance)(const Lanes* samples, int columns, int channels, DoubleLanes* covariance);
  void (*whitened_products)(const Lanes* samples, int columns, int channels, const Lanes* whitener,
                            int size, Lanes* products);
  void (*multiply)(const Lanes* left, const Lanes* right, int rows, int inner, int columns,
                   Lanes* product);
  void (*normalise_rows)(int rows, int size, Lanes* matrix);
  void (*invert)(const Lanes* matrix, int size, Lanes* inverse);

  // Each of these improves `demixing`, which acts on whitened data, in place.
  // scratch: a quarter of the products' size, in whole columns.
  void (*fastica)(Products products, Lanes* demixing, Lanes* scratch);
  void (*natural_gradient)(Products products, Lanes* demixing);
  void (*laplace_round)(Products products, Lanes* demixing);
  // powers: [source][frame] of this tile; those of the next bin lie `stride` further on.
  void (*refine)(Products products, const Lanes* powers, std::ptrdiff_t stride, Lanes* demixing);
  // weights and frame_powers: [source][frame].
  void (*iva_round)(Products products, int sources, const float* weights, Lanes* demixing);
  void (*add_powers)(Products products, int sources, const Lanes* demixing, Lanes* frame_powers);
  void (*low_rank_project)(Products products, int sources, int source, LowRankModel model,
                           Lanes* demixing);
  void (*low_rank_fit)(Products products, const Lanes* row, LowRankModel model);

  // powers: [source][frame], each source scaled to a mean of one.
  void (*relative_powers)(Products products, const Lanes* demixing, Lanes* powers);
  // powers: [source][frame], summed over the channels of each source's image.
  void (*image_powers)(Products products, const Lanes* demixing, const Lanes* mixing, int channels,
                       Lanes* powers);
  // Turns powers into power ratios with zero mean and unit norm over the frames.
  void (*power_ratios)(Lanes* powers, int sources, int frames);
  // signatures: [source][kLanes], what tells each mixing column from the others.
  void (*spatial_signatures)(const Lanes* mixing, int channels, int sources, float length,
                             Lanes* signatures);
  // Here lanes run along frames. dots[i][j] is row i of `left` times row j of `right`.
  void (*dot_rows)(const Lanes* left, const Lanes* right, int rows, int stride, int length,
                   float* dots);

  // Here lanes run along adjacent bins, and spectra are interleaved complex numbers.
  // demixing and mixing: one source's [channel][bin].
  void (*linear_image)(SpectrumRows<const float> frame, const float* demixing, const float* mixing,
                       int channels, int bins, SpectrumRows<float> image);
  void (*add_spectrum_power)(const float* spectrum, int bins, float* power);
  // powers: [part][bin]. sums: [numerator, denominator][part][source][bin], added to.
  void (*leakage_sums)(WienerFrame frame, const float* powers, float* sums);
  // gains: [source][part][bin].
  void (*wiener_gains)(WienerFrame frame, float* gains);
  void (*add_weighted_spectrum)(const float* spectrum, const float* gain, int bins, float* sum);
};

// The widest kernels that this processor runs, or those that MBICA_KERNELS names.
const Kernels& choose_kernels();

// Null where the processor or the build lacks them.
const Kernels* find_kernels(const char* name);

}  // namespace mbica::detail
