# Each folder under src/ is a target that sees only the headers of the folders it uses: its include
# path holds a link to itself, not src/. Reaching past USES is therefore a compile error.

function(fathom_publish_headers target folder)
  set(root ${PROJECT_BINARY_DIR}/headers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# fathom_folder(NAME [USES folder...] [LINKS library...] [EXCLUDE regex])
# The library fathom_NAME, for code outside the measured process, from every C file in the folder.
function(fathom_folder name)
  cmake_parse_arguments(arg "" "EXCLUDE" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  add_library(fathom_${name} STATIC ${sources})
  fathom_publish_headers(fathom_${name} ${name})
  list(TRANSFORM arg_USES PREPEND fathom_)
  target_link_libraries(fathom_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
  if(FATHOM_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(fathom_${name} PUBLIC ${sanitizers})
    target_link_options(fathom_${name} PUBLIC ${sanitizers})
  endif()
endfunction()

# Code that runs on the program's threads between its instructions. It has no libc to call, and
# leaves the vector registers alone, so that entering it need not save them.
function(fathom_freestanding target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-ffreestanding -fbuiltin
                         -fno-stack-protector -mgeneral-regs-only -U_FORTIFY_SOURCE>)
endfunction()

# fathom_folder_inside(NAME SOURCES source... [USES folder...])
# The library fathom_NAME_inside: the part of a folder that is linked into the measured process.
function(fathom_folder_inside name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_library(fathom_${name}_inside STATIC ${arg_SOURCES})
  fathom_publish_headers(fathom_${name}_inside base)
  fathom_publish_headers(fathom_${name}_inside ${name})
  fathom_freestanding(fathom_${name}_inside)
  list(TRANSFORM arg_USES REPLACE ".+" "fathom_\\0_inside")
  target_link_libraries(fathom_${name}_inside PUBLIC ${arg_USES})
endfunction()

# Lets a program find the libraries that a package bundles. Unlike RUNPATH, RPATH also serves the
# libraries' own needs.
function(fathom_find_bundled_libraries target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/../lib/fathom
                        BUILD_WITH_INSTALL_RPATH ON)
  if(NOT FATHOM_SYSROOT)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()
