// A library whose copies differ in one constant, so they load at the same address.
int answer(void)
{
    return ANSWER;
}
