// A library whose copies differ in one constant, so they load at the same address.
// lint: -DANSWER=1
int answer(void)
{
    return ANSWER;
}
