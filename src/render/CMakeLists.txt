pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
fathom_folder(render USES analysis LINKS PkgConfig::JANSSON PkgConfig::ZLIB m)
