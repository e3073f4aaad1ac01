fathom_folder(collect USES base isa ledger catalog sources symbols profile LINKS pthread)
