# fathom_adapter(NAME source...): the target adapter_NAME, libexec/fathom/adapter-NAME.so, which is
# loaded for the libraries that data/runtimes.txt gives to NAME. It does not link its runtime, and
# reaches it through runtime/binding/binding.h alone.
function(fathom_adapter name)
  add_library(adapter_${name} MODULE ${ARGN})
  fathom_own_code(adapter_${name})
  target_compile_options(adapter_${name} PRIVATE -fno-plt)
  fathom_publish_headers(adapter_${name} adapters)
  target_link_libraries(adapter_${name} PRIVATE fathom_runtime)
  target_link_options(adapter_${name} PRIVATE "LINKER:-z,defs")
  # It needs no search path, since libfathom is what loads it.
  set_target_properties(adapter_${name} PROPERTIES PREFIX "" OUTPUT_NAME adapter-${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fathom)
  install(TARGETS adapter_${name} LIBRARY DESTINATION libexec/fathom)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
