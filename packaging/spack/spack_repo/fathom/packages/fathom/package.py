import os
from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import (EnvironmentModifications, Executable, depends_on, find_libraries,
                           license, mkdirp, run_before, variant, version)


class Fathom(CMakePackage):
    """fathom tells how fast a program runs, why, and which line to change: on the unmodified
    binary, as an ordinary user, with or without hardware counters."""

    # The clone that this file is in.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=True, description="Build an adapter for the MPI in use")
    variant("otf2", default=True, description="Export traces to OTF2")
    variant("view", default=True, description="Build the page of `fathom view`, with npm")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("npm", type="build", when="+view")

    depends_on("elfutils")
    depends_on("hwloc@2:")
    depends_on("jansson")
    depends_on("libiberty+pic")
    depends_on("libmicrohttpd@0.9.71:")
    depends_on("libpfm4")
    depends_on("libxml2")
    depends_on("ncurses")
    depends_on("sqlite@3.26:")
    depends_on("xz")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("zycore-c", when="target=x86_64:")
    depends_on("zydis@4: cflags=-fPIC", when="target=x86_64:")
    depends_on("mpi", when="+mpi")
    depends_on("otf2@3:", when="+otf2")

    @property
    def shared_zydis(self) -> str:
        return os.path.join(self.prefix.lib, "fathom", "libZydis.so")

    @run_before("cmake", when="target=x86_64:")
    def link_shared_zydis(self) -> None:
        """The translator loads Zydis as it runs, and Spack's Zydis is only an archive."""
        archive = find_libraries("libZydis", self.spec["zydis"].prefix, shared=False,
                                 recursive=True)
        mkdirp(os.path.dirname(self.shared_zydis))
        Executable(os.environ["CC"])("-shared", "-Wl,-soname,libZydis.so", "-o", self.shared_zydis,
                                     "-Wl,--whole-archive", archive[0], "-Wl,--no-whole-archive")

    def cmake_args(self) -> list:
        arguments = []
        if self.spec.satisfies("target=x86_64:"):
            arguments.append(self.define("ZYDIS_LIBRARY", self.shared_zydis))
        if self.spec.satisfies("+mpi"):
            arguments.append(self.define("FATHOM_MPICC", self.spec["mpi"].mpicc))
        return arguments

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.python)
