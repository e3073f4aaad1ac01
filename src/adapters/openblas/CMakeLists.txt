fathom_adapter(openblas openblas.c)
