#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "kernels.hpp"
#include "mbica/options.hpp"

namespace mbica::detail {

static_assert(kMostChannels == kMaxChannels && kMostSources == kMaxSources);
static_assert(kMaxStreamChannels <= kMostSources, "larger matrices would allocate");

namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

#if defined(MBICA_X86_KERNELS) && defined(__x86_64__)
// Asked of the processor itself: __builtin_cpu_supports needs a runtime that clang-cl does not
// link.
static const Kernels* find_x86_kernels(std::string_view name) {
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe6;  // the registers that the system saves
  unsigned a, b, c, d, state;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_FMA)) return nullptr;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return nullptr;
  __asm__ volatile("xgetbv" : "=a"(state), "=d"(d) : "c"(0));
  if (name == "avx2" && has(b, bit_AVX2) && has(state, kAvxState)) return &avx2::kKernels;
  if (name == "avx512" && has(b, bit_AVX512F) && has(state, kAvx512State)) return &avx512::kKernels;
  return nullptr;
}
#else
static const Kernels* find_x86_kernels(std::string_view) { return nullptr; }
#endif

const Kernels* find_kernels(const char* name) {
  // Constants of the machine, and slow to ask for in a virtual one.
  static const Kernels *avx2 = find_x86_kernels("avx2"), *avx512 = find_x86_kernels("avx512");
  const std::string_view wanted = name;
  if (wanted == "baseline") return &baseline::kKernels;
  return wanted == "avx2" ? avx2 : wanted == "avx512" ? avx512 : nullptr;
}

const Kernels& choose_kernels() {
  if (const char* forced = std::getenv("MBICA_KERNELS"); forced && *forced) {
    if (const Kernels* kernels = find_kernels(forced)) return *kernels;
    throw std::invalid_argument("MBICA_KERNELS is '" + std::string(forced) +
                                "', which this processor cannot run; unset it or use 'baseline'");
  }
  for (const char* name : {"avx512", "avx2"}) {
    if (const Kernels* kernels = find_kernels(name)) return *kernels;
  }
  return baseline::kKernels;
}

}  // namespace mbica::detail
