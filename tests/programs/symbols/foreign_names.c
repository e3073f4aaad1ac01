// C functions whose names are those that Fortran compilers give to procedures of modules.
static volatile double sum;

__attribute__((noinline)) void calc_mp_energy_(void)
{
    sum += 1;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((noinline)) void __ring_MOD_add(void)
{
    sum *= 3;
}

int main(void)
{
    calc_mp_energy_();
    __ring_MOD_add();
}
