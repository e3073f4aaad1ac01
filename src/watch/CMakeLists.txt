fathom_folder(watch USES base ledger catalog sources collect LINKS m ${CMAKE_DL_LIBS})
if(TARGET fathom_exact)
  target_link_libraries(fathom_watch PRIVATE fathom_exact)
endif()
