# fathom::fathom    the regions library, for C, C++ and Fortran
# fathom::disabled  its header alone, with the calls of C and C++ compiled away

if(TARGET fathom::fathom)
  return()
endif()
get_filename_component(_fathom_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(fathom::fathom SHARED IMPORTED)
set_target_properties(fathom::fathom PROPERTIES
                      IMPORTED_LOCATION "${_fathom_prefix}/lib/libfathom.so.1"
                      IMPORTED_SONAME libfathom.so.1
                      INTERFACE_INCLUDE_DIRECTORIES "${_fathom_prefix}/include")

add_library(fathom::disabled INTERFACE IMPORTED)
set_target_properties(fathom::disabled PROPERTIES
                      INTERFACE_COMPILE_DEFINITIONS FATHOM_DISABLE
                      INTERFACE_INCLUDE_DIRECTORIES "${_fathom_prefix}/include")
unset(_fathom_prefix)
