"""Seeded random x86-64 programs that always end, and whose results depend on no address.

Each is a list of pieces, nested at random. Nothing between pieces touches the flags, so they are
live across every kind of branch.
"""

import itertools
import random
from pathlib import Path

from harness import PROGRAMS, build

NARROW = {"rax": "eax", "rbx": "ebx", "rcx": "ecx", "rdx": "edx", "rsi": "esi", "rdi": "edi",
          "rbp": "ebp", **{f"r{n}": f"r{n}d" for n in range(8, 16)}}
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
LAYOUTS = {
    "low": ("-static",),
    "high": ("-static", "-Wl,-Ttext-segment=0x7000000000"),
    "pie": ("-static-pie",),
}
MUCH_CODE = ("-DMUCH_CODE", str(PROGRAMS / "exact/much_code.S"))


class Generator:
    def __init__(self, seed, avx512):
        self.random = random.Random(seed)
        self.avx512 = avx512
        self.labels = (f".L{n}" for n in itertools.count())
        self.functions = []
        self.elsewhere = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def register(self, avoid=()):
        # The translator borrows RCX and R11, so they come up most.
        return self.pick(*(r for r in [*NARROW, "rcx", "rcx", "r11", "r11"] if r not in avoid))

    def memory(self):
        return f"[rip + data + {self.random.randrange(448)}]"

    def constant(self, register):
        return f"movabs {register}, {self.random.getrandbits(64)}"

    def variable(self, definition=".long 0"):
        label = next(self.labels)
        self.elsewhere += [".data", f"{label}: {definition}"]
        return f"[rip + {label}]"

    def integer(self, avoid=()):
        to, other = self.register(avoid), self.register()
        binary = self.pick("add", "sub", "adc", "sbb", "xor", "cmp", "test", "add", "xor", "or")
        shift = self.pick("rol", "ror", "rcl", "shl", "sar")
        return self.pick(
            f"{binary} {to}, {other}",
            f"{binary} {NARROW[to]}, {NARROW[other]}",
            f"{binary} {to}, {self.random.randint(-2**31, 2**31 - 1)}",
            f"{binary} {to}, {self.memory()}",
            f"{binary} {self.memory()}, {other}",
            f"{binary} dword ptr {self.memory()}, {self.random.getrandbits(self.pick(7, 31))}",
            f"{self.pick('inc', 'dec', 'neg', 'not', 'bswap')} {to}",
            f"{shift} {to}, {self.pick('cl', 0, 1, 5, 64)}",
            f"{self.pick('imul', 'bt', 'btc', 'popcnt', 'bsr', 'tzcnt')} {to}, {other}",
            f"{self.pick('andn', 'bzhi', 'shlx')} {to}, {other}, {self.register()}",
            f"cmov{self.pick(*CONDITIONS)} {to}, {self.pick(other, self.memory())}",
            f"set{self.pick(*CONDITIONS)} byte ptr {self.memory()}",
            f"lea {to}, [{to} + {other} * 4 + 77]",
            f"{self.pick('xchg', 'lock xadd', 'mov')} {self.memory()}, {to}",
            self.pick("cmc", "stc", "nop", "endbr64", f"prefetcht0 {self.memory()}"),
            self.constant(to),
        )

    def vector(self):
        kind = self.pick("xmm", "ymm")
        a, b, c = (f"{kind}{self.random.randrange(4)}" for _ in range(3))
        return self.pick(
            f"{self.pick('vaddpd', 'vmulps', 'vfmadd231pd', 'vmaxps', 'vpaddd')} {a}, {b}, {c}",
            f"{self.pick('vsubps', 'vpxor', 'vpaddq')} {a}, {b}, {self.memory()}",
            f"vucomisd xmm0, {self.memory()}",
            f"vptest {a}, {b}",
            f"vmovq xmm1, {self.register()}",
            f"vmovdqu {self.memory()}, {a}",
            f"{self.pick('vmaskmovpd', 'vpmaskmovd')} {a}, {b}, {self.memory()}",
            f"{self.pick('vmaskmovps', 'vpmaskmovq')} {self.memory()}, {b}, {c}",
        )

    def masked_vector(self):
        kind, mask = self.pick("xmm", "ymm", "zmm", "zmm"), f"k{self.pick(1, 1, 1, 2, 2, 7)}"
        a, b = (f"{kind}{self.random.randrange(4)}" for _ in range(2))
        to = f"{a}{{{mask}}}{self.pick('', '{z}')}"
        return self.pick(
            f"kmovq {mask}, {self.register()}",
            f"kmovq {mask}, {self.memory()}",
            f"{self.pick('vaddpd', 'vmulps', 'vfmadd132ps', 'vminpd', 'vpaddw')} {to}, {b}, "
            f"{self.pick(b, self.memory())}",
            f"vdivsd xmm0{{{mask}}}, xmm1, {self.memory()}",
            f"vcmpps {mask}{{{mask}}}, {a}, {b}, 4",
            f"{self.pick('vmovdqu8', 'vmovdqu16', 'vexpandpd')} {to}, {self.memory()}",
            f"{self.pick('vmovdqu8', 'vmovups', 'vcompressps')} {self.memory()}{{{mask}}}, {a}",
        )

    def straight(self, avoid=(), most=6):
        vector = self.masked_vector if self.avx512 else self.vector
        return [self.integer(avoid) if self.random.random() < 0.75
                else self.pick(self.vector, vector)() for _ in range(self.random.randint(0, most))]

    def masked_loop(self, _):
        top, left = next(self.labels), self.register()
        vector = self.masked_vector if self.avx512 else self.vector
        body = [self.pick(vector, vector, vector, lambda: self.integer([left]))()
                for _ in range(self.pick(2, 5, 12, 40))]
        return [*self.trips(left), f"{top}:", *body, f"sub {left}, 1", f"jnz {top}"]

    def long_straight(self, _):
        return self.straight(most=150)

    def either(self, depth):
        other, end = next(self.labels), next(self.labels)
        return [f"j{self.pick(*CONDITIONS)} {other}", *self.block(depth),
                self.pick(f"jmp {end}", "nop"), f"{other}:", *self.block(depth), f"{end}:"]

    def loop_with_side_exit(self, depth):
        top, end, left = next(self.labels), next(self.labels), self.variable()
        return [f"mov dword ptr {left}, {self.random.randint(1, 5)}", f"{top}:", *self.block(depth),
                f"j{self.pick('o', 'e', 'p', 's')} {end}", *self.straight(),
                f"dec dword ptr {left}", f"jnz {top}", f"{end}:"]

    def trips(self, register):
        """From 1 to 16, by the data, with the flags left alone."""
        return [f"mov {register}, {self.memory()}",
                f"pext {register}, {register}, {self.variable('.quad 0x0101010100')}",
                f"lea {register}, [{register} + 1]"]

    def self_loop(self, _):
        top, left = next(self.labels), self.register()
        step = self.pick(f"dec {left}", f"sub {left}, 1")
        return [*self.trips(left), self.pick("nop", f"jmp {top}"), f"{top}:",
                *self.straight([left], self.pick(3, 3, 30)), step, f"jnz {top}"]

    def counted_by_rcx(self, _):
        top, end = next(self.labels), next(self.labels)
        return [*self.trips("rcx"), "lea rcx, [rcx - 1]", f"{self.pick('jrcxz', 'jecxz')} {end}",
                f"{top}:", *self.straight(["rcx"], 3),
                f"{self.pick('loop', 'loope', 'loopne', 'addr32 loop')} {top}", f"{end}:"]

    def switch(self, depth):
        cases, end = [next(self.labels) for _ in range(4)], next(self.labels)
        table, index = next(self.labels), self.register()
        base = self.register([index])
        lines = [f"pext {index}, {index}, {self.variable('.quad 0x11')}",
                 f"lea {base}, [rip + {table}]",
                 f"movsxd {index}, dword ptr [{base} + {index} * 4]",
                 f"lea {index}, [{base} + {index}]", f"{self.pick('jmp', 'notrack jmp')} {index}",
                 f"{table}:", *(f".long {case} - {table}" for case in cases)]
        for case in cases:
            lines += [f"{case}:", self.constant(index), self.constant(base), *self.block(depth),
                      self.pick(f"jmp {end}", "nop")]
        return [*lines, f"{end}:"]

    def function(self, depth):
        if self.functions and self.random.random() < 0.4:
            return self.pick(*self.functions)
        name, scratch = next(self.labels), self.register()
        body = [self.constant(scratch), *self.block(depth), self.pick("ret", "rep ret", "ret 0")]
        # Code in writable memory is checked as it runs. Entries 64 KB apart collide in a look-up.
        self.elsewhere += [self.pick(".text", ".text", '.section .writable, "awx"'),
                           self.pick(*[""] * 5, ".balign 65536"), f"{name}:", *body]
        self.functions.append((name, scratch))
        return name, scratch

    def call(self, depth):
        name, scratch = self.function(depth)
        load, pointer = f"lea {scratch}, [rip + {name}]", self.variable(".quad 0")
        back = next(self.labels)
        reads_return_address = [f"lea {scratch}, [rip + {back}]", f"sub {scratch}, [rsp - 8]"]
        return ["lea rsp, [rsp - 128]", *self.pick(
            [f"call {name}"],
            [load, f"call {scratch}"],
            [load, f"mov {pointer}, {scratch}", f"call {pointer}"],
            [load, f"mov [rsp - 8], {scratch}", "call [rsp - 8]"],
            [load, f"mov {pointer}, {scratch}", f"lea {scratch}, {pointer}", f"call [{scratch}]"],
        ), f"{back}:", *self.pick([], reads_return_address), "lea rsp, [rsp + 128]"]

    def steady_call(self, depth):
        """Through a pointer that changes only now and then, and long before the call."""
        (first, scratch), (second, other) = self.function(depth), self.function(depth)
        pointer, start, is_set = self.variable(".quad 0"), next(self.labels), next(self.labels)
        return [f"cmp qword ptr {pointer}, 0", f"jnz {is_set}", f"lea {scratch}, [rip + {first}]",
                f"jmp {start}", f"{is_set}:", f"mov {scratch}, {pointer}",
                f"test byte ptr {self.memory()}, 7", f"jnz {start}",
                f"lea {scratch}, [rip + {second}]", f"{start}:", f"mov {pointer}, {scratch}",
                self.constant(scratch), "lea rsp, [rsp - 128]", f"xor {other}, {other}",
                *self.straight(most=2), f"call {pointer}", "lea rsp, [rsp + 128]"]

    def diverted_return(self, _):
        """A function with a frame returns past the next instruction, if the data say so."""
        name, scratch = next(self.labels), self.register(["rcx"])
        skips = [f"movzx ecx, byte ptr {self.memory()}", "and ecx, 1", "shl ecx, 1"]
        writes = self.pick(["add [rsp + 24], rcx"], [],
                           [f"lea {scratch}, [rsp + 24]", f"add [{scratch}], rcx"],
                           [f"mov {scratch}, [rsp + 24]", f"lea {scratch}, [{scratch} + rcx]",
                            f"mov [rsp + 24], {scratch}"])
        early = self.pick(True, False)
        self.elsewhere += [".text", f"{name}:", "push rbx", "sub rsp, 16", *skips, *writes * early,
                           "mov [rsp + 8], rdx", "cmp ecx, edx", *writes * (not early),
                           self.constant(scratch), "cmp eax, ecx" * ("add" in "".join(writes)),
                           self.pick("lea rsp, [rsp + 16]", "pop rbx; pop rbx"), "pop rbx", "ret"]
        return ["lea rsp, [rsp - 128]", f"call {name}", "not edx", "lea rsp, [rsp + 128]"]

    def return_as_jump(self, _):
        target, scratch = next(self.labels), self.register()
        return ["lea rsp, [rsp - 128]", f"lea {scratch}, [rip + {target}]", f"push {scratch}",
                "ret 128", "ud2", f"{target}:", self.constant(scratch)]

    def red_zone(self, depth):
        slot = f"[rsp - {self.pick(8, 16, 24, 64, 128)}]"
        inside = self.pick(self.self_loop, self.counted_by_rcx, self.string, self.gather)(depth)
        return [f"mov {slot}, {self.register()}", *inside, f"adc {self.register()}, {slot}"]

    def string(self, _):
        operation = self.pick("rep movs", "rep stos", "rep lods", "repe cmps", "repne cmps",
                              "repne scas", "movs")
        return [*self.trips("rcx"), "lea rcx, [rcx - 1]",
                *(f"lea {pointer}, [rip + data + {self.random.randint(128, 380)}]"
                  for pointer in ("rsi", "rdi")),
                self.pick("cld", "cld", "std"), operation + self.pick("b", "w", "q"), "cld",
                self.constant("rsi"), self.constant("rdi")]

    def gather(self, _):
        forms = ["vgatherdpd ymm0, [rdi + xmm5], ymm6", "vpgatherqd xmm1, [rdi + ymm5], xmm6",
                 "vgatherdps ymm2, [rdi + ymm5], ymm6", "maskmovdqu xmm3, xmm6"]
        if self.avx512:
            forms += ["vgatherdps zmm0{k1}, [rdi + zmm5]", "vscatterqpd [rdi + zmm5]{k1}, zmm2"] * 2
        return [f"lea rdi, {self.memory()}", f"vmovdqu ymm6, {self.memory()}",
                *([f"kmovw k1, {self.memory()}"] if self.avx512 else []), self.pick(*forms),
                self.constant("rdi")]

    def distant_operand(self, _):
        near, far, distance = self.register(), self.register(), self.pick(1, -1) * 0x7fff0000
        return [f"lea {near}, [rip]", f"lea {far}, [rip + {distance}]", f"sub {far}, {near}",
                *([self.constant(near)] if near != far else [])]

    def block(self, depth):
        pieces = [self.self_loop, self.self_loop, self.counted_by_rcx, self.string, self.gather,
                  self.red_zone, self.return_as_jump, self.distant_operand, self.masked_loop,
                  self.diverted_return]
        if depth:
            pieces += [self.either, self.either, self.loop_with_side_exit, self.switch, self.call,
                       self.call, self.steady_call, self.long_straight] * 2
        lines = self.straight()
        for _ in range(self.random.randint(0, 2)):
            lines += self.pick(*pieces)(depth - 1) + self.straight()
        return lines

    def program(self, blocks, passes):
        left = self.variable(f".long {passes}")
        lines = [".text", "body:", *map(self.constant, NARROW), "cmp rax, rbx"]
        for offset in range(0, 512, 8):
            lines += [self.constant("rax"), f"mov [rip + data + {offset}], rax"]
        lines.append("again:")
        for _ in range(blocks):
            lines += [*self.block(3), "call checkpoint"]
        lines += [f"dec dword ptr {left}", "jnz again", "ret"]
        return "\n".join(lines + self.elsewhere) + "\n"


def build_random(seed, avx512=False, blocks=25, passes=4):
    body = Path(f"random-{seed}.s").resolve()
    body.write_text(Generator(seed, avx512).program(blocks, passes))
    layout = list(LAYOUTS.values())[seed % len(LAYOUTS)]
    return build("exact/random_main.S", "-nostdlib", *layout, f'-DBODY="{body}"',
                 *["-DTRACKED"] * (seed % 2), *MUCH_CODE * (seed // 2 % 2))
