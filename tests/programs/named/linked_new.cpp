// Allocates a hundred times, in a program or a plugin that may hold its own operator new.
static long *volatile cell;

extern "C" __attribute__((noinline)) int work()
{
    for (int i = 0; i < 100; i++) {
        cell = new long;
        delete cell;
    }
    return 1;
}

int main()
{
    return !work();
}
