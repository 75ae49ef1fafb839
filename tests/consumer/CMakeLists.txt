# A user's project. It finds an installed mbica, or builds the sources that MBICA_SOURCE_DIR names.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(MBICA_SOURCE_DIR)
  add_subdirectory(${MBICA_SOURCE_DIR} mbica)
else()
  find_package(mbica 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE mbica::mbica)
