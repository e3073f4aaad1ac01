fathom_folder(ledger USES base)

# The part that is linked into the measured process: all but the reader.
file(GLOB writer_sources CONFIGURE_DEPENDS *.c)
add_library(fathom_ledger_writer STATIC ${writer_sources})
fathom_publish_headers(fathom_ledger_writer base)
fathom_publish_headers(fathom_ledger_writer ledger)
fathom_freestanding(fathom_ledger_writer)
