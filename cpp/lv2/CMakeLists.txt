find_path(LV2_INCLUDE_DIR lv2/core/lv2.h REQUIRED)
set(bundle ${PROJECT_BINARY_DIR}/lv2/mbica.lv2)

add_library(mbica_lv2 MODULE plugin.c)
target_include_directories(mbica_lv2 PRIVATE ${LV2_INCLUDE_DIR})
target_link_libraries(mbica_lv2 PRIVATE mbica)
set_target_properties(mbica_lv2 PROPERTIES
  PREFIX "" OUTPUT_NAME mbica LIBRARY_OUTPUT_DIRECTORY $<1:${bundle}>)
# The standard library's templates would be exported too.
if(APPLE)
  target_link_options(mbica_lv2 PRIVATE LINKER:-exported_symbol,_lv2_descriptor)
elseif(UNIX)
  target_link_options(mbica_lv2 PRIVATE LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

configure_file(manifest.ttl.in ${bundle}/manifest.ttl @ONLY)
foreach(plugin separate separate-8ms)
  configure_file(plugin.ttl.in ${bundle}/${plugin}.ttl @ONLY)
endforeach()
if(MBICA_INSTALL)
  install(DIRECTORY ${bundle} DESTINATION lib/lv2 USE_SOURCE_PERMISSIONS)
endif()
