# libpfm4 is loaded when a name needs it, so only its headers are used here.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
fathom_folder(sources USES base simulate catalog LINKS m ${CMAKE_DL_LIBS})
if(PFM_INCLUDE_DIR)
  target_include_directories(fathom_sources SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
  target_compile_definitions(fathom_sources PRIVATE FATHOM_HAS_LIBPFM)
else()
  fathom_left_out("most vendors' event names" libpfm4-dev)
endif()
