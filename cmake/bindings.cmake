# What programs need to use libfathom: its header, its Fortran and Python modules, and the files by
# which pkg-config and CMake find it. Each is laid in the build tree as it is installed.

function(fathom_ship source folder)
  get_filename_component(name ${source} NAME)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${folder}/${name} ${ARGN})
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
endfunction()

fathom_ship(include/fathom.h include COPYONLY)
fathom_ship(include/fathom.F90 include COPYONLY)
fathom_ship(cmake/package/fathom.pc lib/pkgconfig @ONLY)
fathom_ship(cmake/package/fathomConfig.cmake lib/cmake/fathom COPYONLY)

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/lib/cmake/fathom/fathomConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(FILES ${version_file} DESTINATION lib/cmake/fathom)

file(GLOB python_files CONFIGURE_DEPENDS python/fathom/*.py python/fathom/py.typed)
foreach(file ${python_files})
  fathom_ship(${file} lib/python/fathom COPYONLY)
endforeach()

# A module file serves one compiler. Users of the others compile fathom.F90, which has no code.
find_program(FATHOM_GFORTRAN gfortran)
if(FATHOM_GFORTRAN AND NOT CMAKE_CROSSCOMPILING)
  set(module ${PROJECT_BINARY_DIR}/include/fathom.mod)
  add_custom_command(OUTPUT ${module}
                     COMMAND ${FATHOM_GFORTRAN} -fsyntax-only fathom.F90
                     COMMAND ${CMAKE_COMMAND} -E touch_nocreate fathom.mod
                     DEPENDS ${PROJECT_BINARY_DIR}/include/fathom.F90
                     WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  add_custom_target(fathom_fortran_module ALL DEPENDS ${module})
  install(FILES ${module} DESTINATION include)
endif()
