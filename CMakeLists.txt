cmake_minimum_required(VERSION 3.20)
# The Python package and the conda recipe read the same file.
file(STRINGS VERSION release)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(fathom VERSION ${release} LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(FATHOM_WERROR "Treat warnings as errors" OFF)
option(FATHOM_SANITIZE "Build what runs outside the measured process with ASan and UBSan" OFF)
option(FATHOM_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE FATHOM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<BOOL:${FATHOM_WERROR}>:-Werror>)
# RHEL 8's gcc takes some designated initializers for incomplete ones.
if(CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
  add_compile_options(-Wno-missing-field-initializers)
endif()

# A change to a table or to the ledger's layout recompiles most files, and so does each branch.
find_program(CCACHE ccache)
if(FATHOM_TESTS AND CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(PkgConfig REQUIRED)
include(cmake/folders.cmake)
include(cmake/left_out.cmake)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # The translator loads it as it runs, so an archive will not do.
  find_library(ZYDIS_LIBRARY libZydis.so)
  if(ZYDIS_LIBRARY)
    find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
    find_path(ZYCORE_INCLUDE_DIR Zycore/Types.h REQUIRED)
    include_directories(SYSTEM ${ZYDIS_INCLUDE_DIR} ${ZYCORE_INCLUDE_DIR})
    add_compile_definitions(FATHOM_HAS_ZYDIS)
  else()
    fathom_left_out("exact counts, and all else that decodes instructions" libzydis-dev)
  endif()
endif()

pkg_check_modules(XML IMPORTED_TARGET libxml-2.0)
if(NOT XML_FOUND)
  fathom_left_out("PerfSuite's libraries, psrun and psprocess" libxml2-dev)
endif()

# The build tree has the layout of an installed one: bin/, lib/, libexec/fathom/, share/fathom/.
foreach(folder base isa simulate cpython ledger loader catalog sources machine exact runtime adapters profile symbols
        collect launch analysis render cli older top)
  add_subdirectory(src/${folder})
endforeach()

include(cmake/bindings.cmake)
add_subdirectory(web)
add_subdirectory(packaging)
fathom_write_left_out()

if(FATHOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
