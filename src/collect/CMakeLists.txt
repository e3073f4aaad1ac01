pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
fathom_folder(collect USES base ledger catalog sources profile LINKS iberty pthread ${CMAKE_DL_LIBS})
target_link_libraries(fathom_collect PUBLIC PkgConfig::LIBDW)

if(ZYDIS_LIBRARY)
  # The translator loads the decoder by path. The name that programs link to outlasts updates.
  target_link_libraries(fathom_collect PRIVATE ${ZYDIS_LIBRARY})
  get_filename_component(zydis_folder ${ZYDIS_LIBRARY} DIRECTORY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ZYDIS_LIBRARY} OUTPUT_VARIABLE zydis_headers)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${zydis_headers}")
  target_compile_definitions(fathom_collect PRIVATE
                             FATHOM_DECODER_PATH="${zydis_folder}/${CMAKE_MATCH_1}")
else()
  target_compile_definitions(fathom_collect PRIVATE FATHOM_DECODER_PATH="")
endif()
