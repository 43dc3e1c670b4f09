// A check that reports its line and lets the program go on. `finish` prints how many there were.
#include <cstdio>

static int checks, failures;

#define EXPECT(...) \
    (++checks, (__VA_ARGS__) ? 0 : (++failures, printf("line %d: %s\n", __LINE__, #__VA_ARGS__)))

static int finish() {
    printf("%d checks, %d failed\n", checks, failures);
    return failures != 0;
}
