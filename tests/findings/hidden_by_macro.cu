#define HEADER <cstdio>
#include HEADER

#define TRY(name, ...) cuda##name(__VA_ARGS__)
