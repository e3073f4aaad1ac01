pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
fathom_folder(symbols USES base isa ledger catalog LINKS iberty)
target_link_libraries(fathom_symbols PUBLIC PkgConfig::LIBDW)
