# rattler-build build --experimental --recipe packaging/conda --channel conda-forge
#
# conda-forge has no Zydis, libpfm4, OTF2 or libiberty, so build.sh takes them from the Debian 12
# machine that it runs on. The package itself needs only glibc 2.28.
package:
  name: fathom
  version: ${{ load_from_file("../../VERSION") | trim }}

source:
  path: ../..

build:
  number: 0
  skip: not (linux and x86_64)
  script:
    file: build.sh
    # npm fetches what the page is built from, and a site may have a mirror or a proxy for that.
    env:
      npm_config_userconfig: ${{ env.get("HOME") }}/.npmrc
      NODE_EXTRA_CA_CERTS: ${{ env.get("NODE_EXTRA_CA_CERTS", default="") }}
  dynamic_linking:
    # fathom loads its translator and Zydis with a loader of its own, so they stay as they were linked.
    binary_relocation: [bin/*, lib/*.so*, libexec/fathom-*, libexec/fathom/*.so]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - cmake >=3.20
    - ninja
    - nodejs
    - pkg-config
  host:
    - elfutils
    - jansson
    - libhwloc
    - liblzma-devel
    - libmicrohttpd
    - libsqlite
    - libxml2-devel
    - ncurses
    - zlib
    - zstd

tests:
  - script:
      - test "$(fathom --version)" = "fathom $PKG_VERSION"
      - fathom run -o run.fathom awk 'BEGIN { for (; i < 1e5; i++) x += i / 3 }'
      - fathom report run.fathom --json | jq -e '.complete and .counts.flops.value >= 2e5'
      - fathom view run.fathom -o run.html
      - fathom top --help
    requirements:
      run: [gawk, jq]

about:
  summary: Performance toolkit for numerical and parallel programs
  description: >-
    fathom tells how fast a program runs, why, and which line to change: on the unmodified binary,
    as an ordinary user, with or without hardware counters.
  license: MIT AND BSD-3-Clause AND LGPL-2.1-or-later
  license_file: [LICENSE, debian/share/licences/]
