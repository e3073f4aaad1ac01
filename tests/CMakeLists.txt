pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/FOLDER/test_NAME.c is a cmocka program that links the library of src/FOLDER.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/test_*.c)
foreach(source ${unit_tests})
  string(REGEX MATCH "unit/(.*)/test_(.*)\\.c" _ ${source})
  set(folder ${CMAKE_MATCH_1})
  set(name ${folder}_${CMAKE_MATCH_2})
  if(TARGET fathom_${folder})
    add_executable(test_${name} ${source})
    target_link_libraries(test_${name} PRIVATE fathom_${folder} PkgConfig::CMOCKA m)
    target_compile_definitions(test_${name} PRIVATE FATHOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME ${name} COMMAND test_${name})
  endif()
endforeach()

if(TARGET fathom_perfsuite)
  add_subdirectory(fuzz)
endif()
