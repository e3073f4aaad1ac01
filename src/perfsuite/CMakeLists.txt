if(XML_FOUND)
  fathom_folder(perfsuite USES catalog sources analysis render LINKS iberty m)
  target_link_libraries(fathom_perfsuite PUBLIC PkgConfig::XML)
endif()
