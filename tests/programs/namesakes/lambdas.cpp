#include <cstdlib>

static void *volatile block;

int main()
{
    auto small = [] { block = valloc(3); };
    auto large = [] { block = valloc(5); };
    small();
    large();
    large();
}
