# A user's project that knows no C++. It finds an installed mbica of the version WANTED.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(mbica ${WANTED} REQUIRED)
add_executable(consumer ../../cpp/c_interface.c)
target_link_libraries(consumer PRIVATE mbica::mbica m)
