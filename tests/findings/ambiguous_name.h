#define LANE(x) ((x) % warpSize)
