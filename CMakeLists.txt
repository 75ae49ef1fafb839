cmake_minimum_required(VERSION 3.21)
project(mbica VERSION 0.2.0 LANGUAGES C CXX)

option(MBICA_BUILD_TESTS "Build the C++ tests" OFF)
option(MBICA_BUILD_EXAMPLES "Build the C++ examples" OFF)
option(MBICA_BUILD_LV2 "Build the LV2 plug-in" OFF)
option(MBICA_WIDE_KERNELS "Build the AVX2 and AVX-512 kernels on x86" ON)
option(MBICA_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(MBICA_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(MSVC AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "The kernels need vector extensions, which MSVC lacks: use clang-cl")
endif()
set(gnu_flag $<$<BOOL:${MSVC}>:/clang:>)  # clang-cl reads -Wall as -Weverything
add_compile_options(${gnu_flag}-Wall -Wextra $<$<BOOL:${MBICA_WARNINGS_AS_ERRORS}>:-Werror>)

find_package(Threads REQUIRED)
if(NOT TARGET Eigen3::Eigen)
  # The suffix is where the cmeel-eigen wheel puts it.
  find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
endif()

# How the core, and whatever includes its private headers, is compiled.
add_library(mbica_internal INTERFACE)
target_compile_features(mbica_internal INTERFACE cxx_std_17)
target_include_directories(mbica_internal INTERFACE cpp/include cpp/src)
target_link_libraries(mbica_internal INTERFACE Eigen3::Eigen Threads::Threads)
# Under another name, our Eigen cannot be merged with a host's that was built with other flags.
target_compile_definitions(mbica_internal INTERFACE Eigen=mbica_eigen EIGEN_MPL2_ONLY NOMINMAX
  EIGEN_STACK_ALLOCATION_LIMIT=16384)  # audio hosts give threads small stacks
target_compile_options(mbica_internal INTERFACE
  ${gnu_flag}-fno-math-errno $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/kernels.cpp$")
add_library(mbica ${sources})
add_library(mbica::mbica ALIAS mbica)
target_compile_features(mbica PUBLIC cxx_std_17)
target_include_directories(mbica PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_link_libraries(mbica PRIVATE $<BUILD_INTERFACE:mbica_internal> Threads::Threads)
target_precompile_headers(mbica PRIVATE <Eigen/Core> <functional> <sstream> <thread>)
# Each folder is compiled as one file, so that Eigen's templates are instantiated once for it.
set_target_properties(mbica PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
include(cmake/weights.cmake)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(mbica PUBLIC MBICA_SHARED)
endif()
set_target_properties(mbica PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

function(mbica_add_kernels name)
  add_library(mbica_${name} OBJECT cpp/src/kernels/kernels.cpp)
  target_compile_features(mbica_${name} PRIVATE cxx_std_17)
  target_compile_definitions(mbica_${name} PRIVATE MBICA_INSTRUCTION_SET=${name})
  target_compile_options(mbica_${name} PRIVATE ${gnu_flag}-fno-math-errno ${gnu_flag}-fno-exceptions ${ARGN})
  target_sources(mbica PRIVATE $<TARGET_OBJECTS:mbica_${name}>)
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:mbica_${name}> PARENT_SCOPE)
endfunction()

# GCC would copy structures in pieces narrower than a vector, and the next load would wait for them.
set(gcc $<CXX_COMPILER_ID:GNU>)
set(avx2_copies "$<${gcc}:-mmove-max=256;-mstore-max=256;-fno-tree-loop-distribute-patterns>")
string(REPLACE 256 512 avx512_copies "${avx2_copies}")

mbica_add_kernels(baseline)
if(MBICA_WIDE_KERNELS AND APPLE)  # each slice of a universal build takes only its own flags
  mbica_add_kernels(avx2 "SHELL:-Xarch_x86_64 -mavx2 -Xarch_x86_64 -mfma")
  mbica_add_kernels(avx512 "SHELL:-Xarch_x86_64 -mavx512f -Xarch_x86_64 -mfma")
  target_compile_definitions(mbica PRIVATE MBICA_X86_KERNELS)
elseif(MBICA_WIDE_KERNELS AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  mbica_add_kernels(avx2 -mavx2 -mfma "${avx2_copies}")
  mbica_add_kernels(avx512 -mavx512f -mfma "${avx512_copies}")
  target_compile_definitions(mbica PRIVATE MBICA_X86_KERNELS)
endif()

if(SKBUILD)
  add_subdirectory(cpp/bindings)
endif()
if(MBICA_INSTALL)
  include(cmake/install.cmake)
endif()
if(MBICA_BUILD_LV2)
  add_subdirectory(cpp/lv2)
endif()
if(MBICA_BUILD_EXAMPLES)
  add_subdirectory(cpp/examples)
endif()
if(MBICA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
