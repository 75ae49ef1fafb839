find_package(doctest CONFIG QUIET)
if(doctest_FOUND)
  file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
  add_executable(mbica_tests allocations.cpp main.cpp ${tests})
  target_link_libraries(mbica_tests PRIVATE mbica mbica_internal doctest::doctest)
  target_precompile_headers(mbica_tests PRIVATE <Eigen/Core> <random> testing.hpp)
  set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  # Eigen allocates with malloc, so counting operator new would not be enough.
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    target_link_options(mbica_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
  endif()
  add_test(NAME core COMMAND mbica_tests)
else()
  message(STATUS "doctest was not found, so the C++ unit tests are skipped")
endif()

add_executable(c_interface c_interface.c)
set_target_properties(c_interface PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c_interface PRIVATE mbica::mbica)
add_test(NAME c_interface COMMAND c_interface)

# For the Python test that keeps the two languages in agreement.
add_executable(separate_raw separate_raw.cpp)
target_link_libraries(separate_raw PRIVATE mbica::mbica)

# For benchmarks/interfaces.py.
add_executable(time_raw time_raw.cpp)
target_link_libraries(time_raw PRIVATE mbica::mbica)

if(TARGET audio_callback)
  add_test(NAME audio_callback COMMAND audio_callback)
endif()
if(TARGET separate_file)
  add_test(NAME separate_file
           COMMAND separate_file ${PROJECT_SOURCE_DIR}/python/mbica/example/talk.flac source)
endif()
