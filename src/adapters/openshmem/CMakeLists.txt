fathom_adapter(openshmem collectives.c openshmem.c transfers.c)
