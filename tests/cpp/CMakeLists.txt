add_executable(mbica_tests
  main.cpp test_alignment.cpp test_kernels.cpp test_separate.cpp test_stream.cpp test_workers.cpp)
target_link_libraries(mbica_tests PRIVATE mbica mbica_internal)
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
