pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf liblzma zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)
# Red Hat's binutils-devel has this header outside the folder that libiberty itself installs.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
fathom_folder(symbols USES base isa ledger loader catalog)
target_include_directories(fathom_symbols SYSTEM PUBLIC ${IBERTY_INCLUDE_DIR})
target_link_libraries(fathom_symbols PUBLIC PkgConfig::LIBDW ${IBERTY_LIBRARY})

pkg_check_modules(ZSTD IMPORTED_TARGET libzstd)
if(ZSTD_FOUND)
  target_link_libraries(fathom_symbols PUBLIC PkgConfig::ZSTD)
else()
  fathom_left_out("debug information that is compressed with zstd" libzstd-dev)
endif()
# It only saves time, so nothing is left out without it.
pkg_check_modules(LIBDEFLATE IMPORTED_TARGET libdeflate)
if(LIBDEFLATE_FOUND)
  target_link_libraries(fathom_symbols PUBLIC PkgConfig::LIBDEFLATE)
endif()
target_compile_definitions(fathom_symbols PRIVATE HAS_ZSTD=$<BOOL:${ZSTD_FOUND}>
                           HAS_LIBDEFLATE=$<BOOL:${LIBDEFLATE_FOUND}>)
