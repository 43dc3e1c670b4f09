__global__ void gone() {}
