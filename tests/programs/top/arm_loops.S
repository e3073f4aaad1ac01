// Loops for ever over one kind of AArch64 arithmetic: the one that the number of arguments picks.
    .arch armv8.2-a+sve+fp16
    .globl main
main:
    cmp w0, 2
    b.eq sve
    b.gt scalar
neon: // 10 instructions of 2 lanes, 5 of 4 and 3 of 8, among 20
    fadd v0.2d, v1.2d, v2.2d
    fsub v0.2s, v1.2s, v2.2s
    fmul v0.2d, v1.2d, v2.2d
    fdiv v0.2d, v1.2d, v2.2d
    fmla v0.2d, v1.2d, v2.2d
    fmls v0.2d, v1.2d, v2.2d
    fsqrt v0.2d, v1.2d
    faddp v0.2d, v1.2d, v2.2d
    fmla v0.2d, v1.2d, v2.d[1]
    fmul v0.2d, v1.2d, v2.d[0]
    fadd v0.4s, v1.4s, v2.4s
    fmls v0.4s, v1.4s, v2.s[3]
    fmulx v0.4s, v1.4s, v2.4s
    fsqrt v0.4s, v1.4s
    fsub v0.4h, v1.4h, v2.4h
    fmla v0.8h, v1.8h, v2.8h
    fmul v0.8h, v1.8h, v2.8h
    fdiv v0.8h, v1.8h, v2.8h
    fmax v0.4s, v1.4s, v2.4s
    b neon
sve: // 9 instructions on doubles, among 12
    fadd z0.d, z1.d, z2.d
    fmul z0.d, z1.d, z2.d
    fsub z0.d, p0/m, z0.d, z2.d
    fmul z0.d, p0/m, z0.d, 0.5
    fdiv z0.d, p0/m, z0.d, z2.d
    fsqrt z0.d, p0/m, z1.d
    fmad z0.d, p0/m, z1.d, z2.d
    fmla z0.d, z1.d, z2.d[1]
    fmul z0.d, z1.d, z2.d[1]
    fmax z0.d, p0/m, z0.d, z2.d
    fcmge p1.d, p0/z, z1.d, z2.d
    b sve
scalar:
    fadd d0, d1, d2
    fmadd s0, s1, s2, s3
    fmla d0, d1, v2.d[1]
    faddp d0, v1.2d
    add v0.4s, v1.4s, v2.4s
    fneg v0.2d, v1.2d
    scvtf v0.4s, v1.4s
    b scalar
    .section .note.GNU-stack, "", %progbits
