#include <cstdlib>
#include <random>
struct Generator {
    unsigned state;
    unsigned next() { return state = state * 3 + 1; }
    unsigned peek() { return state; }
};
static float uniform() { return rand() / float(RAND_MAX); }
void fill(float2 *out, Generator own, std::mt19937 engine, int i) {
    out[0] = make_float2(uniform(), uniform());
    out[1] = make_float2(own.next(), own.peek());
    out[2] = make_float2(engine(), engine());
    out[3] = make_float2(i++, i);
    out[4] = make_float2(rand(), drand48());
    out[5] = make_float2(own.peek(), own.peek());
    out[6] = float2{uniform(), uniform()};
}
