/* points STEPS: a million times, a new, a delete and some work. With 500, they take 2 to 4%. */
#include <cstdlib>

struct Point {
    long x, y;
};
Point *volatile latest;

int main(int argc, char **argv)
{
    long steps = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
    unsigned long x = 1;
    for (int i = 0; i < 1000000; i++) {
        latest = new Point;
        delete latest;
        for (long j = 0; j < steps; j++) {
            x = x * 6364136223846793005UL + 1;
            asm volatile("" : "+r"(x));
        }
    }
}
