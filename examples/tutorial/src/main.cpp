#include <cstdio>

#include "squares.h"

int main() {
    constexpr int COUNT = 1000;
    int values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = i + 1;
    const int sum = sum_of_squares(values, COUNT);
    printf("the sum of squares is %d\n", sum);
    return sum < 0;
}
