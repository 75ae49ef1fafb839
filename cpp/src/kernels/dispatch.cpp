#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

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

const Kernels* find_kernels(const char* name) {
  const std::string_view wanted = name;
#if defined(MBICA_X86_KERNELS)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (wanted == "avx2") return &avx2::kKernels;
    if (wanted == "avx512" && __builtin_cpu_supports("avx512f")) return &avx512::kKernels;
  }
#endif
  return wanted == "baseline" ? &baseline::kKernels : nullptr;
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
