// It includes none of CUDA's headers, and calls both a CUDA file and a C++ file that does include them.
struct float4;
struct __nv_bfloat16;
struct cudaDeviceProp;

float last_in_cuda(const float4 *vector, const __nv_bfloat16 *factor, const cudaDeviceProp *properties);
float first_in_cxx(const float4 *vector);

float ends(const float4 *vector, const __nv_bfloat16 *factor, const cudaDeviceProp *properties) {
    return first_in_cxx(vector) + last_in_cuda(vector, factor, properties);
}
