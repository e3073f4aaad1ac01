fathom_folder(collect USES base isa ledger catalog sources machine symbols profile LINKS pthread)
