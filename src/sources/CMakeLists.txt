# libpfm4 is loaded when a name needs it, so only its headers are used here.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h REQUIRED)
fathom_folder(sources USES base catalog LINKS m ${CMAKE_DL_LIBS})
target_include_directories(fathom_sources SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
