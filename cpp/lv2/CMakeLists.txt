find_path(LV2_INCLUDE_DIR lv2/core/lv2.h REQUIRED)
set(bundle ${PROJECT_BINARY_DIR}/lv2/mbica.lv2)

# A bundle is copied from place to place, so it holds the core even where the library is shared.
add_library(mbica_lv2 MODULE plugin.c $<TARGET_OBJECTS:mbica> ${kernel_objects})
target_include_directories(mbica_lv2 PRIVATE ${LV2_INCLUDE_DIR} ${PROJECT_SOURCE_DIR}/cpp/include)
target_link_libraries(mbica_lv2 PRIVATE Threads::Threads)
set_target_properties(mbica_lv2 PROPERTIES
  PREFIX "" OUTPUT_NAME mbica LIBRARY_OUTPUT_DIRECTORY $<1:${bundle}> LINKER_LANGUAGE CXX)
# The standard library's templates would be exported too.
if(APPLE)
  target_link_options(mbica_lv2 PRIVATE LINKER:-exported_symbol,_lv2_descriptor)
elseif(UNIX)
  target_link_options(mbica_lv2 PRIVATE LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

# LV2 has no major version, and hosts may hide a plug-in whose numbers are odd, or whose minor is 0.
math(EXPR minor_version "2 * (100 * ${PROJECT_VERSION_MAJOR} + ${PROJECT_VERSION_MINOR})")
math(EXPR micro_version "2 * ${PROJECT_VERSION_PATCH}")
configure_file(manifest.ttl.in ${bundle}/manifest.ttl @ONLY)
foreach(plugin separate separate-8ms)
  configure_file(plugin.ttl.in ${bundle}/${plugin}.ttl @ONLY)
endforeach()
if(MBICA_INSTALL)
  install(DIRECTORY ${bundle} DESTINATION lib/lv2 USE_SOURCE_PERMISSIONS)
endif()
