#pragma once

__global__ void hand_on(int *values);
__global__ void parent(int *values);
