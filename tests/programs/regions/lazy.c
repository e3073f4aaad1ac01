// Without fathom.h, these calls go through the PLT, as those of clang and Fortran do.
void fathom_begin(const char *label);
void fathom_end(const char *label);

int main(void)
{
    fathom_begin("outer");
    fathom_begin("inner");
    fathom_end("inner");
    fathom_end("outer");
    return 0;
}
