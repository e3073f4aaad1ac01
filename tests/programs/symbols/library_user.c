void kernels(void);

int main(void)
{
    kernels();
    return 0;
}
