fathom_folder(collect USES base isa simulate ledger catalog sources machine symbols profile
              LINKS m pthread)
