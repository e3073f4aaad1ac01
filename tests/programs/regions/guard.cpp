#include <fathom.h>

#include <stdexcept>
#include <string>

static void fail()
{
    fathom::scope guard("throws"); // guard begins
    throw std::runtime_error("expected");
}

int main()
{
    fathom::scope whole(std::string("a label that is too long to lie inside its string"));
    fathom_handle step = fathom_handle_of("step");
    for (int i = 0; i < 3; i++) {
        fathom::scope guard(step);
        try {
            fail();
        } catch (const std::exception &) {
        }
    }
}
