# A user's project. It finds an installed mbica, or builds the sources that MBICA_SOURCE_DIR names.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(MBICA_SOURCE_DIR)
  # It must take the parent's own Eigen.
  find_path(EIGEN_FOLDER Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE ${EIGEN_FOLDER})
  set(CMAKE_DISABLE_FIND_PACKAGE_Eigen3 ON)
  add_subdirectory(${MBICA_SOURCE_DIR} mbica)
else()
  find_package(mbica REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE mbica::mbica)
