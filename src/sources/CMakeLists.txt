fathom_folder(sources USES base catalog LINKS pfm m)
