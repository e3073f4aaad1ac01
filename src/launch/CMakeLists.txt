fathom_folder(launch USES base loader catalog sources collect LINKS ${CMAKE_DL_LIBS})

if(ZYDIS_LIBRARY)
  # The translator loads the decoder by path. The name that programs link to outlasts updates.
  get_filename_component(zydis_folder ${ZYDIS_LIBRARY} DIRECTORY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ZYDIS_LIBRARY} OUTPUT_VARIABLE zydis_headers)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${zydis_headers}")
  target_compile_definitions(fathom_launch PRIVATE
                             FATHOM_DECODER_PATH="${zydis_folder}/${CMAKE_MATCH_1}")
else()
  target_compile_definitions(fathom_launch PRIVATE FATHOM_DECODER_PATH="")
endif()
