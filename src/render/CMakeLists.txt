pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
fathom_folder(render USES analysis LINKS PkgConfig::JANSSON m)
