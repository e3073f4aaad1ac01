pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
fathom_folder(render USES analysis EXCLUDE "/render/otf2/" LINKS PkgConfig::JANSSON PkgConfig::ZLIB m)

# A library apart, so that only fathom-otf2 loads OTF2.
pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3)
if(OTF2_FOUND)
  file(GLOB otf2_sources CONFIGURE_DEPENDS otf2/*.c)
  add_library(fathom_otf2 STATIC ${otf2_sources})
  target_link_libraries(fathom_otf2 PUBLIC fathom_render PRIVATE PkgConfig::OTF2)
else()
  fathom_left_out("export to OTF2" libopen-trace-format2-dev)
endif()
