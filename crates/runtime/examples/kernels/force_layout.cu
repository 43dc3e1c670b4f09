// One step of a force-directed graph layout. Every pair of nodes repels, and each edge is a spring.
// There is no `main`: force_layout.rs launches the kernel.
#include <cuda_runtime.h>

struct Node {
    float x, y, z;
    float vx, vy, vz;
    float mass;
};
static_assert(sizeof(Node) == 28, "force_layout.rs has the same struct");

struct Physics {
    float repulsion, stiffness, rest_length, damping, time_step;
};

// Keeps the force between two close nodes finite.
constexpr float SOFTENING = 0.01f;

// The neighbours of node i are neighbours[first_edge[i]] up to neighbours[first_edge[i + 1]].
// Each block reads the nodes through a tile of dynamic shared memory, with one node for each thread.
__global__ void step_layout(Node *next, const Node *nodes, const unsigned *first_edge, const unsigned *neighbours,
                            unsigned count, Physics physics) {
    extern __shared__ Node tile[];
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    Node self = nodes[min(i, count - 1)];
    float fx = 0, fy = 0, fz = 0;

    for (unsigned start = 0; start < count; start += blockDim.x) {
        if (start + threadIdx.x < count) tile[threadIdx.x] = nodes[start + threadIdx.x];
        __syncthreads();
        for (unsigned j = 0; j < min(blockDim.x, count - start); ++j) {
            const float dx = self.x - tile[j].x, dy = self.y - tile[j].y, dz = self.z - tile[j].z;
            const float squared = dx * dx + dy * dy + dz * dz + SOFTENING;
            const float push = physics.repulsion * self.mass * tile[j].mass / (squared * sqrtf(squared));
            fx += push * dx, fy += push * dy, fz += push * dz;
        }
        __syncthreads();
    }
    if (i >= count) return;

    for (unsigned edge = first_edge[i]; edge < first_edge[i + 1]; ++edge) {
        const Node other = nodes[neighbours[edge]];
        const float dx = self.x - other.x, dy = self.y - other.y, dz = self.z - other.z;
        const float distance = sqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
        const float push = physics.stiffness * (physics.rest_length - distance) / distance;
        fx += push * dx, fy += push * dy, fz += push * dz;
    }

    self.vx = (self.vx + fx / self.mass * physics.time_step) * physics.damping;
    self.vy = (self.vy + fy / self.mass * physics.time_step) * physics.damping;
    self.vz = (self.vz + fz / self.mass * physics.time_step) * physics.damping;
    self.x += self.vx * physics.time_step;
    self.y += self.vy * physics.time_step;
    self.z += self.vz * physics.time_step;
    next[i] = self;
}
