if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# The classifier as a hosted library, for its tests.
file(GLOB classifier_sources CONFIGURE_DEPENDS x86/classify*.c)
add_library(fathom_exact STATIC ${classifier_sources})
fathom_publish_headers(fathom_exact exact)
target_link_libraries(fathom_exact PUBLIC fathom_ledger Zydis)
