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
// Narrow vectors each keep their own lanes together, so only the kernels can read them.
struct Products {
  const Lanes* data;
  int columns;
  int size;
  int first = 0, written = columns;  // where these are only some of those in `data`
};

// Bins to each side whose powers make up a source's variance in `refine`.
constexpr int kNeighbours = 6;
constexpr int kPooledTiles = 4;  // that share the fetching of those

// Microphones that a spatial signature looks at: their products fill one Lanes.
constexpr int kSignatureChannels = 4;

// What the kernels have room for.
constexpr int kMostChannels = 32;
constexpr int kMostSources = 8;
constexpr int kMostSpatialChannels = kMostSources;  // in the scene and the full-rank model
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

// One tile of FastMNMF. Output m of the demixing has the variance
//   sum over sources n of gains(n, m) * bases(n) * activations(n).
struct JointModel {
  int sources, components, frames;
  Lanes* bases;              // [source][component]
  Lanes* gains;              // [source][output]
  const float* activations;  // [source][frame][component]
  Lanes* variances;          // scratch: [source][frame]
  Lanes* precisions;         // scratch: [output][frame]
  Lanes* misfits;            // scratch: [output][frame]
};

// The Wiener stage's model of 16 adjacent bins.
struct WienerBand {
  int parts;  // the linear stage's images, then any residual
  int sources;
  std::ptrdiff_t frames;
  Lanes* leakage;    // [part][source]
  Lanes* noise;      // [part]
  float* swells;     // [frame], the noise against its floor
  Lanes* variances;  // [source][frame], as its own part hears it
  Lanes* spills;     // [source][frame], as the others do
};

constexpr int kMostClasses = kMostSources + 1;  // and the noise

// One band of a mixture of directions. Matrices are [class], packed like Products.
struct MixtureModel {
  int classes;
  Lanes* shapes;  // covariances with a mean eigenvalue of one
  Lanes* scaled;  // their inverses, at a determinant of one
};

// The same for filtering whole frames. Each array goes band by band, 16 adjacent bins in each.
struct FullRankModel {
  int bins, channels, sources, classes;
  int varying;                        // the first classes, which have variances of their own
  const Lanes *whitener, *colouring;  // complex and lower triangular, or null
  const Lanes *shapes, *scaled;
  const Lanes* noise;  // its covariance
  unsigned silent;     // a bit for each source that is left out of this frame
};

// A bin's noise floor is the power that this share of the frames stays under. Only what passes it
// by the margin tells of a talker.
constexpr double kFloorShare = 0.15;
constexpr float kFloorMargin = 4;

constexpr int kVarianceReach = 3;  // a variance is the mean over a bin and these to each side

// [source][bin], with room for kVarianceReach zeros before and a whole Lanes after each row.
struct VarianceRows {
  float* first;
  std::ptrdiff_t stride;
};

constexpr int kPredictionBlock = 4;
constexpr int kWeightMargin = 10;

// One tile of multichannel linear prediction. All numbers are complex.
struct Prediction {
  int frames, channels;
  int order;          // taps times channels
  int stride;         // the order, rounded up to whole blocks
  Lanes* past;        // frame t's is `order` numbers from t * channels on; a block of frames spare
  Lanes* errors;      // [frame][channel]
  Lanes* covariance;  // scratch: [stride][stride]
  Lanes* cross;       // scratch: [channel][stride]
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

// Fixed filters for whole frames. A source is a share of each output of the demixing.
struct LinearModel {
  int bins, channels, outputs, sources;
  const float *demixing, *mixing;    // [output][channel][bin], interleaved complex numbers
  SpectrumRows<const float> shares;  // [source][output], real, and in whole Lanes
};

struct Kernels {
  // These overwrite both `data` and `spare`. The complex one returns which holds its result.
  Split (*complex_fft)(const FftTables& tables, Split data, Split spare);
  void (*real_fft)(const FftTables& tables, const float* samples, const float* window, Split data,
                   Split spare, float* spectrum);
  void (*add_real_ifft)(const FftTables& tables, const float* spectrum, const float* window,
                        Split data, Split spare, float* samples);

  // Of each spectrum, the numbers at kLanes offsets become one complex Lanes, `stride` apart.
  void (*pick_bins)(SpectrumRows<const float> spectra, int count, const std::ptrdiff_t* offsets,
                    std::ptrdiff_t stride, Lanes* samples);
  // samples: [column][channel]. covariance: packed like Products.
  void (*covariance)(const Lanes* samples, int columns, int channels, DoubleLanes* covariance);
  void (*whitened_products)(const Lanes* samples, int columns, int channels, const Lanes* whitener,
                            int size, Lanes* products);
  // In place, by a lower triangular whitener. powers: [column], summed over the channels.
  void (*whiten_columns)(Lanes* samples, int columns, int channels, const Lanes* whitener,
                         Lanes* powers);
  void (*outer_products)(const Lanes* samples, int columns, int channels, Lanes* products);
  void (*multiply)(const Lanes* left, const Lanes* right, int rows, int inner, int columns,
                   Lanes* product);
  void (*normalise_rows)(int rows, int size, Lanes* matrix);
  void (*squared_determinant)(const Lanes* matrix, int size, Lanes* result);
  void (*invert)(const Lanes* matrix, int size, Lanes* inverse);

  // Each of these improves `demixing`, which acts on whitened data, in place.
  // scratch: half the products' size, in whole columns.
  void (*fastica)(Products products, Lanes* demixing, Lanes* scratch);
  void (*natural_gradient)(Products products, Lanes* demixing);
  void (*laplace_round)(Products products, Lanes* demixing);
  // weights: [source][frame], as the next gives them.
  void (*refine)(Products products, const Lanes* weights, Lanes* demixing);
  // The reciprocal variances of up to kPooledTiles tiles, from the `count` powers of each and of
  // the bins around. The rows of both lie `stride` apart.
  void (*pool_powers)(const Lanes* powers, std::ptrdiff_t stride, int tiles, int count,
                      Lanes* weights);
  // weights and frame_powers: [source][frame].
  void (*iva_round)(Products products, int sources, const float* weights, Lanes* demixing);
  void (*add_powers)(Products products, int sources, const Lanes* demixing, Lanes* frame_powers);
  void (*low_rank_project)(Products products, int sources, int source, LowRankModel model,
                           Lanes* demixing);
  void (*low_rank_fit)(Products products, const Lanes* row, LowRankModel model);

  // FastMNMF. Sums are [numerator, denominator] for each activation or gain, and are added to.
  void (*joint_project)(Products products, const JointModel& model, Lanes* demixing);
  void (*joint_fit)(Products products, const JointModel& model, const Lanes* demixing,
                    bool accelerate, Lanes* activation_sums, Lanes* gain_sums);
  // outputs: [frame][output], complex. images: [frame][source], at one row of the colouring.
  void (*joint_images)(const JointModel& model, int channels, const Lanes* outputs,
                       const Lanes* demixing, const Lanes* colouring_row, Lanes* images);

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
  // These read the bins around, which lie `stride` apart, and write [output there][output here].
  // claims: the share of an output's energy that falls where the other has the power.
  // steadiness: [output], its squared mean amplitude over its mean power.
  void (*claim_by_timing)(const Lanes* powers, std::ptrdiff_t stride, int outputs, int frames,
                          Lanes* claims, Lanes* steadiness);
  // The correlation of its amplitudes with the other's an octave up, in the bins 2 k and 2 k + 1.
  void (*claim_by_octave)(const Lanes* powers, const Lanes* octave, std::ptrdiff_t stride, bool odd,
                          int outputs, int frames, Lanes* correlations);
  // Over up to kSignatureChannels. directions: [output], a a^H packed, over its trace in `levels`.
  void (*unit_directions)(const Lanes* mixing, int channels, int outputs, Lanes* directions,
                          Lanes* levels);
  // misfits: a^H inverse(R) a, for the other's mean direction R. determinants: [output], of R.
  void (*claim_by_direction)(const Lanes* directions, std::ptrdiff_t stride, int channels,
                             int outputs, Lanes* misfits, Lanes* determinants);
  // Lane l of `count` values becomes the row at l * stride, filled up with zeros to whole Lanes.
  void (*write_lanes)(const Lanes* values, int count, int lanes, std::ptrdiff_t stride,
                      Lanes* rows);
  // Here lanes run along frames. dots[i][j] is row i of `left` times row j of `right`.
  void (*dot_rows)(const Lanes* left, const Lanes* right, int rows, int stride, int length,
                   float* dots);

  // Here lanes run along adjacent bins, and spectra are interleaved complex numbers.
  void (*linear_images)(const LinearModel& model, SpectrumRows<const float> frame,
                        SpectrumRows<float> images);
  // Summed over the channels, and written in whole Lanes.
  void (*spectrum_powers)(SpectrumRows<const float> frame, int channels, int bins, float* powers);
  // Each frame's level against the quieter ones, summed over the bins of a band.
  void (*band_levels)(const Lanes* powers, int frames, float* levels);
  // One round of expectation-maximisation over some frames. powers: [part][frame].
  void (*fit_leakage)(const WienerBand& band, const Lanes* powers, const int* frames, int count);
  // Gives each source its share of every part. frame: [part][channel].
  void (*share_out)(const WienerBand* bands, int index, SpectrumRows<const float> frame,
                    int channels, int bins, SpectrumRows<float> images);

  // Writes each band's [channel] samples, `stride` apart. Zeros fill up the last.
  void (*split_bands)(SpectrumRows<const float> frame, int channels, int bins,
                      std::ptrdiff_t stride, Lanes* samples);
  // sums: [moment], the weighted z z^H of unit vectors, packed. It also writes powers: [frame],
  // and the noise floor, which a power must pass to have any weight.
  void (*onset_directions)(const Lanes* samples, int channels, int moments, int moment_frames,
                           Lanes* powers, Lanes* noise_floor, Lanes* sums);
  // One such sum, whitened, less what has no direction, and weighted by how much went into it.
  void (*direction_features)(const Lanes* sums, int channels, const Lanes* whitener,
                             float half_evidence, Lanes* features, Lanes* weights);
  // Real matrices, row by row. sums += left * right, whose columns fill whole Lanes.
  void (*add_product)(const float* left, std::ptrdiff_t rows, int inner, const float* right,
                      int columns, float* sums);
  // sums: (count x count), which is added the dot product of each row with each.
  void (*add_gram)(const Lanes* rows, int count, int length, float* sums);

  // Adds to `sum` each column's products, times its weight.
  void (*add_weighted)(Products products, const Lanes* weights, Lanes* sum);
  // Makes a model of such sums, which stand in its shapes.
  void (*settle_shapes)(int channels, MixtureModel model);
  // priors, posteriors and the weights for the next shapes: [class][frame].
  void (*classify_columns)(Products products, MixtureModel model, const float* priors,
                           int prior_frames, Lanes* posteriors, Lanes* weights);
  // directions: (channels x classes), each class's principal one, as a mixing matrix.
  void (*main_directions)(MixtureModel model, int channels, const Lanes* colouring,
                          Lanes* directions);
  // A filter for whitened frames, packed like Products, as a square matrix for the channels.
  void (*colour_filter)(const Lanes* packed, int channels, const Lanes* colouring,
                        const Lanes* whitener, Lanes* filter);
  void (*add_lanes)(const Lanes* values, int count, Lanes* sums);
  // The next three take this form of a frame: [band][channel], complex.
  void (*whiten_frame)(const FullRankModel& model, SpectrumRows<const float> frame,
                       Lanes* whitened);
  // priors: [band][class].
  void (*first_variances)(const FullRankModel& model, const Lanes* frame, const float* priors,
                          VarianceRows out);
  void (*improve_variances)(const FullRankModel& model, const Lanes* frame, VarianceRows in,
                            VarianceRows out);
  void (*full_rank_images)(const FullRankModel& model, const Lanes* frame, VarianceRows in,
                           SpectrumRows<float> images);

  // Takes out of the errors what the past predicts, judged under these weights.
  // weights: [frame], with kWeightMargin zeros before and after.
  void (*predict_round)(const Prediction& prediction, const Lanes* weights);
};

// The widest kernels that this processor runs, or those that MBICA_KERNELS names.
const Kernels& choose_kernels();

// Null where the processor or the build lacks them.
const Kernels* find_kernels(const char* name);

}  // namespace mbica::detail
