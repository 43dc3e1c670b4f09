#pragma once

// Adds up the squares of the values on the GPU. Returns -1 if that fails.
int sum_of_squares(const int *values, int count);
