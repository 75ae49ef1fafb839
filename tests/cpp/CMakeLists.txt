find_package(doctest REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
add_executable(mbica_tests allocations.cpp main.cpp ${tests})
target_link_libraries(mbica_tests PRIVATE mbica mbica_internal doctest::doctest)
# Eigen allocates with malloc, so counting operator new would not be enough.
target_link_options(mbica_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
add_test(NAME core COMMAND mbica_tests)

# For the Python test that keeps the two languages in agreement.
add_executable(separate_raw separate_raw.cpp)
target_link_libraries(separate_raw PRIVATE mbica::mbica)

if(TARGET audio_callback)
  add_test(NAME audio_callback COMMAND audio_callback)
endif()
if(TARGET separate_file)
  add_test(NAME separate_file
           COMMAND separate_file ${PROJECT_SOURCE_DIR}/python/mbica/example/talk.flac source)
endif()
