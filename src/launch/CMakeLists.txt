fathom_folder(launch USES base loader catalog sources collect LINKS ${CMAKE_DL_LIBS}
              EXCLUDE "/courier/main\\.c$")
set_source_files_properties(copied.c PROPERTIES
                            COMPILE_DEFINITIONS FATHOM_INSTALL_PREFIX="${CMAKE_INSTALL_PREFIX}")

add_executable(courier courier/main.c)
set_target_properties(courier PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fathom)
install(TARGETS courier DESTINATION libexec/fathom)

if(ZYDIS_LIBRARY)
  # The translator loads the decoder by path. The name that programs link to outlasts updates.
  get_filename_component(zydis_folder ${ZYDIS_LIBRARY} DIRECTORY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ZYDIS_LIBRARY} OUTPUT_VARIABLE zydis_headers)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${zydis_headers}")
  set(zydis_name ${CMAKE_MATCH_1})
endif()
set_property(SOURCE program.c APPEND PROPERTY COMPILE_DEFINITIONS
             FATHOM_DECODER_FOLDER="${zydis_folder}" FATHOM_DECODER_NAME="${zydis_name}")
