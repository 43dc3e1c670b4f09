// Overloads and conversions in host code, which includes no math header.
#define ON_THE_HOST
#include "namesakes.cuh"

void operations(Recorder &r, const Operands &s) {
    // What a signalling NaN gives is up to the host's C library.
    Operands quiet = s;
    if (s.x != s.x) quiet.x = __builtin_nanf("");
    if (s.y != s.y) quiet.y = __builtin_nanf("");
    namesakes(r, quiet);
}
