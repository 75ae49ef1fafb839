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

# Numbers the ports as plugin.c does.
function(describe_form name channels)
  set(index 0)
  foreach(port "Input;microphone;Microphone" "Output;talker;Talker")
    list(POP_FRONT port way symbol title)
    foreach(number RANGE 1 ${channels})
      string(APPEND audio_ports "\n    [ a lv2:${way}Port, lv2:AudioPort ; lv2:index ${index} ; "
        "lv2:symbol \"${symbol}_${number}\" ; lv2:name \"${title} ${number}\" ],")
      math(EXPR index "${index} + 1")
    endforeach()
  endforeach()
  foreach(control latency reset hold keep_noise)
    set(${control}_port ${index})
    math(EXPR index "${index} + 1")
  endforeach()
  foreach(plugin ${name} ${name}-8ms)
    configure_file(plugin.ttl.in ${bundle}/${plugin}.ttl @ONLY)
  endforeach()
endfunction()

describe_form(separate 2)
describe_form(separate4 4)
if(MBICA_INSTALL)
  install(DIRECTORY ${bundle} DESTINATION lib/lv2 USE_SOURCE_PERMISSIONS)
endif()
