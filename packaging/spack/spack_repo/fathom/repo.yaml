repo:
  namespace: fathom
  api: v2.0
